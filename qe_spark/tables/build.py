"""From counted phrase pairs to a table: sums, totals in both directions, and the best translations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.runner import Runner, buckets_by_key
from qe_spark.tables import store
from qe_spark.tables.lookup import number_keys
from qe_spark.text.hashing import combine_all, phrase_keys

Item = TypeVar("Item")
TRANSLATIONS = 20


def with_keys(pairs: pa.Table) -> pa.Table:
    for side in ("source", "target"):
        pairs = pairs.append_column(f"{side}_key", pa.array(phrase_keys(pairs[side])))
    return pairs


def merge_repeats(pairs: pa.Table) -> pa.Table:
    """One row for each pair, with the sum of its counts."""
    numbers, firsts = number_keys(combine_all(pairs["source_key"].to_numpy(), pairs["target_key"].to_numpy()))
    if len(firsts) == len(pairs):
        return pairs
    counts = np.bincount(numbers, pairs["count"].to_numpy())
    return pairs.take(firsts).drop_columns("count").append_column("count", pa.array(counts))


def rank(pairs: pa.Table, side: str, translations: int) -> pa.Table:
    """Add the total of each phrase on `side`, and mark its best translations. Ties go by key."""
    other, flag = ("target", "forward") if side == "source" else ("source", "backward")
    phrases, _ = number_keys(pairs[f"{side}_key"].to_numpy())
    counts = pairs["count"].to_numpy()
    crowded = np.flatnonzero(np.bincount(phrases)[phrases] > translations)
    # A Moses table gives probabilities, which become totals that differ from row to row.
    merit = counts / pairs[f"{side}_total"].to_numpy() if f"{side}_total" in pairs.column_names else counts
    order = crowded[
        np.lexsort((pairs[f"{other}_key"].to_numpy()[crowded], -merit[crowded], phrases[crowded]))
    ]
    best = np.ones(len(pairs), bool)
    best[order] = np.arange(len(order)) - np.searchsorted(phrases[order], phrases[order]) < translations
    if f"{side}_total" not in pairs.column_names:
        pairs = pairs.append_column(
            f"{side}_total", pa.array(np.bincount(phrases, counts)[phrases], pa.float64())
        )
    return pairs.append_column(flag, pa.array(best))


def prune(pairs: pa.Table) -> pa.Table:
    return (
        pairs.filter(pc.field("forward") | pc.field("backward")).select(store.SCHEMA.names).cast(store.SCHEMA)
    )


def _longest(phrases: pa.ChunkedArray) -> int:
    return (pc.max(pc.count_substring(phrases, " ")).as_py() or 0) + 1


def build_table(
    runner: Runner,
    read: Callable[[Item], Iterable[pa.Table]],
    items: Sequence[Item],
    output: str,
    *,
    languages: tuple[str, str],
    buckets: int = 1,
    has_counts: bool = True,
    translations: int = TRANSLATIONS,
) -> store.TableInfo:
    """Write the table of all that `read` yields for the items: folded `source` and `target`, and `count`.

    Totals are summed from the counts, unless `read` gives `source_total` and `target_total` too.
    A bucket is held in memory, so ask for about one for each two million rows read.
    """
    halfway = f"{output}/_by_target"

    def emit_by_target(item: Item) -> Iterator[tuple[int, pa.Table]]:
        for pairs in read(item):
            yield from buckets_by_key(with_keys(pairs), "target_key", buckets)

    def rank_targets(pairs: pa.Table) -> pa.Table:
        return rank(merge_repeats(pairs), "target", translations)

    def finish(bucket: int, pairs: pa.Table) -> tuple[int, int, int]:
        pairs = prune(rank(pairs, "source", translations))
        storage.write_parquet(f"{output}/part-{bucket:05}.parquet", pairs)
        return len(pairs), _longest(pairs["source"]), _longest(pairs["target"])

    def park(bucket: int, pairs: pa.Table) -> str:
        storage.write_parquet(part := f"{halfway}/{bucket}.parquet", rank_targets(pairs))
        return part

    def emit_by_source(part: str) -> Iterator[tuple[int, pa.Table]]:
        return buckets_by_key(storage.read_parquet(part), "source_key", buckets)

    if buckets == 1:
        sizes = runner.shuffle(
            emit_by_target, items, lambda b, pairs: finish(b, rank_targets(pairs)), "Counting phrases"
        )
    else:
        parked = runner.shuffle(emit_by_target, items, park, "Counting phrases")
        sizes = runner.shuffle(emit_by_source, parked, finish, "Ranking translations")
        storage.remove(halfway)
    pairs, longest_source, longest_target = zip((0, 1, 1), *sizes, strict=True)
    info = store.TableInfo(
        source_lang=languages[0],
        target_lang=languages[1],
        pairs=sum(pairs),
        has_counts=has_counts,
        longest_source=max(longest_source),
        longest_target=max(longest_target),
        translations=translations,
    )
    store.write_info(output, info)
    return info
