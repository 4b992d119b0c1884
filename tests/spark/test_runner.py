import os
import signal
import sys

import numpy as np
import pyarrow as pa
import pytest

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.runner import LocalRunner
from qe_spark.spark import joins
from qe_spark.spark.sieve import passes, sieve_of
from qe_spark.tables import store


def test_map_keeps_order(spark_runner):
    assert spark_runner.map(lambda n: n * n, range(7), "Squares") == [n * n for n in range(7)]
    assert spark_runner.map(str, [], "Nothing") == []


def test_workers_run_our_python_on_one_thread(spark_runner):
    seen = spark_runner.map(lambda _: (sys.prefix, pa.cpu_count()), [0], "Looking")
    assert seen == [(sys.prefix, 1)]


def test_a_task_error_arrives_whole_and_is_not_retried(spark_runner, tmp_path):
    def refuse(_):
        with (tmp_path / "attempts").open("a") as attempts:
            attempts.write("x")
        raise InputError("a.jsonl:3: no `mt`")

    with pytest.raises(InputError) as caught:
        spark_runner.map(refuse, [0], "Reading")
    assert str(caught.value) == "a.jsonl:3: no `mt`"
    assert (tmp_path / "attempts").read_text() == "x"


def test_a_killed_worker_is_replaced(spark_runner, tmp_path):
    def die_once(n):
        if n == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    assert spark_runner.map(die_once, range(3), "Dying") == [0, 1, 2]
    assert (tmp_path / "died").exists()


def test_shuffle_equals_the_local_runner(spark_runner):
    def emit(item):
        return [(bucket, pa.table({"n": [item, turn]})) for turn, bucket in enumerate([item % 3, 40, 40])]

    def gather(bucket, rows):
        return bucket, rows["n"].to_pylist()

    expected = LocalRunner().shuffle(emit, range(5), gather, "Gathering")
    assert spark_runner.shuffle(emit, range(5), gather, "Gathering") == expected


@pytest.fixture
def tables(tmp_path):
    random, made = np.random.default_rng(0), {}
    for name, size in {"large": 300, "small": 20, "empty": 0}.items():
        source, target = np.divmod(random.permutation(900)[:size], 30)
        flags = random.random((2, size)) < 0.7
        columns = [source.astype(str), target.astype(str), *random.random((3, size)), *flags, source, target]
        made[name] = str(tmp_path / name)
        if size:
            storage.write_parquet(f"{made[name]}/part-0.parquet", pa.table(columns, schema=store.SCHEMA))
        sizes = {"pairs": size, "longest_source": 1, "longest_target": 1, "translations": 20}
        info = store.TableInfo(source_lang="ro", target_lang="en", has_counts=True, **sizes)
        store.write_info(made[name], info)
    return made


@pytest.mark.parametrize(
    "limits",
    [{}, {"FEWEST_SIFTED_PAIRS": 1}, {"FEWEST_SIFTED_PAIRS": 1, "MOST_KEYS": 1}],
    ids=["small", "sifted", "too-many-keys"],
)
def test_join_equals_the_local_runner(spark_runner, tables, limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(joins, name, value)
    items = [(range(0, 9), range(5, 20)), (range(100, 102), range(0)), (range(30), range(30))]

    def keys(item):
        return np.array(item[0], np.int64), np.array(item[1], np.int64)

    def look(_, slices):
        order = [("source_key", "ascending"), ("target_key", "ascending")]
        return {name: pairs.sort_by(order) for name, pairs in slices.items()}

    joined = spark_runner.join(keys, items, tables, look, "Joining")
    assert joined == LocalRunner().join(keys, items, tables, look, "Joining")
    assert len(joined[0]["large"]) > 0 and len(joined[1]["large"]) == 0


def test_the_sieve_passes_all_that_was_asked_for_and_little_else():
    asked, others = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 10_000))
    sieve = sieve_of(pa.table({"key": asked, "side": np.ones(len(asked), np.int8)}).to_batches(999))
    assert passes(sieve, asked, 1).all()
    assert passes(sieve, asked, 0).sum() + passes(sieve, others, 1).sum() < 10


def test_join_does_no_work_for_a_batch_whose_keys_failed(spark_runner, tables, tmp_path):
    def keys(_):
        raise InputError("a.jsonl:1: broken")

    with pytest.raises(InputError, match="a.jsonl:1: broken"):
        spark_runner.join(keys, [0], tables, lambda *_: (tmp_path / "worked").touch(), "Joining")
    assert not (tmp_path / "worked").exists()
