"""Time every reader and writer on a small and a large file, and write docs/speed-formats.md.

python benchmarks/formats.py [--large 100000] [--page docs/speed-formats.md]
"""

import argparse
import csv
import gzip
import json
import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pages
import pyarrow as pa
import pyarrow.parquet as pq

from qe_spark import storage
from qe_spark.formats import spreadsheet_writer
from qe_spark.formats.corpus import Corpus, ReadOptions, open_corpus
from qe_spark.formats.output import publish
from qe_spark.runner import LocalRunner
from qe_spark.synthetic import SOURCE_LANG, TARGET_LANG, synthetic_post_edits

SMALL, JOB_SEGMENTS, FILE_SEGMENTS = 1_000, 5_000, 50
READERS = {
    "JSON Lines": "in.jsonl",
    "JSON Lines, gzipped": "in.jsonl.gz",
    "JSON Lines, 1 line in 1,000 broken": "broken.jsonl",
    "Parquet, one row group": "in.parquet",
    "WMT prefix": "in",
    "CSV": "in.csv",
    "TSV": "in.tsv",
    "xlsx": "in.xlsx",
    "TMX": "in.tmx",
    "TBX": "in.tbx",
    "PO": "in.po",
    "XLIFF 1.2": "in.xlf",
    "XLIFF 2": "in-2.xlf",
    f"XLIFF 1.2, a folder with {FILE_SEGMENTS} segments a file": "jobs",
}
WRITERS = {
    "Parquet": "out.parquet",
    "JSON Lines": "out.jsonl",
    "CSV": "out.csv",
    "TSV": "out.tsv",
    "xlsx": "out.xlsx",
    "WMT tags": "out.tags",
    "WMT 2021 submission": "out.wmt21",
    "XLIFF with ITS marks": "out.xlf",
}
Pair = tuple[str, str]


def sample_pairs(count: int) -> list[Pair]:
    """Two synthetic sentences to a segment, which gives about the length of real ones."""
    table = synthetic_post_edits(2_000)
    sources, targets = table["source"].to_pylist(), table["mt"].to_pylist()
    picks = np.random.default_rng(0).integers(len(table), size=(count, 2)).tolist()
    return [(f"{sources[a]} {sources[b]}", f"{targets[a]} {targets[b]}") for a, b in picks]


def xml(template: str, pairs: Iterable[Pair], opening: str, closing: str) -> str:
    """The units, with the first word of each text inside a code."""

    def coded(text: str) -> str:
        first, _, rest = escape(text).partition(" ")
        return f"{opening}{first}{closing} {rest}"

    return "\n".join(template.format(number, *map(coded, pair)) for number, pair in enumerate(pairs))


def xliff(pairs: Iterable[Pair]) -> str:
    unit = '<trans-unit id="{}"><source>{}</source><target>{}</target></trans-unit>'
    units = xml(unit, pairs, '<g id="1">', "</g>")
    file = f'original="a" datatype="html" source-language="{SOURCE_LANG}" target-language="{TARGET_LANG}"'
    root = 'version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"'
    return f"<xliff {root}><file {file}><body>{units}</body></file></xliff>"


def write_inputs(folder: Path, count: int) -> None:
    pairs = sample_pairs(count)
    table = pa.table(list(zip(*pairs, strict=True)), names=["source", "mt"])
    lines = [json.dumps(row) + "\n" for row in table.to_pylist()]
    sides = [f'<{{0}} xml:lang="{language}">{{1}}</{{0}}>' for language in (SOURCE_LANG, TARGET_LANG)]
    unit = '<tu tuid="{}">' + "".join(side.format("tuv", "<seg>{}</seg>") for side in sides) + "</tu>"
    units = xml(unit, pairs, '<bpt i="1">&lt;b></bpt>', '<ept i="1">&lt;/b></ept>')
    concept = "".join(side.format("langSet", "<tig><term>{}</term></tig>") for side in sides)
    concepts = xml(f'<termEntry id="{{}}">{concept}</termEntry>', pairs, "", "")
    segment = '<unit id="{}"><segment><source>{}</source><target>{}</target></segment></unit>'
    segments = xml(segment, pairs, '<pc id="1">', "</pc>")
    files = {
        "in.jsonl": "".join(lines),
        "broken.jsonl": "".join(line[20:] if n % 1_000 == 1 else line for n, line in enumerate(lines)),
        "in.src": "".join(f"{source}\n" for source, _ in pairs),
        "in.mt": "".join(f"{mt}\n" for _, mt in pairs),
        "in.tags": "".join("OK " * 2 * len(mt.split()) + "BAD\n" for _, mt in pairs),
        "in.tmx": f'<tmx version="1.4"><header srclang="{SOURCE_LANG}"/><body>{units}</body></tmx>',
        "in.tbx": f'<martif xml:lang="{SOURCE_LANG}"><text><body>{concepts}</body></text></martif>',
        "in.po": "".join(f"msgid {json.dumps(source)}\nmsgstr {json.dumps(mt)}\n\n" for source, mt in pairs),
        "in.xlf": xliff(pairs),
        "in-2.xlf": f'<xliff version="2.0"><file id="f">{segments}</file></xliff>',
        **{f"jobs/{n}.xlf": xliff(pairs[n : n + FILE_SEGMENTS]) for n in range(0, count, FILE_SEGMENTS)},
    }
    (folder / "jobs").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "in.jsonl.gz").write_bytes(gzip.compress(files["in.jsonl"].encode(), 6))
    pq.write_table(table, folder / "in.parquet", row_group_size=count)
    spreadsheet_writer.write_workbook([table], str(folder / "in.xlsx"))
    for name, separator in (("in.csv", ","), ("in.tsv", "\t")):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([("source", "mt"), *pairs])


