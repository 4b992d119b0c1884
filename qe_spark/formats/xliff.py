"""XLIFF 1.2 and 2.x, and the dialects of Trados, memoQ and Phrase: a row for each segment."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from qe_spark.formats import xliff_history
from qe_spark.formats.inline import Codes, plain_text
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.records import to_tables, visible_text
from qe_spark.formats.xliff_history import History
from qe_spark.formats.xml_files import Element, language_of, local_name, parse
from qe_spark.text.languages import normal_tag

_COLUMNS = ("id", "source", "mt", "document", "source_lang", "target_lang", *History._fields, "_line")


@dataclass(frozen=True, slots=True)
class Segment:
    id: str
    source: str
    target: Element | None
    codes: Codes
    history: History
    line: int


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    return to_tables(_rows(parse(piece.input.location, ("xliff",))), _COLUMNS)


def segments(file: Element) -> Iterator[Segment]:
    """The segments of a <file> that have words on either side. The others are only its layout."""
    # Trados defines its codes in the header.
    natives = {
        tag.get("id"): "".join(tag.itertext()) for tag in file.iterfind("{*}header/{*}tag-defs/{*}tag")
    }
    codes = Codes(natives, Codes.are_in_text(file))
    for unit in file.iter("{*}trans-unit", "{*}unit"):
        for segment in _version_1(unit, codes) if local_name(unit) == "trans-unit" else _version_2(unit):
            if segment.source.strip() or plain_text(segment.target, segment.codes).strip():
                yield segment


def _rows(root: Element) -> Iterator[tuple]:
    for file in root.iterchildren("{*}file"):
        document = file.get("original") or file.get("id")
        source_lang = normal_tag(file.get("source-language") or root.get("srcLang") or "") or None
        declared = file.get("target-language") or root.get("trgLang")
        for segment in segments(file):
            target = segment.target
            target_lang = declared or ("" if target is None else language_of(target))
            texts = segment.source, visible_text(plain_text(target, segment.codes))
            languages = source_lang, normal_tag(target_lang) or None
            yield segment.id, *texts, document, *languages, *segment.history, segment.line


def _version_1(unit: Element, codes: Codes) -> Iterator[Segment]:
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    sources, targets = xliff_history.segment_marks(segmented), xliff_history.segment_marks(target)
    # A target that ignores the source's segments belongs to the unit as a whole.
    is_unmatched = not targets.keys() <= sources.keys() or (not targets and plain_text(target, codes).strip())
    if not sources or (is_unmatched and len(sources) > 1):
        sources, targets = {None: source}, {None: target}
    elif is_unmatched:
        targets = dict.fromkeys(sources, target)
    for mid, element in sources.items():
        name = unit.get("id", "") + (f":{mid}" if len(sources) > 1 else "")
        history = xliff_history.of_version_1(unit, target, mid, len(sources) == 1, codes)
        yield Segment(name, plain_text(element, codes), targets.get(mid), codes, history, unit.sourceline)


def _version_2(unit: Element) -> Iterator[Segment]:
    codes = Codes({data.get("id"): data.text or "" for data in unit.iterfind("{*}originalData/{*}data")})
    members = unit.findall("{*}segment")
    for number, segment in enumerate(members, 1):
        name = unit.get("id", "") + (f":{segment.get('id', number)}" if len(members) > 1 else "")
        source = plain_text(segment.find("{*}source"), codes)
        history = xliff_history.of_version_2(unit, segment, source, codes)
        yield Segment(name, source, segment.find("{*}target"), codes, history, segment.sourceline)
