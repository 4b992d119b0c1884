"""Parsing XML safely: nothing outside the file is ever loaded, and a failure names the line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from lxml import etree

from qe_spark.errors import InputError
from qe_spark.formats.lines import open_bytes

Element: TypeAlias = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Trados embeds the whole original document as one text node, which needs `huge_tree`.
_SETTINGS = {"resolve_entities": "internal", "load_dtd": False, "no_network": True, "huge_tree": True}


def local_name(element: Element) -> str:
    """The tag without its namespace, or nothing for a comment or an instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def language_of(element: Element) -> str:
    """TMX 1.1 has `lang` where later versions have `xml:lang`."""
    return str(element.get(XML_LANG) or element.get("lang") or "")


def parse(location: str, roots: tuple[str, ...]) -> Element:
    """The whole document's root."""
    with _refusing(location), open_bytes(location) as stream:
        root = etree.parse(stream, etree.XMLParser(strip_cdata=False, **_SETTINGS)).getroot()
    _check_root(root, roots, location)
    return root


def stream_elements(location: str, roots: tuple[str, ...], names: tuple[str, ...]) -> Iterator[Element]:
    """The elements with these names, each freed once the next is asked for."""
    with _refusing(location), open_bytes(location) as stream:
        events = etree.iterparse(stream, tag=[f"{{*}}{name}" for name in names], **_SETTINGS)
        for _, element in events:
            yield element
            element.clear()
            while element.getprevious() is not None and element.getparent() is not None:
                del element.getparent()[0]
        _check_root(events.root, roots, location)


def _check_root(root: Element, roots: tuple[str, ...], location: str) -> None:
    if local_name(root) not in roots:
        raise InputError(
            f"{location}:{root.sourceline}: it starts with <{local_name(root)}>, not <{roots[0]}>"
        )


@contextmanager
def _refusing(location: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "the file is empty").strip()
        raise InputError(f"{location}:{error.lineno or 1}: not well-formed XML: {cause}") from None
