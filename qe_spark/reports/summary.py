"""What a report keeps of scored rows: sums by key, and the worst segments. Both merge, in bounded space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.json_text import dump, is_text
from qe_spark.models.prediction import segment_sums
from qe_spark.reports.terminal import worst_segments
from qe_spark.text.hashing import phrase_keys
from qe_spark.text.tokens import PLACEHOLDER, PUNCTUATION, Tokens

EFFORT_BINS = 20
# Of a column's values, and of flagged words.
MOST_LINES = 200
_LONGEST_LABEL = 200
# What an average shown segment may hold, so that a few huge ones cannot swell the page.
_SEGMENT_CHARACTERS, _FEWEST_CHARACTERS = 600, 100_000

# The sections of sums. Those of the user's columns are numbered from 0.
TOTAL, EFFORT, STATUS, WORDS = -1, -2, -3, -4
_FIGURES = ("segments", "scored", "hter", "words", "flagged", "gaps")
_SUMS = pa.schema(
    [
        ("section", pa.int32()),
        ("value", pa.string()),
        *((name, pa.float64() if name == "hter" else pa.int64()) for name in _FIGURES),
    ]
)

Line = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """A line has a `value` and the sums of its segments: `hter` over those `scored`, and `flagged` words."""

    total: Line
    efforts: list[int]
    statuses: list[Line]
    words: list[Line]
    groups: dict[str, list[Line]]
    worst: pa.Table

    @classmethod
    def of(cls, sums: Sequence[pa.Table], columns: Sequence[str], worst: pa.Table) -> "Summary":
        rows = leading_sums(
            pa.concat_tables([_SUMS.empty_table(), *(part.select(_SUMS.names) for part in sums)])
        ).to_pylist()

        def lines(section: int) -> list[Line]:
            return [row for row in rows if row["section"] == section]

        total = (lines(TOTAL) or [dict.fromkeys(_FIGURES, 0)])[0]
        groups = {name: lines(section) for section, name in enumerate(columns)}
        for shown in groups.values():
            rest = {name: total[name] - sum(line[name] for line in shown) for name in _FIGURES}
            shown += [{"value": None, **rest}] if rest["segments"] else []
        bins = {line["value"]: line["scored"] for line in lines(EFFORT)}
        efforts = [bins.get(str(number), 0) for number in range(EFFORT_BINS)]
        words = [line for line in lines(WORDS) if line["flagged"]]
        return cls(total, efforts, lines(STATUS), words, groups, worst)


def as_labels(column: pa.ChunkedArray) -> pa.Array:
    """Values of any type as text."""
    values = column.combine_chunks()
    if not is_text(values.type):
        values = pc.if_else(values.is_valid(), pc.utf8_trim(dump(values), '"'), None)
    return values.cast(pa.string()).fill_null("")


def words_of(marks: pa.ChunkedArray) -> Tokens:
    """The words of a `words` or `source_words` column, where they stand in their text."""
    lists = marks.combine_chunks()
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    text, start, end = (pc.struct_field(lists.flatten(), name) for name in ("text", "start", "end"))
    return Tokens.of_words(np.append(0, np.cumsum(lengths)), start.to_numpy(), end.to_numpy(), text)


def sums_of(scored: pa.Table, columns: Sequence[str]) -> pa.Table:
    """With a `key` by which to gather each line's parts."""
    mt, hter = words_of(scored["words"]), scored["hter"].fill_null(0).to_numpy()
    bad = {
        name: pc.struct_field(pc.list_flatten(scored[name]), "bad").to_numpy() for name in ("words", "gaps")
    }
    gap_counts = pc.list_value_length(scored["gaps"]).fill_null(0).to_numpy()
    figures = {
        "segments": np.ones(len(scored)),
        "scored": scored["hter"].is_valid(),
        "hter": hter,
        "words": mt.lengths,
        "flagged": segment_sums(bad["words"], mt.lengths),
        "gaps": segment_sums(bad["gaps"], gap_counts),
    }
    # The margin keeps a float32 0.35 in the bin that starts there.
    bins = np.minimum(hter * EFFORT_BINS + 1e-5, EFFORT_BINS - 1).astype(np.int64)
    values = {TOTAL: pa.repeat("", len(scored)), EFFORT: pa.array(bins), STATUS: as_labels(scored["status"])}
    values |= {section: as_labels(scored[name]) for section, name in enumerate(columns)}
    parts = [_lines(section, labels, figures) for section, labels in values.items()]

    counts = {
        "words": np.bincount(mt.types, minlength=len(mt.surface)),
        "flagged": np.bincount(mt.types, bad["words"], len(mt.surface)),
    }
    parts.append(
        _lines(WORDS, mt.folded, counts).filter(~np.isin(mt.vocabulary.kinds, (PUNCTUATION, PLACEHOLDER)))
    )
    sums = _added(pa.concat_tables(parts))
    return sums.append_column("key", pa.array(phrase_keys(sums["value"])))


