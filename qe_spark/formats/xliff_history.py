"""Where an XLIFF segment's translation came from, as each tool records it."""

import re
from typing import NamedTuple

from qe_spark.formats.inline import Codes, plain_text
from qe_spark.formats.records import visible_text
from qe_spark.formats.xml_files import Element

_MEMOQ = "{MQXliff}"
_PHRASE = "{http://www.memsource.com/mxlf/2.0}"
_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MACHINE = re.compile(r"(?<![a-z])n?mt(?![a-z])|machine|automated-translation", re.IGNORECASE)
_MEMORY = re.compile(
    r"(?<![a-z])tm(?![a-z])|(document|exact|fuzzy|id)-match|auto-(propagated|aligned)|leveraged",
    re.IGNORECASE,
)


class History(NamedTuple):
    # "mt", "tm", or None where the file does not say.
    origin: str | None
    locked: bool
    # The tool's own word for how far the segment has come.
    state: str | None
    raw_mt: str | None


def segment_marks(element: Element | None) -> dict[str | None, Element]:
    """The segments within a source or target of XLIFF 1.2, by their id."""
    marks = [] if element is None else [m for m in element.iter("{*}mrk") if m.get("mtype") == "seg"]
    return {mark.get("mid", str(number)): mark for number, mark in enumerate(marks, 1)}


def of_version_1(
    unit: Element, target: Element | None, mid: str | None, is_whole: bool, codes: Codes
) -> History:
    """`is_whole` says that the segment is the only one of its unit."""
    on_target = {} if target is None else target.attrib
    # Trados writes the id of a split segment as `1_x0020_a` in one place and `1 a` in the other.
    wanted = (mid or "").replace("_x0020_", " ")
    trados = next((seg for seg in unit.iterfind(f"{_TRADOS}seg-defs/*") if seg.get("id") == wanted), None)
    on_trados = {} if trados is None else trados.attrib
    raw_mt = _alternative(unit, mid, is_whole, codes)
    origins = [
        *(
            []
            if trados is None
            else (step.get("origin") for step in trados.iter(trados.tag, "{*}prev-origin"))
        ),
        unit.get(f"{_PHRASE}trans-origin"),
        on_target.get("state-qualifier"),
        "mt" if raw_mt else None,
        unit.get(f"{_MEMOQ}status"),
        *(
            {"0": "tm", "1": "mt"}.get(m.get("matchtype"))
            for m in unit.iterchildren(f"{_MEMOQ}insertedmatch")
        ),
        None if unit.get(f"{_MEMOQ}percent", "0") == "0" else "tm",
    ]
    locks = (on_trados.get("locked"), unit.get(f"{_MEMOQ}locked"), unit.get(f"{_PHRASE}locked"))
    locked = _is_untranslatable(unit) or any(lock in ("true", "locked") for lock in locks)
    state = on_trados.get("conf") or unit.get(f"{_MEMOQ}status") or on_target.get("state")
    state = "unconfirmed" if unit.get(f"{_PHRASE}confirmed") == "0" else state
    return History(_first_origin(origins), locked, state, raw_mt)


def of_version_2(unit: Element, segment: Element, source: str, codes: Codes) -> History:
    ids = {element.get("id") for element in segment.iter("{*}segment", "{*}mrk", "{*}sm")}
    raw_mt = None
    for match in unit.iterfind("{*}matches/{*}match"):
        is_ours = re.split("[#=/]", match.get("ref", ""))[-1] in ids
        # A match may cover only a part of the segment.
        is_whole = is_ours and plain_text(match.find("{*}source"), codes).split() == source.split()
        if is_whole and match.get("type") == "mt" and not raw_mt:
            raw_mt = visible_text(plain_text(match.find("{*}target"), codes))
    origin = _first_origin([segment.get("subState"), "mt" if raw_mt else None])
    return History(origin, _is_untranslatable(unit), segment.get("state"), raw_mt)


def _alternative(unit: Element, mid: str | None, is_whole: bool, codes: Codes) -> str | None:
    """The raw MT that the unit keeps for this segment."""
    for other in unit.iterchildren("{*}alt-trans", f"{_MEMOQ}insertedmatch"):
        target = other.find("{*}target")
        said = f"{other.get('origin')} {'' if target is None else target.get('state-qualifier')}"
        if other.get("matchtype") != "1" and not _MACHINE.search(said):
            continue
        if not is_whole and other.get("mid") != mid:
            target = segment_marks(target).get(mid)
        if text := visible_text(plain_text(target, codes)):
            return text
    return None


def _first_origin(words: list[str | None]) -> str | None:
    for word in filter(None, words):
        if _MACHINE.search(word):
            return "mt"
        if _MEMORY.search(word):
            return "tm"
    return None


def _is_untranslatable(unit: Element) -> bool:
    """A unit inherits `translate` from its groups and its file."""
    said = (element.get("translate") for element in (unit, *unit.iterancestors()))
    return next(filter(None, said), "yes") == "no"
