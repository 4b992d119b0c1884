"""How a job hands out work: the same calls run in this process or on Spark."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

from qe_spark.progress import progress_bar
from qe_spark.tables import store

Item = TypeVar("Item")
Result = TypeVar("Result")

# The keys of a batch's source n-grams and of its MT n-grams: distinct int64 values.
NgramKeys = tuple[np.ndarray, np.ndarray]


class Runner(Protocol):
    """Results return to the driver in order, so they must be small. Bulk data goes to files."""

    @property
    def slots(self) -> int:
        """How many tasks run at once."""

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
        """Call `work` on each item."""

    def shuffle(
        self,
        emit: Callable[[Item], Iterable[tuple[int, pa.Table]]],
        items: Sequence[Item],
        reduce: Callable[[int, pa.Table], Result],
        title: str,
    ) -> list[Result]:
        """Gather the tables that items emit by bucket number, and reduce each bucket that got any.

        A bucket's rows come in the order of the items, and results in the order of the buckets.
        """

    def join(
        self,
        keys: Callable[[Item], NgramKeys],
        items: Sequence[Item],
        tables: Mapping[str, str],
        work: Callable[[Item, dict[str, pa.Table]], Result],
        title: str,
    ) -> list[Result]:
        """Call `work` on each item with the slice of each named translation table that its keys select."""

    def ship(self, folder: Path) -> Callable[[], Path]:
        """Send a driver's folder to the workers once. The result tells a task where its copy is."""


def buckets_by_key(rows: pa.Table, column: str, buckets: int) -> Iterator[tuple[int, pa.Table]]:
    """Deal rows out for `shuffle` by a column of hashes."""
    if buckets == 1 and len(rows):
        yield 0, rows
        return
    # The low bits choose hash table slots, and must stay varied within a bucket.
    numbers = (rows[column].to_numpy() >> 40) % buckets
    order = np.argsort(numbers.astype(np.uint16 if buckets < 2**16 else np.int64), kind="stable")
    for bucket, chosen in enumerate(np.split(order, np.cumsum(np.bincount(numbers)))):
        if len(chosen):
            yield bucket, rows.take(chosen)


class LocalRunner:
    """Runs everything in this process, with no JVM."""

    slots = 1

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
        results = []
        with progress_bar(title, len(items)) as report:
            for item in items:
                results.append(work(item))
                report(len(results))
        return results

    def shuffle(
        self,
        emit: Callable[[Item], Iterable[tuple[int, pa.Table]]],
        items: Sequence[Item],
        reduce: Callable[[int, pa.Table], Result],
        title: str,
    ) -> list[Result]:
        buckets: dict[int, list[pa.Table]] = defaultdict(list)

        def gather(item: Item) -> None:
            for bucket, rows in emit(item):
                buckets[bucket].append(rows)

        self.map(gather, items, title)
        return self.map(lambda b: reduce(b, pa.concat_tables(buckets.pop(b))), sorted(buckets), title)

    def join(
        self,
        keys: Callable[[Item], NgramKeys],
        items: Sequence[Item],
        tables: Mapping[str, str],
        work: Callable[[Item, dict[str, pa.Table]], Result],
        title: str,
    ) -> list[Result]:
        def work_on_slices(item: Item) -> Result:
            wanted = keys(item) if tables else ()
            return work(item, {name: store.read_slice(table, *wanted) for name, table in tables.items()})

        return self.map(work_on_slices, items, title)

    def ship(self, folder: Path) -> Callable[[], Path]:
        return lambda: folder
