"""The text of a TMX or XLIFF segment without its inline codes, and where each run of it came from."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from qe_spark.formats.xml_files import Element, local_name

# These hold native markup or nothing. All other elements wrap text.
_PAIRED = {"bpt", "ept", "it", "bx", "ex", "sc", "ec", "sm", "em"}
_STANDALONE = {"ph", "x", "ut"}
_BREAK = re.compile(
    r"^\s+$|\\[nrt]\b|\\(par|line|tab)\b|^(xlf:)?[lp]b$"
    r"|</?(\w+:)?(br|hr|p|div|li|ul|ol|td|th|tr|dd|dt|h[1-6]|tab)\b",
    re.IGNORECASE,
)
_INVISIBLE = re.compile(
    r"^[\xad\u200c\u200d]$|&shy;|soft.?(break)?hyphen|bookmark|^(xlf:)?(b|i|u|bold|italic|underlined)$|^[{}]$"
    r"|^\{\\|^</?(b|i|u|s|a|em|strong|span|font|sub|sup|cf|wbr)\b[^>]*>$",
    re.IGNORECASE,
)
_HINTS = ("ctype", "type", "subType", "equiv-text", "equiv")
_PHRASE = "http://www.memsource.com/mxlf/2.0"
# Phrase writes its codes into the text: {1} stands alone, and {b>...<b} wraps.
_PHRASE_CODE = re.compile(r"(\{\d+\})|\{[\w^]{1,4}>|<[\w^]{1,4}\}")


class Run(NamedTuple):
    """`length` characters from `start` of the segment's text lie at `offset` in the node's text or tail."""

    start: int
    length: int
    node: Element
    in_tail: bool
    offset: int


class Codes(NamedTuple):
    """What a document says about its inline codes."""

    # Native markup that is stored apart from the code, by the code's id or data reference.
    natives: Mapping[str, str] = {}
    in_text: bool = False

    @staticmethod
    def are_in_text(root: Element) -> bool:
        return _PHRASE in root.nsmap.values()


_PLAIN = Codes()


def plain_text(element: Element | None, codes: Codes = _PLAIN) -> str:
    if element is None:
        return ""
    return Flattened(element, codes).text if len(element) or codes.in_text else element.text or ""


class Flattened:
    """A code leaves no trace, except a space where it was all that kept two words apart."""

    def __init__(self, element: Element, codes: Codes = _PLAIN) -> None:
        self.runs: list[Run] = []
        self._codes = codes
        self._parts: list[str] = []
        self._length = 0
        self._is_broken = False
        self._walk(element)
        self.text = "".join(self._parts)

    def _walk(self, element: Element) -> None:
        self._add_node(element, in_tail=False)
        for child in element:
            name = local_name(child)
            if name in _PAIRED or name in _STANDALONE:
                self._is_broken |= self._breaks(child, name)
            elif name == "cp":
                self._add(_code_point(child))
            elif name and not _is_deleted(child):
                self._is_broken |= self._is_block(child, "dataRefStart")
                self._walk(child)
                self._is_broken |= self._is_block(child, "dataRefEnd")
            self._add_node(child, in_tail=True)

    def _breaks(self, code: Element, name: str) -> bool:
        stored = self._codes.natives.get(code.get("dataRef") or (code.get("id") if name == "x" else ""))
        hints = list(filter(None, (code.text, stored, *map(code.get, _HINTS))))
        if any(map(_BREAK.search, hints)):
            return True
        return name in _STANDALONE and not any(map(_INVISIBLE.search, hints))

    def _is_block(self, wrapper: Element, reference: str) -> bool:
        return bool(_BREAK.search(self._codes.natives.get(wrapper.get(reference), "")))

    def _add_node(self, node: Element, in_tail: bool) -> None:
        text, offset = node.tail if in_tail else node.text, 0
        if not text:
            return
        for code in (*_PHRASE_CODE.finditer(text), None) if self._codes.in_text else (None,):
            if run := text[offset : code.start() if code else None]:
                self._add(run)
                self.runs.append(Run(self._length - len(run), len(run), node, in_tail, offset))
            if code:
                offset, self._is_broken = code.end(), self._is_broken or bool(code[1])

    def _add(self, text: str) -> None:
        if self._is_broken and self._parts and _would_join(self._parts[-1][-1], text[0]):
            text = f" {text}"
        self._parts.append(text)
        self._length += len(text)
        self._is_broken = False


def _would_join(before: str, after: str) -> bool:
    if before.isspace() or after.isspace() or after in ".,;:!?…。，、":
        return False
    return unicodedata.category(before) != "Ps" and unicodedata.category(after) != "Pe"


def _is_deleted(element: Element) -> bool:
    """Text that was struck out with tracked changes, in Trados or memoQ."""
    return bool(element.get("mtype") == "x-sdl-deleted" or element.get("{MQXliff}tctype") == "del")


def _code_point(element: Element) -> str:
    try:
        return chr(int(element.get("hex", ""), 16)).encode(errors="replace").decode()
    except (ValueError, OverflowError):
        return "\ufffd"
