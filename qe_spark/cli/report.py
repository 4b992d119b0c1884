"""`qe-spark report`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from qe_spark.cli.options import add_job_options, add_model_option, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options
from qe_spark.cli.score import add_scoring_options, scoring_options

if TYPE_CHECKING:
    from qe_spark.pipelines.scored import Request

_MOST_SEGMENTS = 5_000


def add_arguments(parser: ArgumentParser) -> None:
    add_output_options(parser, "the page, such as report.html")
    parser.add_argument(
        "--by",
        action="append",
        metavar="COLUMN",
        help="give totals by this column; may be repeated (default: file, engine and client, where present)",
    )
    parser.add_argument(
        "--segments",
        type=_segments,
        default=500,
        metavar="N",
        help=f"how many of the worst segments to show, up to {_MOST_SEGMENTS:,} (default: 500)",
    )
    add_scored_input(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.report import report

    summary = report(
        scored_input(args),
        args.output,
        job_options(args),
        by=args.by,
        most=args.segments,
        overwrite=args.overwrite,
    )
    segments, shown = summary.total["segments"], len(summary.worst)
    print(f"Wrote {args.output}: the totals of {segments:,} segments, and the worst {shown:,}.")


def add_scored_input(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="the output of `score` or, with --model, any segments")
    add_model_option(parser, required=False)
    add_scoring_options(parser)
    add_read_options(parser)
    add_job_options(parser)


def scored_input(args: Namespace) -> "Request":
    from qe_spark.pipelines.scored import Request

    return Request(args.input, args.model, read_options(args), scoring_options(args))


def _segments(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_SEGMENTS:
        raise ArgumentTypeError(f"give a number from 1 to {_MOST_SEGMENTS}")
    return int(text)
