"""A Moses phrase table: `source ||| target ||| scores`, perhaps with an alignment and counts."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.lines import open_bytes, text_lines
from qe_spark.runner import Runner, buckets_by_key
from qe_spark.tables import store
from qe_spark.tables.build import build_table, with_keys
from qe_spark.tables.lookup import number_keys
from qe_spark.tables.phrases import fold_phrases
from qe_spark.text.hashing import combine_all, phrase_keys

_SEPARATOR = "|||"
_BLOCK = 100_000
# About two million lines, if gzipped.
_BYTES_PER_BUCKET = 40 << 20
# Scores are printed with a few digits, and tiny ones as 0.
_LEAST = 1e-12


def is_moses(location: str) -> bool:
    system, path = storage.locate(location)
    if not system.get_file_info(path).is_file:
        return False
    with open_bytes(location) as stream:
        return stream.read(1 << 16).lstrip().partition(b"\n")[0].count(_SEPARATOR.encode()) >= 2


def _parse(line: str) -> tuple[str, str, float, float, float, float]:
    """The phrases, the probability of each given the other, and how often each was seen (or 1)."""
    source, target, *fields = line.split(_SEPARATOR) if _SEPARATOR in line else (line, "")
    if not fields or not source.strip() or not target.strip():
        raise ValueError("expected `source ||| target ||| scores`")
    # The oldest tables have two alignments, such as `(0) (1)`, before the scores.
    if fields[0].lstrip().startswith("("):
        fields = fields[2:] or [""]
    try:
        scores, counts = (list(map(float, field.split())) for field in (fields[0], "".join(fields[2:3])))
    except ValueError:
        raise ValueError("a score or a count is not a number") from None
    if len(scores) not in (4, 5):
        raise ValueError(f"expected 4 or 5 scores, and found {len(scores)}")
    if not (0 <= scores[0] <= 1.001 and 0 <= scores[2] <= 1.001):
        raise ValueError("the first and third scores must be probabilities, not their logarithms")
    target_count, source_count = counts[:2] if len(counts) >= 2 else (1, 1)
    if not (0 < source_count < np.inf and 0 < target_count < np.inf):
        raise ValueError("counts must be above 0")
    return source, target, max(scores[2], _LEAST), max(scores[0], _LEAST), source_count, target_count


def _read(location: str, languages: tuple[str, str]) -> Iterator[pa.Table]:
    """Each side has its folded text, the key of its `spelling` in the file, and its own count and total."""

    def parsed() -> Iterator[tuple]:
        for number, line in enumerate(text_lines(location), 1):
            try:
                if line.strip():
                    yield _parse(line)
            except ValueError as error:
                raise InputError(
                    f"{location}:{number}: not a line of a Moses phrase table: {error}"
                ) from None

    rows = parsed()
    while block := list(islice(rows, _BLOCK)):
        fields, columns = list(zip(*block, strict=True)), {}
        for number, side in enumerate(("source", "target")):
            texts, totals = pa.array(fields[number]), np.array(fields[4 + number], np.float64)
            columns[side] = fold_phrases(texts, languages[number], tokenized=True)
            columns[f"{side}_spelling"] = phrase_keys(pc.utf8_trim_whitespace(texts))
            columns[f"{side}_count"], columns[f"{side}_total"] = totals * fields[2 + number], totals
        yield with_keys(pa.table(columns))


def _pool_spellings(pairs: pa.Table, side: str) -> pa.Table:
    """Phrases that folding makes equal, such as `The` and `the`, get the sum of their totals."""
    phrases, _ = number_keys(pairs[f"{side}_key"].to_numpy())
    _, firsts = number_keys(pairs[f"{side}_spelling"].to_numpy())
    totals = np.bincount(phrases[firsts], pairs[f"{side}_total"].to_numpy()[firsts])[phrases]
    return pairs.drop_columns(f"{side}_total").append_column(f"{side}_total", pa.array(totals))


def _merge(pairs: pa.Table) -> pa.Table:
    """One row for each pair. A table has one count, so the target's total is scaled to keep its share."""
    numbers, firsts = number_keys(combine_all(pairs["source_key"].to_numpy(), pairs["target_key"].to_numpy()))
    forward, backward = (
        np.bincount(numbers, pairs[f"{side}_count"].to_numpy()) for side in ("source", "target")
    )
    merged = pairs.take(firsts)
    columns = {name: merged[name] for name in ("source", "target", "source_total")}
    return pa.table(
        columns | {"count": forward, "target_total": merged["target_total"].to_numpy() * forward / backward}
    )


def table_of_moses(
    runner: Runner, location: str, output: str, work: str, languages: tuple[str, str], translations: int
) -> store.TableInfo:
    """The file's probabilities are kept as they are, so a filtered table keeps the totals of the whole."""
    system, path = storage.locate(location)
    buckets = 1 + system.get_file_info(path).size // _BYTES_PER_BUCKET

    def by_target(file: str) -> Iterator[tuple[int, pa.Table]]:
        for pairs in _read(file, languages):
            yield from buckets_by_key(pairs, "target_key", buckets)

    def by_source(part: str) -> Iterator[tuple[int, pa.Table]]:
        return buckets_by_key(storage.read_parquet(part), "source_key", buckets)

    def park(name: str, pairs: pa.Table) -> str:
        storage.write_parquet(part := f"{work}/{name}.parquet", pairs)
        return part

    parts = runner.shuffle(
        by_target,
        [location],
        lambda n, pairs: park(f"targets-{n}", _pool_spellings(pairs, "target")),
        "Reading phrases",
    )
    parts = runner.shuffle(
        by_source,
        parts,
        lambda n, pairs: park(f"sources-{n}", _merge(_pool_spellings(pairs, "source"))),
        "Folding case",
    )
    return build_table(
        runner, lambda part: [storage.read_parquet(part)], parts, output,
        languages=languages, buckets=buckets, translations=translations,
    )  # fmt: skip
