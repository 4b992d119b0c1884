"""The shuffle join: Spark gives each batch the slice of every table that its n-grams select."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast, StorageLevel, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from qe_spark import storage
from qe_spark.runner import Item, NgramKeys, Result
from qe_spark.spark.sieve import MOST_KEYS, passes, sieve_of
from qe_spark.spark.stages import Failures, watch
from qe_spark.tables import store

# Which side of a pair a key asks for. Every batch also asks for the one ROLL_CALL row, so that a batch
# with no match still reaches `work`, and one whose keys could not be made does not.
SOURCE, TARGET, ROLL_CALL = 0, 1, 2
_SIDES = {SOURCE: ("source_key", "forward"), TARGET: ("target_key", "backward")}
REQUEST = pa.schema([("item", pa.int32()), ("key", pa.int64()), ("side", pa.int8())])
PAIRS_PER_TASK = 1_000_000
# Sifting takes two more Spark jobs, so a smaller table is shuffled whole.
FEWEST_SIFTED_PAIRS = 2_000_000
_SIEVE_TASKS = 4

Batches = Iterator[pa.RecordBatch]


def join_slices(
    spark: SparkSession,
    keys: Callable[[Item], NgramKeys],
    items: Sequence[Item],
    tables: Mapping[str, str],
    work: Callable[[Item, dict[str, pa.Table]], Result],
    title: str,
) -> list[Result]:
    context, count, names = spark.sparkContext, len(items), list(tables)
    failures, shared_items = Failures(context), context.broadcast(items)

    def request(position: int) -> Batches:
        sides: tuple[np.ndarray, ...] = (*keys(shared_items.value[position]), np.zeros(1, np.int64))
        for side, wanted in zip((SOURCE, TARGET, ROLL_CALL), sides, strict=True):
            columns = [np.full(len(wanted), position), wanted, np.full(len(wanted), side)]
            yield pa.record_batch(columns, schema=REQUEST)

    def request_all(batches: Batches) -> Batches:
        for position in (position for batch in batches for position in batch["id"].to_pylist()):
            yield from failures.guard(position, partial(request, position))

    def answer(position: int, found: pa.Table) -> Batches:
        slices = {name: _distinct(found.filter(pc.field("table") == n)) for n, name in enumerate(names)}
        result = cloudpickle.dumps(work(shared_items.value[position], slices))
        yield pa.record_batch({"item": [position], "result": [result]})

    def answer_one(batches: Batches) -> Batches:
        if received := list(batches):
            found = pa.Table.from_batches(received)
            position = found["item"][0].as_py()
            yield from failures.guard(position, partial(answer, position, found))

    pairs = sum(store.read_info(table).pairs for table in tables.values())
    joiners = max(count, 2 * pairs // PAIRS_PER_TASK, context.defaultParallelism)
    requests = spark.range(count, numPartitions=count).mapInArrow(request_all, from_arrow_schema(REQUEST))
    with ExitStack() as kept:
        sieve = None
        if pairs >= FEWEST_SIFTED_PAIRS:
            kept.callback(requests.persist(StorageLevel.DISK_ONLY).unpersist)
            bits = watch(context, partial(_sieve, requests), failures, "Listing n-grams", count)
            if bits is not None:
                kept.callback((sieve := context.broadcast(bits)).unpersist)
        offers = _offers(spark, list(tables.values()), sieve)
        # A merge join spills, so neither side has to fit in memory.
        matches = requests.repartition(joiners, "key", "side").join(
            offers.repartition(joiners, "key", "side").hint("merge"), ["key", "side"], "inner"
        )
        by_item = matches.select("item", "table", "side", *store.SCHEMA.names).repartitionById(count, "item")
        answers = by_item.mapInArrow(answer_one, "item long, result binary")
        rows = watch(context, answers.collect, failures, title, 2 * count + joiners)
    return [pickle.loads(row.result) for row in sorted(rows, key=lambda row: row.item)]


def _sieve(requests: DataFrame) -> np.ndarray | None:
    """None if there are too many requests for it to hold anything back."""

    def mark(batches: Batches) -> Batches:
        yield pa.record_batch({"bits": [sieve_of(batches).tobytes()]})

    # Counting stores the requests, so that the few tasks below only read them.
    if requests.count() > MOST_KEYS:
        return None
    parts = requests.coalesce(_SIEVE_TASKS).mapInArrow(mark, "bits binary").toLocalIterator()
    return reduce(np.bitwise_or, (np.frombuffer(part.bits, np.uint8) for part in parts))


def _offers(spark: SparkSession, tables: Sequence[str], sieve: Broadcast | None) -> DataFrame:
    """Each pair under every key that can select it."""

    def under(rows: DataFrame, key: str, side: int) -> DataFrame:
        return rows.withColumns({"key": F.col(key), "side": F.lit(side).cast("byte")})

    offers = [under(spark.range(1), "id", ROLL_CALL).drop("id")]
    for number, table in enumerate(tables):
        for side, (key, _) in _SIDES.items():
            pairs = _read_pairs(spark, table, side, sieve)
            offers.append(under(pairs.withColumn("table", F.lit(number)), key, side))
    return reduce(lambda first, second: first.unionByName(second, allowMissingColumns=True), offers)


def _read_pairs(spark: SparkSession, table: str, side: int, sieve: Broadcast | None) -> DataFrame:
    """Read through Arrow, as everywhere else: Spark's reader would need its own object-store connector."""
    parts, (key, flag) = store.parts(storage.absolute(table)), _SIDES[side]

    def read(batches: Batches) -> Batches:
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            pairs = storage.read_parquet(parts[number])
            offered = pairs[flag].to_numpy()
            if sieve is not None:
                offered = offered & passes(sieve.value, pairs[key].to_numpy(), side)
            yield from pairs.filter(offered).to_batches(65_536)

    numbers = spark.range(len(parts), numPartitions=max(1, len(parts)))
    return numbers.mapInArrow(read, from_arrow_schema(store.SCHEMA))


def _distinct(found: pa.Table) -> pa.Table:
    """A pair that both its sides selected has arrived twice."""
    by_source = found.filter(pc.field("side") == SOURCE)
    repeated = pc.field("forward") & pc.field("source_key").isin(pc.unique(by_source["source_key"]))
    by_target = found.filter((pc.field("side") == TARGET) & ~repeated)
    return pa.concat_tables([by_source, by_target]).select(store.SCHEMA.names).cast(store.SCHEMA)