def leading_sums(sums: pa.Table) -> pa.Table:
    """Add up the parts of each line, and keep the lines of each section with the most flagged words."""
    order = [
        ("section", "ascending"),
        ("flagged", "descending"),
        ("segments", "descending"),
        ("value", "ascending"),
    ]
    sums = _added(sums).sort_by(order)
    sections = sums["section"].to_numpy()
    return sums.filter(np.arange(len(sums)) - np.searchsorted(sections, sections) < MOST_LINES)


def _lines(section: int, values: pa.Array, figures: Mapping[str, Any]) -> pa.Table:
    columns = [figures.get(name, np.zeros(len(values))) for name in _FIGURES]
    return pa.table([np.full(len(values), section), values, *columns], _SUMS.names).cast(_SUMS)


def _added(sums: pa.Table) -> pa.Table:
    added = sums.group_by(["section", "value"], use_threads=False).aggregate([(n, "sum") for n in _FIGURES])
    return added.rename_columns({f"{name}_sum": name for name in _FIGURES}).select(_SUMS.names)


def shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}…"


def worst_of(scored: pa.Table, first_row: int, columns: Sequence[str], most: int) -> pa.Table:
    """The worst segments, with their `row` in the input and `labels` from `id` and these columns."""
    kept = scored.select(["source", "mt", "words", "gaps", "source_words", "hter"])
    kept = kept.append_column("row", pa.array(first_row + np.arange(len(scored))))
    labels = [as_labels(scored[name]) for name in ("id", *columns)]
    together = pa.StructArray.from_arrays(labels, list(map(str, range(len(labels)))))
    return keep_worst(kept.append_column("labels", together), most)


def keep_worst(candidates: pa.Table, most: int) -> pa.Table:
    """A repeated segment is kept once, or a single bad string could fill the list."""
    texts = candidates.select(["source", "mt", "hter", "row"])
    texts = texts.append_column("place", pa.array(np.arange(len(texts)))).sort_by("row")
    texts = worst_segments(
        texts.filter(pc.field("source").is_valid() & pc.field("mt").is_valid()), len(texts)
    )
    firsts = texts.group_by(["source", "mt"], use_threads=False).aggregate([("place", "first")])
    is_first = pc.is_in(texts["place"], firsts["place_first"].combine_chunks())
    return candidates.take(texts["place"].filter(is_first)[:most])


def within_page(worst: pa.Table, most: int) -> pa.Table:
    """Without the segments for whose text the page has no room left."""
    sizes = pc.add(pc.utf8_length(worst["source"]), pc.utf8_length(worst["mt"])).to_pylist()
    room, fits = max(most * _SEGMENT_CHARACTERS, _FEWEST_CHARACTERS), []
    for size in sizes:
        fits.append(size <= room)
        room -= size * fits[-1]
    return worst.filter(pa.array(fits, pa.bool_()))
