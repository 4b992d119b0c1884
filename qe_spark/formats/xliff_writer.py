"""The user's own XLIFF with ITS marks on bad words and gaps. Its text and codes stay as they are."""

import codecs
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from lxml import etree

from qe_spark.errors import InputError
from qe_spark.formats.inline import Flattened, Run, plain_text
from qe_spark.formats.lines import open_bytes
from qe_spark.formats.marks import Mark
from qe_spark.formats.records import visible_text
from qe_spark.formats.xliff import segments
from qe_spark.formats.xml_files import Element, parse

ITS = "http://www.w3.org/2005/11/its"
_ISSUE, _SEVERITY = f"{{{ITS}}}locQualityIssueType", f"{{{ITS}}}locQualityIssueSeverity"
# A second scoring replaces our marks. It knows them by their id or, in XLIFF 1.2, by their annotator.
_PREFIX = "qe-spark-"
_ANNOTATOR, _US = f"{{{ITS}}}annotatorsRef", "localization-quality-issue|qe-spark"


class _Insert(NamedTuple):
    """An element that takes the place of these characters of a text node, and holds them."""

    start: int
    end: int
    name: str
    attributes: dict[str, str]


# A segment's id, its MT and the marks on that.
MarkedRow = tuple[str, str | None, list[Mark]]


def mark_up(location: str, rows: Sequence[MarkedRow]) -> bytes:
    """The file with the marks of its rows, which are in its order but may leave segments out."""
    root = parse(location, ("xliff",))
    _remove_earlier_marks(root)
    prefixes = {prefix: uri for element in root.iter(etree.Element) for prefix, uri in element.nsmap.items()}
    if any(marks for _, _, marks in rows):
        prefix = "its" if prefixes.get("its", ITS) == ITS else "qe-its"
        kept = [*filter(None, prefixes), prefix]
        etree.cleanup_namespaces(root, top_nsmap={prefix: ITS}, keep_ns_prefixes=kept)
        root.set(f"{{{ITS}}}version", root.get(f"{{{ITS}}}version", "2.0"))
    ids, waiting = (f"{_PREFIX}{number}" for number in count(1)), deque(rows)
    for segment in [segment for file in root.iterchildren("{*}file") for segment in segments(file)]:
        mt = visible_text(plain_text(segment.target, segment.codes))
        if waiting and waiting[0][:2] == (segment.id, mt):
            marks = waiting.popleft()[2]
            if marks and mt and not segment.history.locked:
                runs = Flattened(segment.target, segment.codes).runs
                _add_marks(runs, marks, ids, is_version_2=root.get("version", "").startswith("2"))
    if waiting:
        raise InputError(
            f"{location}: the target of segment {waiting[0][0]} is not the MT that has the marks"
        )
    return _serialize(root, location)


def _remove_earlier_marks(root: Element) -> None:
    for mark in root.iter("{*}mrk", "{*}sm", "{*}em"):
        if mark.get(_ANNOTATOR) == _US or (mark.get("startRef") or mark.get("id", "")).startswith(_PREFIX):
            mark.tag = f"{_PREFIX}earlier"
    etree.strip_tags(root, f"{_PREFIX}earlier")


def _add_marks(runs: list[Run], marks: list[Mark], ids: Iterator[str], is_version_2: bool) -> None:
    inserts: dict[tuple[Element, bool], list[_Insert]] = defaultdict(list)
    for mark in marks:
        issue = {
            _ISSUE: "mistranslation" if mark.end > mark.start else "omission",
            _SEVERITY: str(round(100 * mark.p_bad)),
        }
        places = _places(runs, mark)
        if is_version_2 and len(places) > 1:
            # The word has a code inside it, which only a pair of markers can span.
            (first, start, _), (last, _, end), name = places[0], places[-1], next(ids)
            opening = {"id": name, "type": "its:generic", **issue}
            inserts[first.node, first.in_tail].append(_Insert(start, start, "sm", opening))
            inserts[last.node, last.in_tail].append(_Insert(end, end, "em", {"startRef": name}))
            continue
        for run, start, end in places:
            kind = (
                {"id": next(ids), "type": "its:generic"}
                if is_version_2
                else {"mtype": "x-its", _ANNOTATOR: _US}
            )
            inserts[run.node, run.in_tail].append(_Insert(start, end, "mrk", kind | issue))
    for (node, in_tail), members in inserts.items():
        _insert(node, in_tail, members)


def _places(runs: list[Run], mark: Mark) -> list[tuple[Run, int, int]]:
    """The parts of text nodes that a mark covers. A gap goes to the nearest one."""

    def within(run: Run, position: int) -> int:
        return run.offset + min(max(position - run.start, 0), run.length)

    if mark.end > mark.start:
        touched = [run for run in runs if run.start < mark.end and mark.start < run.start + run.length]
    else:
        touched = [run for run in runs if mark.start <= run.start + run.length][:1] or runs[-1:]
    return [(run, within(run, mark.start), within(run, mark.end)) for run in touched]


def _insert(node: Element, in_tail: bool, inserts: list[_Insert]) -> None:
    text = node.tail if in_tail else node.text
    parent = node.getparent() if in_tail else node
    position = parent.index(node) + 1 if in_tail else 0
    setattr(node, "tail" if in_tail else "text", text[: inserts[0].start] or None)
    next_starts = [insert.start for insert in inserts[1:]] + [len(text)]
    for number, (insert, next_start) in enumerate(zip(inserts, next_starts, strict=True)):
        element = etree.SubElement(
            parent, etree.QName(etree.QName(parent).namespace, insert.name), insert.attributes
        )
        element.text, element.tail = (
            text[insert.start : insert.end] or None,
            text[insert.end : next_start] or None,
        )
        parent.insert(position + number, element)


def _serialize(root: Element, location: str) -> bytes:
    """In the file's own encoding, with its byte order mark."""
    tree = root.getroottree()
    with open_bytes(location) as stream:
        mark = codecs.BOM_UTF8 if stream.read(3) == codecs.BOM_UTF8 else b""
    encoding, standalone = tree.docinfo.encoding, tree.docinfo.standalone or None
    return mark + bytes(etree.tostring(tree, xml_declaration=True, encoding=encoding, standalone=standalone))
