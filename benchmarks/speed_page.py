"""docs/speed.md, from the figures of speed.py. Each section has a function here that gives its rows."""

from collections.abc import Iterator, Sequence

import pages
from speed_bench import Figures

# The work, what was measured and, where there is one, the target and whether it is met.
Row = tuple[str, str] | tuple[str, str, str, bool]
Rows = Iterator[Row]

BILLION = 1e9
INTRODUCTION = """\
# Speed

Written by `python benchmarks/speed.py` on {machine}.
Each figure is from one run. Unless a row says otherwise, it is a whole process with its start-up, on all
cores, with the default model trained on MLQE-PE ro-en.

The large inputs are distinct raw segments. Each is the first half of one detokenised ro-en training
segment, a made-up name, and the second half of another. They have real lengths, but fewer different words
and phrases than a real corpus of their size, which favours `table` and the shuffle join. The transformers'
times leave out their loading. The same run can differ by a tenth from one hour to the next.

`transform` and `spark_udf` are timed from Parquet to Parquet, through Spark's reader and writer. Under
`spark_udf`, MLflow and PySpark also convert each list, and each nested mark, in Python.
Readers and writers are timed in [speed-formats.md](speed-formats.md).
"""


def _rate(timed: Figures) -> float:
    return timed["rows"] / timed["seconds"]


def _speed(timed: Figures) -> str:
    return f"{timed['seconds']:.0f} s, {_rate(timed):,.0f} segments/s"


def _within(work: str, seconds: float, most: float) -> Row:
    return (
        work,
        f"{seconds:.{2 if seconds < 1 else 1 if seconds < 20 else 0}f} s",
        f"{most:g} s",
        seconds <= most,
    )


def score(found: Figures) -> Rows:
    peer = found["peer"]
    yield "TransQuest on XLM-R base", f"{peer['transquest']:.1f} segments/s"
    for name, timed in (("JSONL", found["jsonl"]), ("Parquet", found["parquet"])):
        times = _rate(timed) / peer["transquest"]
        work = f"`score`, {timed['rows']:,} segments, {name} to Parquet"
        yield work, f"{_speed(timed)}: {times:,.0f} times TransQuest", "1,500 times", times >= 1500
    for precision in ("bf16", "fp32"):
        times = _rate(found["parquet"]) / peer[precision]
        yield (
            f"XLM-R base's forward pass alone, sorted by length, {precision}",
            f"{peer[precision]:.1f} segments/s: `score` is {times:,.0f} times as fast",
        )
    copy = found["copy"]["seconds"]
    yield (
        "Spark copying the same Parquet rows",
        f"{copy:.0f} s: `score` takes {found['parquet']['seconds'] / copy:.1f} times as long",
    )
    yield _within(f"`score`, {found['medium']['rows']:,} segments", found["medium"]["seconds"], 60)


def latency(found: Figures) -> Rows:
    small, segment = found["small"], 1000 * found["python"]["segment_seconds"]
    yield _within("`qe-spark --help` (median of 5)", found["help"], 0.5)
    jvm = "a JVM" if small["megabytes"]["java"] else "no JVM"
    yield _within(
        f"`score`, {small['rows']:,} segments, with a new MLflow store and {jvm}", small["seconds"], 8
    )
    yield _within("Python: import and `load`", found["python"]["load_seconds"], 3)
    yield "Python: `score` of one segment (median)", f"{segment:.1f} ms", "5 ms", segment <= 5


def train(found: Figures) -> Rows:
    yield _within("`train`, 7,000 segments", found["default"]["seconds"], 180)
    yield _within("`train --architecture single`, 7,000 segments", found["single"]["seconds"], 180)


def larger_train(found: Figures) -> Rows:
    default, larger = found["default"], found["larger"]
    times = larger["seconds"] / default["seconds"]
    yield (
        f"`train`, {larger['rows']:,} and 7,000 segments ({larger['epochs']} and {default['epochs']} epochs)",
        f"{larger['seconds']:.0f} and {default['seconds']:.0f} s: {times:.1f} times as long",
        "10 times",
        times <= 10,
    )
    yield "an epoch in those two", f"{larger['epoch_seconds']:.1f} and {default['epoch_seconds']:.1f} s"
    yield (
        "the driver's peak memory in those two",
        f"{larger['megabytes']['driver']:,} and {default['megabytes']['driver']:,} MB",
    )


def architectures(found: Figures) -> Rows:
    for name, timed in sorted(found["rates"].items(), key=lambda entry: -entry[1]["rate"]):
        row = f"`{name}`, raw text in memory to scores, one core", f"{timed['rate']:,.0f} segments/s"
        yield (*row, "6,500", timed["rate"] >= 6500) if name == "compact" else row


def kernel(found: Figures) -> Rows:
    inputs = {
        "unseen": "ro-en test20",
        "spliced": "spliced segments, whose phrases are nearly all in the table",
    }
    for name, words in inputs.items():
        rate = found[name]["rate"]
        yield (
            f"the bilingual feature kernel alone, one core, {words}",
            f"{rate:,.0f} segments/s",
            "40,000",
            rate >= 40_000,
        )


