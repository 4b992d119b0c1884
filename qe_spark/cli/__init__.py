"""The `qe-spark` command. Each subcommand is a module here, with `add_arguments(parser)` and `run(args)`."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from qe_spark import __version__
from qe_spark.errors import QeError

COMMANDS = {
    "train": "train a model on post-edits",
    "score": "mark the words and gaps of machine translations that need editing",
    "evaluate": "measure a model on segments with post-edits or tags",
    "label": "derive word, gap and source tags and HTER from post-edits",
    "convert": "write segments in another format",
    "table": "build a translation table from a parallel corpus or a dictionary",
    "features": "write the features of each word and gap",
    "compare": "measure several models on one test set, with significance tests",
    "promote": "make a registered model the champion, unless it is worse",
    "report": "make an HTML page from scored segments",
    "quote": "price the post-editing of scored segments",
    "dataset": "download public data",
    "ui": "open the MLflow interface",
    "demo": "train and score on a small synthetic corpus",
}


def build_parser(chosen: str | None = None) -> argparse.ArgumentParser:
    """List every command, but import only the chosen one, so that help is instant."""
    parser = argparse.ArgumentParser(
        prog="qe-spark", description="Word-level quality estimation for machine translation."
    )
    parser.add_argument("--version", action="version", version=f"qe-spark {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    args = build_parser(words[0] if words else None).parse_args(words)
    # Importing torch and MLflow makes very many lasting objects. Looking among them for garbage,
    # on the way in and again on the way out, would take a quarter of a small job's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        args.run(args)
    except (QeError, OSError) as error:
        print(f"qe-spark: error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("qe-spark: interrupted", file=sys.stderr)
        return 130
    return 0
