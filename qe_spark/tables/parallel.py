"""A table from a parallel corpus. It keeps its segments, so that some can be taken out again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qe_spark import storage
from qe_spark.compiled import groups_of
from qe_spark.runner import Runner
from qe_spark.tables import store
from qe_spark.tables.alignment import MAX_CELLS, Links, SoftLinks, align_softly
from qe_spark.tables.build import TRANSLATIONS, build_table
from qe_spark.tables.extraction import extract_phrases
from qe_spark.text.tokens import Tokens

SEGMENTS = "_segments"
_WORDS_PER_BUCKET = 600_000
_WORDS_PER_EXTRACTION = 400_000


class Part(NamedTuple):
    """A Parquet file of tokenised segments, with the `digest` of each source."""

    location: str
    rows: int
    cells: int


def write_part(location: str, segments: pa.Table, source: Tokens, target: Tokens) -> Part:
    storage.write_parquet(location, segments)
    return Part(location, len(segments), int(source.lengths @ target.lengths))


@dataclass(frozen=True)
class AlignedPart:
    """Segment pairs that were aligned together."""

    location: str
    words: int

    def read(self) -> tuple[Tokens, Tokens, SoftLinks]:
        pairs, links = (
            storage.read_parquet(f"{self.location}.pairs"),
            storage.read_parquet(f"{self.location}.links"),
        )
        found = SoftLinks(*(links[name].to_numpy() for name in SoftLinks._fields))
        return Tokens.from_lists(pairs["source"]), Tokens.from_lists(pairs["target"]), found


def align_parts(
    runner: Runner, parts: Sequence[Part], read: Callable[[Part], pa.Table], work: str
) -> list[AlignedPart]:
    """Align the `source` and `target` token lists that `read` gives. Each task learns from its own share."""

    def align_group(numbers: np.ndarray) -> AlignedPart:
        pairs = pa.concat_tables(read(parts[number]).select(["source", "target"]) for number in numbers)
        source, target = Tokens.from_lists(pairs["source"]), Tokens.from_lists(pairs["target"])
        location = f"{work}/{numbers[0]}"
        storage.write_parquet(f"{location}.pairs", pairs)
        storage.write_parquet(f"{location}.links", pa.table(align_softly(source, target)._asdict()))
        return AlignedPart(location, len(source.types))

    groups = groups_of(np.array([part.cells for part in parts]), int(0.75 * MAX_CELLS))
    return runner.map(align_group, list(groups), "Aligning words")


def table_of_aligned(
    runner: Runner,
    aligned: Sequence[AlignedPart],
    output: str,
    languages: tuple[str, str],
    longest: int,
    translations: int = TRANSLATIONS,
) -> store.TableInfo:
    def phrases(part: AlignedPart) -> Iterator[pa.Table]:
        source, target, soft = part.read()
        links = soft.sure()
        for rows in groups_of(source.lengths, _WORDS_PER_EXTRACTION):
            first_source, first_target = source.offsets[rows[0]], target.offsets[rows[0]]
            inside = slice(*np.searchsorted(links.source, [first_source, source.offsets[rows[-1] + 1]]))
            own = Links(links.source[inside] - first_source, links.target[inside] - first_target)
            yield extract_phrases(source.take(rows), target.take(rows), own, longest)

    buckets = 1 + sum(part.words for part in aligned) // _WORDS_PER_BUCKET
    return build_table(
        runner, phrases, aligned, output, languages=languages, buckets=buckets, translations=translations
    )


def overlap(runner: Runner, table: str, digests: Callable[[], np.ndarray]) -> int:
    """How many of the segments that a table was built from have one of these sources."""

    def count(part: str) -> int:
        return int(np.isin(storage.read_parquet(part, ["digest"])["digest"].to_numpy(), digests()).sum())

    return sum(
        runner.map(count, storage.list_files(f"{table}/{SEGMENTS}", ".parquet"), "Looking for overlap")
    )


def rebuild_without(
    runner: Runner, table: str, digests: Callable[[], np.ndarray], output: str, work: str
) -> None:
    """Build `table` again at `output`, without the segments that have one of these sources."""

    def keep_others(location: str) -> Part:
        segments = storage.read_parquet(location)
        segments = segments.filter(~np.isin(segments["digest"].to_numpy(), digests()))
        source, target = Tokens.from_lists(segments["source"]), Tokens.from_lists(segments["target"])
        return write_part(f"{work}/{location.rpartition('/')[2]}", segments, source, target)

    info = store.read_info(table)
    parts = runner.map(
        keep_others, storage.list_files(f"{table}/{SEGMENTS}", ".parquet"), "Taking out overlap"
    )
    aligned = align_parts(runner, parts, lambda part: storage.read_parquet(part.location), work)
    longest = max(info.longest_source, info.longest_target)
    table_of_aligned(
        runner, aligned, output, (info.source_lang, info.target_lang), longest, info.translations
    )