def opened(location: Path, work: str) -> Corpus:
    return open_corpus(str(location), LocalRunner(), work, ReadOptions(), "score")


def time_reader(location: Path, count: int) -> tuple[float, float]:
    """Seconds to parse, stage and load every row, and the process's peak memory in MB."""
    with tempfile.TemporaryDirectory() as work:
        opened(location.parent.with_name(str(SMALL)) / location.name, work)  # Pays for the imports.
        started = time.perf_counter()
        rows = sum(len(chunk.read()) for chunk in opened(location, work).chunks)
        seconds = time.perf_counter() - started
    assert rows == count, f"{location} gave {rows} rows"
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return seconds, kilobytes / 1024


def time_writers(folder: Path) -> dict[str, float]:
    """Seconds for each writer, where a fifth of the words and a twentieth of the gaps are bad."""
    from qe_spark.output import gap_marks, with_results, word_marks
    from qe_spark.text.tokens import tokenize

    chance, seconds = np.random.default_rng(0), {}

    def guesses(count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
        p_bad = chance.random(count)
        return p_bad, p_bad > 1 - share

    with tempfile.TemporaryDirectory() as work:
        corpus = opened(folder / "in.xlf", work)
        parts = [f"{work}/{chunk.index}.parquet" for chunk in corpus.chunks]
        for chunk, part in zip(corpus.chunks, parts, strict=True):
            table = chunk.read()
            source, mt = tokenize(table["source"], SOURCE_LANG), tokenize(table["mt"], TARGET_LANG)
            results = {
                "status": pa.repeat("ok", len(table)),
                "words": word_marks(mt, *guesses(len(mt.types), 0.2)),
                "gaps": gap_marks(mt, *guesses(len(mt.types) + len(mt), 0.05)),
                "source_words": word_marks(source, *guesses(len(source.types), 0.2)),
                "hter": pa.array(chance.random(len(table), np.float32)),
            }
            storage.write_parquet(part, with_results(table, results))
        for title, name in WRITERS.items():
            started = time.perf_counter()
            publish(parts, f"{work}/{name}", corpus, overwrite=False)
            seconds[title] = time.perf_counter() - started
    return seconds


def time_job(folder: Path, model: str | None) -> float:
    """The whole `score` command from XLIFF to XLIFF, after one run that fills the caches."""

    def command(*arguments: str) -> float:
        started = time.perf_counter()
        program = Path(sys.executable).with_name("qe-spark")
        subprocess.run([program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    if not model:
        pq.write_table(synthetic_post_edits(1_000), folder / "train.parquet")
        languages = ("--source-lang", SOURCE_LANG, "--target-lang", TARGET_LANG)
        command("train", "train.parquet", *languages, "--output", "model", "--master", "none")
    (folder / "job.xlf").write_text(xliff(sample_pairs(JOB_SEGMENTS)))
    score = ("score", "job.xlf", "--model", model or "model", "--output", "marked.xlf", "--overwrite")
    return [command(*score) for _ in range(2)][-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=100_000, help="segments in the large files")
    parser.add_argument(
        "--model", type=os.path.abspath, help="a synthetic model's folder (default: train one)"
    )
    parser.add_argument("--page", type=Path, default=pages.ROOT / "docs/speed-formats.md")
    args = parser.parse_args()
    sizes = (SMALL, args.large)
    # A process for each measurement, started by a small one, so that its peak memory is its own.
    pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)

    def apart(work: Callable, *arguments: Any) -> Any:
        return pool.apply(work, arguments)

    with pool, tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(size)) for size in sizes]
        for folder, size in zip(folders, sizes, strict=True):
            apart(write_inputs, folder, size)
        read = {
            title: [
                apart(time_reader, folder / file, size) for folder, size in zip(folders, sizes, strict=True)
            ]
            for title, file in READERS.items()
        }
        small, large = (apart(time_writers, folder) for folder in folders)
        job = time_job(Path(name), args.model)

    def times(few: float, many: float) -> list[str]:
        return [f"{few:.3f} s", f"{many:.2f} s", f"{many / args.large * 1e6:.1f}"]

    words = np.mean([len(mt.split()) for _, mt in sample_pairs(SMALL)])
    heading = ["format", f"{SMALL:,} segments", f"{args.large:,} segments", "µs a segment"]
    readers = [
        [title, *times(few, many), f"{low:.0f} MB", f"{high:.0f} MB"]
        for title, ((few, low), (many, high)) in read.items()
    ]
    lines = [
        "# Speed of the readers and writers",
        "",
        f"Written by `python benchmarks/formats.py` on {os.cpu_count()} {platform.machine()} cores, with "
        f"Python {platform.python_version()} and pyarrow {pa.__version__}. The tables are for one process, "
        f"without Spark. The segments are synthetic, with {words:.0f} MT words on average; in TMX and XLIFF "
        "each side has a pair of inline codes.",
        "",
        f"The whole `score` command, from an XLIFF file of {JOB_SEGMENTS:,} segments to the same file with "
        f"marks, takes {job:.1f} s.",
        "",
        "## Readers",
        "",
        "The time covers parsing, checking, staging and loading each row.",
        "",
        pages.table([*heading, "peak memory, small", "peak memory, large"], readers),
        "",
        "## Writers",
        "",
        "Each starts from a scoring job's Parquet parts, which the Parquet writer only has to link.",
        "",
        pages.table(heading, ([title, *times(small[title], large[title])] for title in WRITERS)),
    ]
    args.page.write_text("\n".join(lines) + "\n")
    print(args.page.read_text())


if __name__ == "__main__":
    main()
