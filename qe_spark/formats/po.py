"""gettext catalogues: a row for each form of each message."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from qe_spark.errors import InputError
from qe_spark.formats.lines import byte_lines, text_lines
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.records import to_tables, visible_text
from qe_spark.text.languages import normal_tag

_COLUMNS = ("id", "source", "mt", "state", "source_lang", "target_lang", "_line")
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_LINE = re.compile(rf"(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?((?:\s*{_STRING})*)\s*(#.*)?")
_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=([\w-]+)', re.IGNORECASE)
# A header lies within this many lines, however long the list of translators before it is.
_HEADER_LINES = 2_000


@dataclass
class _Entry:
    line: int = 0
    is_fuzzy: bool = False
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.fields if keyword.startswith("msgstr")]


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    return to_tables(_rows(piece.input.location), _COLUMNS)


def _rows(location: str) -> Iterator[tuple]:
    languages: list[str | None] = [None, None]
    encoding = _declared_encoding(location)
    for entry in _entries(location, encoding):
        try:
            fields = {keyword: _unescape(text, encoding) for keyword, text in entry.fields.items()}
        except ValueError as error:
            raise InputError(f"{location}:{entry.line}: a broken escape: {error}") from None
        forms = entry.forms
        if "msgid" not in fields or not forms:
            raise InputError(f"{location}:{entry.line}: a message needs both msgid and msgstr")
        if not fields["msgid"]:
            found = (
                re.search(rf"(?m)^{key}: *([\w-]+)", fields[forms[0]])
                for key in ("X-Source-Language", "Language")
            )
            languages = [
                normal_tag(tag[1]) if tag else known for tag, known in zip(found, languages, strict=True)
            ]
            continue
        name = "|".join(fields[keyword] for keyword in ("msgctxt", "msgid") if keyword in fields)
        for number, form in enumerate(forms):
            source = fields.get("msgid_plural" if number else "msgid", fields["msgid"])
            state = "fuzzy" if entry.is_fuzzy else None
            yield (
                name + form.removeprefix("msgstr"),
                source,
                visible_text(fields[form]),
                state,
                *languages,
                entry.line,
            )


def _declared_encoding(location: str) -> str:
    declared = _CHARSET.search(b"".join(islice(byte_lines(location), _HEADER_LINES)))
    try:
        return codecs.lookup(declared[1].decode()).name if declared else "utf-8"
    except LookupError:
        return "utf-8"  # A template says `charset=CHARSET`.


def _entries(location: str, encoding: str) -> Iterator[_Entry]:
    entry, keyword, is_fuzzy = _Entry(), "", False
    for number, line in enumerate(map(str.strip, text_lines(location, encoding, newline=None)), 1):
        if line.startswith("#") or not line:
            # The flags before an obsolete message are its own.
            is_fuzzy = not line.startswith("#~") and (is_fuzzy or (line.startswith("#,") and "fuzzy" in line))
            continue
        match = _LINE.fullmatch(line)
        if not match or not (match[1] or keyword):
            raise InputError(
                f"{location}:{number}: neither a comment nor a keyword with quoted text: {line[:40]}"
            )
        if match[1] in ("msgctxt", "msgid") and (entry.forms or match[1] in entry.fields):
            yield entry
            entry = _Entry()
        if not entry.fields:
            entry.line, entry.is_fuzzy, is_fuzzy = number, is_fuzzy, False
        if match[1] in entry.fields:
            raise InputError(f"{location}:{number}: a second {match[1]} in one message")
        keyword = match[1] or keyword
        entry.fields[keyword] = entry.fields.get(keyword, "") + "".join(re.findall(_STRING, match[2]))
    if entry.fields:
        yield entry


def _unescape(text: str, encoding: str) -> str:
    """C's escapes, in which a number stands for a byte."""

    def expand(escapes: re.Match[str]) -> str:
        return escapes[0].encode().decode("unicode_escape").encode("latin-1").decode(encoding)

    return re.sub(r"""(?:\\(?:[abfnrtv\\"']|[0-7]{1,3}|x[0-9a-fA-F]{2}))+""", expand, text)
