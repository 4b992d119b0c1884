"""The runner that hands work to Spark."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import pyarrow as pa
from pyspark import RDD, SparkContext
from pyspark.sql import SparkSession

from qe_spark.runner import Item, NgramKeys, Result
from qe_spark.spark import session, shipping
from qe_spark.spark.joins import join_slices
from qe_spark.spark.stages import Failures, task_slots, watch

# A task costs some milliseconds, so thousands of items share tasks.
TASKS_PER_SLOT = 64


class SparkRunner:
    """See `qe_spark.runner.Runner`. Spark may still be starting: the first use waits for it."""

    def __init__(self, started: Callable[[], SparkContext]) -> None:
        self._started = started

    @cached_property
    def context(self) -> SparkContext:
        context = self._started()
        shipping.ship_code(context)
        return context

    @cached_property
    def session(self) -> SparkSession:
        return SparkSession(self.context)

    @property
    def is_local(self) -> bool:
        return session.is_local(self.context.master)

    @property
    def slots(self) -> int:
        return task_slots(self.context) or self.context.defaultParallelism

    def wait_for_slots(self, wanted: int, seconds: float) -> int:
        """How many tasks can run at once, after giving a cluster's executors some time to register."""
        deadline = time.monotonic() + (0 if self.is_local else seconds)
        while task_slots(self.context) < wanted and time.monotonic() < deadline:
            time.sleep(0.2)
        return task_slots(self.context)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
        if not items:
            return []
        failures = Failures(self.context)
        results = self._spread(items, failures, lambda _, item: [work(item)])
        return watch(self.context, results.collect, failures, title, results.getNumPartitions())

    def shuffle(
        self,
        emit: Callable[[Item], Iterable[tuple[int, pa.Table]]],
        items: Sequence[Item],
        reduce: Callable[[int, pa.Table], Result],
        title: str,
    ) -> list[Result]:
        if not items:
            return []
        failures, count = Failures(self.context), len(items)

        def emit_blobs(position: int, item: Item) -> Iterator[tuple[tuple[int, int, int], bytes]]:
            for turn, (bucket, rows) in enumerate(emit(item)):
                yield (int(bucket), position, turn), _to_blob(rows)

        def reduce_blobs(blobs: Iterable[tuple[tuple[int, int, int], bytes]]) -> Iterator[tuple[int, Result]]:
            for bucket, group in groupby(blobs, key=lambda blob: blob[0][0]):
                rows = pa.concat_tables(pa.ipc.open_stream(blob).read_all() for _, blob in group)
                yield bucket, reduce(bucket, rows)

        emitted = self._spread(items, failures, emit_blobs)
        # The sort spills to disk, so only one bucket has to fit in memory.
        reducers = min(max(count, 4 * self.slots), TASKS_PER_SLOT * self.slots)
        ordered = emitted.repartitionAndSortWithinPartitions(reducers, lambda key: key[0])
        results = ordered.mapPartitions(lambda blobs: failures.guard(count, partial(reduce_blobs, blobs)))
        reduced = watch(self.context, results.collect, failures, title, emitted.getNumPartitions() + reducers)
        return [result for _, result in sorted(reduced, key=lambda pair: pair[0])]

    def join(
        self,
        keys: Callable[[Item], NgramKeys],
        items: Sequence[Item],
        tables: Mapping[str, str],
        work: Callable[[Item, dict[str, pa.Table]], Result],
        title: str,
    ) -> list[Result]:
        if not items or not tables:
            return self.map(lambda item: work(item, {}), items, title)
        return join_slices(self.session, keys, items, tables, work, title)

    def ship(self, folder: Path) -> Callable[[], Path]:
        return shipping.ship(self.context, folder)

    def _spread(
        self, items: Sequence[Item], failures: Failures, produce: Callable[[int, Item], Iterable[Result]]
    ) -> RDD[Result]:
        tasks = min(len(items), TASKS_PER_SLOT * self.slots)
        numbered = self.context.parallelize(list(enumerate(items)), tasks)
        return numbered.flatMap(lambda pair: failures.guard(pair[0], partial(produce, *pair)))


def _to_blob(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


@contextmanager
def spark_runner(name: str, master: str | None = None) -> Iterator[SparkRunner]:
    """Use the Spark that this process already has, or else start one in the background and stop it after."""
    if existing := session.active_context():
        yield SparkRunner(lambda: existing)
        return
    import pandas  # noqa: F401  Spark and MLflow both need it, and two threads must not import it at once.

    with ThreadPoolExecutor(1) as background:
        starting = background.submit(session.start_context, name, master)
        try:
            yield SparkRunner(starting.result)
        finally:
            if starting.exception() is None:
                starting.result().stop()
