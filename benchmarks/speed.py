"""Measure the product's speed on Linux, with TransQuest in the same run, and write docs/speed.md.

Sections can be run alone: their figures are merged into benchmarks/results/speed.json. With --scale,
a trial on smaller inputs prints its page and keeps nothing.
"""

import argparse
import json
import os
import platform
import re
import statistics
import tempfile
from importlib.metadata import version
from pathlib import Path

from pages import DATA, ROOT, read_results, save_results
from speed_bench import HERE, LANGUAGES, PROGRAMS, Bench, Figures
from speed_page import page

ARCHITECTURES = ("single", "independent", "cascade", "cascade-joint", "bow", "doc2vec")
EXECUTOR_MEGABYTES = 1024


def score(bench: Bench) -> Figures:
    return {
        "parquet": bench.baseline,
        "jsonl": bench.score(1_000_000, "jsonl"),
        "medium": bench.score(200_000, "jsonl"),
        "copy": bench.program("data_frame", "copy", "", bench.segments(1_000_000, "parquet"), bench.output()),
        "peer": bench.run(bench.peer_python, HERE / "speed_peer.py", bench.segments(800, "jsonl")),
    }


def latency(bench: Bench) -> Figures:
    return {
        "help": statistics.median(bench.command("--help")["seconds"] for _ in range(5)),
        "small": bench.score(
            1_000, "jsonl", "--tracking-uri", f"sqlite:///{tempfile.mkdtemp(dir=bench.work)}/new.db"
        ),
        "python": bench.program("python_api", bench.model, bench.segments(1_000, "jsonl")),
    }


def train(bench: Bench) -> Figures:
    return {"default": bench.train("default"), "single": bench.train("single", "--architecture", "single")}


def larger_train(bench: Bench) -> Figures:
    larger = bench.train("larger", data=bench.segments(70_000, "jsonl", post_edits=True))
    return {"default": bench.train("default"), "larger": larger | {"rows": bench.size(70_000)}}


def architectures(bench: Bench) -> Figures:
    for name in ARCHITECTURES:
        bench.train(name, "--architecture", name, "--epochs", 1, "--master", "none")
    models = {"compact": bench.model} | {name: bench.work / name for name in ARCHITECTURES}
    segments = bench.segments(20_000, "parquet")
    return {
        "rates": {
            name: bench.program("throughput", model, segments, one_core=True)
            for name, model in models.items()
        },
    }


def kernel(bench: Bench) -> Figures:
    bench.train("single", "--architecture", "single", "--epochs", 1, "--master", "none")
    unseen = bench.output("unseen.parquet")
    bench.command("convert", bench.pair / "test20", "--output", unseen)
    inputs = {"unseen": unseen, "spliced": bench.segments(20_000, "parquet")}
    return {
        name: bench.program("kernel", bench.work / "single", file, one_core=True)
        for name, file in inputs.items()
    }


def join(bench: Bench) -> Figures:
    shuffled = bench.score(1_000_000, "parquet", "--join", "shuffle", "--master", "local[*]")
    return {"baseline": bench.baseline, "shuffle": shuffled}


def interfaces(bench: Bench) -> Figures:
    from qe_spark.tracking.pyfunc import packaged

    def through(way: str, model: Path, rows: int) -> Figures:
        timed = bench.program("data_frame", way, model, bench.segments(rows, "parquet"), bench.output())
        return timed | {"rows": bench.size(rows)}

    figures = {"baseline": bench.baseline}
    figures |= {way: through(way, bench.model, 1_000_000) for way in ("transform", "transform_alone")}
    files = bench.segments(1_000_000, "parquet"), "--model", bench.model, "--output", bench.output()
    submitted = bench.run(PROGRAMS / "spark-submit", ROOT / "jobs/score.py", *files)
    with packaged(bench.model) as package:
        figures |= {
            "udf_lean": through("udf_lean", package, 1_000_000),
            "udf_flat": through("udf_flat", package, 1_000_000),
            "udf": through("udf", package, 200_000),
        }
    return figures | {"submit": submitted | {"rows": bench.size(1_000_000)}}


def one_core(bench: Bench) -> Figures:
    alone = bench.score(1_000_000, "parquet", "--master", "local[*]", one_core=True)
    return {"baseline": bench.baseline, "alone": alone}


def label(bench: Bench) -> Figures:
    triples = bench.segments(100_000, "jsonl", post_edits=True)
    return bench.command("label", triples, *LANGUAGES, "--output", bench.output()) | {
        "rows": bench.size(100_000)
    }


def table(bench: Bench) -> Figures:
    timed = bench.command(
        "table", bench.segments(1_000_000, "parquet"), *LANGUAGES, "--output", bench.output("table")
    )
    pairs = json.loads((bench.work / "table/_table.json").read_text())["pairs"]
    return timed | {"rows": bench.size(1_000_000), "pairs": pairs}


def ranks(bench: Bench) -> Figures:
    return {count: bench.train(f"ranks-{count}", "--workers", count, "--epochs", 4) for count in "12"}


def ten_million(bench: Bench) -> Figures:
    return {"baseline": bench.baseline, "larger": bench.score(10_000_000, "parquet")}


def large_table(bench: Bench) -> Figures:
    small_heap = {"SPARK_DRIVER_MEMORY": f"{EXECUTOR_MEGABYTES}m"}
    real, large = bench.output("real"), bench.output("large")
    bench.command(
        "table", bench.data / "parallel/parliament.ro-en", *LANGUAGES, "--output", real, "--master", "none"
    )
    built = bench.program("large_table", real, bench.size(50_000_000), large, **small_heap)
    return {
        "build": built | {"bytes": sum(part.stat().st_size for part in large.iterdir())},
        "train": bench.train("with-large", "--table", large, "--epochs", 1, **small_heap),
        "score": bench.score(200_000, "parquet", model=bench.work / "with-large", **small_heap),
        "heap_megabytes": EXECUTOR_MEGABYTES,
    }


# The headline first, and the longest last.
SECTIONS = {
    section.__name__: section
    for section in (
        score,
        latency,
        train,
        architectures,
        kernel,
        join,
        interfaces,
        one_core,
        label,
        table,
        ranks,
        larger_train,
        ten_million,
        large_table,
    )
}


def machine() -> dict[str, object]:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{library} {version(library)}" for library in ("pyspark", "torch", "numba"))
    return {
        "cores": len(os.sched_getaffinity(0)),
        "processor": name[1] if name else platform.machine(),
        "software": f"Python {platform.python_version()}, {libraries}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} or page (default: all)"
    )
    parser.add_argument("--data", type=Path, default=DATA, help="holds mlqe-pe/ and parallel/")
    parser.add_argument("--model", type=Path, help="a default ro-en model to score with (default: train one)")
    parser.add_argument("--scale", type=float, default=1, help="of every input's size")
    args = parser.parse_args()
    if unknown := set(args.sections) - {*SECTIONS, "page"}:
        parser.error(f"no such section: {', '.join(unknown)}")
    is_trial = args.scale != 1
    results = {} if is_trial else read_results("speed")
    with tempfile.TemporaryDirectory(prefix="qe-spark-speed-") as work:
        bench = Bench(args.data.resolve(), Path(work), args.scale, args.model and args.model.resolve())
        for name in args.sections or SECTIONS:
            if name != "page":
                print(f"== {name}", flush=True)
                results[name] = SECTIONS[name](bench) | {"machine": machine()}
            if not is_trial:
                save_results("speed", **results)
                (ROOT / "docs/speed.md").write_text(page(results, list(SECTIONS)))
    print(page(results, list(SECTIONS)))


if __name__ == "__main__":
    main()