def _against_command(work: str, timed: Figures, baseline: Figures, most: float) -> Row:
    times = _rate(baseline) / _rate(timed)
    measured = f"{_speed(timed)}: {times:.2f} times the command's time a segment"
    return f"{work}, {timed['rows']:,} segments", measured, f"{most:g} times", times <= most


def join(found: Figures) -> Rows:
    yield _against_command("`score --join shuffle`", found["shuffle"], found["baseline"], 4)


def interfaces(found: Figures) -> Rows:
    ways = {
        "submit": "`spark-submit`",
        "transform": "`transform(df)`",
        "transform_alone": "`transform(df)` without Spark's Parquet writer after it",
        "udf_lean": "`spark_udf`, HTER and the flat list of `words_p_bad`",
        "udf_flat": "`spark_udf`, HTER and seven flat lists",
        "udf": "`spark_udf`, nested marks",
    }
    for way, work in ways.items():
        yield _against_command(work, found[way], found["baseline"], 1.2)


def one_core(found: Figures) -> Rows:
    times, cores = found["alone"]["seconds"] / found["baseline"]["seconds"], found["machine"]["cores"]
    row = "`score` on one core", f"{_speed(found['alone'])}: {cores} cores are {times:.2f} times as fast"
    yield (*row, "1.7 times", times >= 1.7) if cores == 2 else row


def label(found: Figures) -> Rows:
    yield _within(f"`label`, {found['rows']:,} triples", found["seconds"], 60)


def table(found: Figures) -> Rows:
    yield _within(
        f"`table`, {found['rows']:,} sentence pairs to {found['pairs']:,} phrase pairs", found["seconds"], 600
    )


def ranks(found: Figures) -> Rows:
    for workers, how in (("1", "in one process"), ("2", "on two Horovod ranks")):
        timed = found[workers]
        yield (
            f"`train --epochs 4` {how}",
            f"{timed['seconds']:.0f} s, {timed['epoch_seconds']:.1f} s an epoch",
        )


def ten_million(found: Figures) -> Rows:
    yield _against_command("`score`", found["larger"], found["baseline"], 1)
    smaller, larger = (found[name]["megabytes"] for name in ("baseline", "larger"))
    work = f"peak memory at {found['baseline']['rows']:,} and {found['larger']['rows']:,} segments"
    yield (
        f"a Python worker's {work}",
        f"{smaller['worker']:,} and {larger['worker']:,} MB",
        "2 GB",
        larger["worker"] <= 2000,
    )
    yield f"the driver's {work}", f"{smaller['driver']:,} and {larger['driver']:,} MB"


def large_table(found: Figures) -> Rows:
    built, scored = found["build"], found["score"]
    size = f"{built['pairs']:,} pairs, mostly made up ({built['bytes'] / 1e9:.1f} GB of Parquet)"
    yield (
        f"building a table of {size}, with {found['heap_megabytes']:,} MB of JVM heap",
        f"{built['seconds']:.0f} s",
    )
    yield "`train --epochs 1` with that table and heap", f"{found['train']['seconds']:.0f} s"
    chosen = "shuffle" if scored["shuffled"] else "broadcast"
    work = f"`score` of {scored['rows']:,} segments with them; `auto` chose {chosen}"
    yield work, f"{_speed(scored)}, at most {scored['megabytes']['worker']:,} MB a Python worker"


def _billion(found: Figures) -> list[str]:
    timed = found["jsonl"]
    hours = BILLION / _rate(timed) * found["machine"]["cores"] / 3600
    gigabytes = BILLION * timed["output_bytes"] / timed["rows"] / 1e9
    return [
        "",
        "## A billion segments",
        "",
        f"Extrapolated from the JSONL run above, and never run: {hours:.0f} core-hours with the broadcast "
        f"join, or {60 * hours / 128:.0f} minutes on 128 such cores if storage keeps up. Allow "
        f"{timed['megabytes']['worker']:,} MB for each core's Python worker, {gigabytes:,.0f} GB for the "
        "output, and room for a copy of the input in the work folder.",
    ]


def page(results: dict[str, Figures], sections: Sequence[str]) -> str:
    machines = {
        "{cores} cores of {processor} ({software})".format(**found["machine"]) for found in results.values()
    }
    rows = []
    for name in filter(results.get, sections):
        for work, measured, *goal in globals()[name](results[name]):
            verdict = (goal[0], "met" if goal[1] else "**missed**") if goal else ("", "")
            rows.append((work, measured, *verdict))
    lines = [
        INTRODUCTION.format(machine=" and ".join(sorted(machines))),
        pages.table(("work", "measured", "target", ""), rows),
    ]
    if missing := [f"`{name}`" for name in sections if name not in results]:
        lines += ["", f"These sections of the benchmark have not been run: {', '.join(missing)}."]
    return "\n".join([*lines, *(_billion(results["score"]) if "score" in results else [])]) + "\n"
