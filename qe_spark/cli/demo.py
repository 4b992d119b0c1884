"""`qe-spark demo`: the real commands, one after another, on a corpus that is made up on the spot."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from qe_spark.cli import build_parser
from qe_spark.cli.options import add_job_options
from qe_spark.errors import QeError

NOTICE = (
    "This corpus is synthetic: a made-up language, and English with generated MT errors.\n"
    "It is far easier than real data, so the figures say nothing about accuracy.\n"
)
NOTICE_FILE = "SYNTHETIC.txt"
# The rows of train.jsonl, dev.jsonl and test.jsonl.
SPLITS = {"train": 1_000, "dev": 200, "test": 200}
SEGMENTS_SHOWN = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output", default="demo", type=Path, metavar="FOLDER", help="(default: demo)")
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.reports.terminal import show_segments
    from qe_spark.storage import read_parquet
    from qe_spark.synthetic import SOURCE_LANG, TARGET_LANG

    def command(*words: object) -> None:
        given = {"--master": args.master, "--work-dir": args.work_dir, "--tracking-uri": args.tracking_uri}
        argv = list(map(str, words))
        print(f"\n$ qe-spark {shlex.join(argv)}", flush=True)
        step = build_parser(argv[0]).parse_args(argv + [f"{k}={v}" for k, v in given.items() if v])
        step.run(step)

    print(NOTICE, end="")
    train, dev, test = _write_corpus(args.output)
    model, scored = args.output / "model", args.output / "scored.parquet"
    languages = ("--source-lang", SOURCE_LANG, "--target-lang", TARGET_LANG)
    command("train", train, "--dev", dev, *languages, "--output", model, "--overwrite")
    command("evaluate", test, "--model", model)
    command("score", test, "--model", model, "--output", scored, "--overwrite")
    print("\nThese runs are in MLflow, which `qe-spark ui` opens. Some of the scored synthetic segments:\n")
    show_segments(read_parquet(str(min(scored.glob("*.parquet")))).slice(0, SEGMENTS_SHOWN))


def _write_corpus(folder: Path) -> list[Path]:
    from qe_spark.synthetic import synthetic_post_edits

    if any(folder.glob("*")) and not (folder / NOTICE_FILE).exists():
        raise QeError(f"{folder} holds files that are not the demo's. Name another folder with --output")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NOTICE_FILE).write_text(NOTICE)
    lines = [json.dumps(row) + "\n" for row in synthetic_post_edits(sum(SPLITS.values())).to_pylist()]
    files = [folder / f"{split}.jsonl" for split in SPLITS]
    for file, rows in zip(files, SPLITS.values(), strict=True):
        file.write_text("".join(lines[:rows]))
        del lines[:rows]
    return files
