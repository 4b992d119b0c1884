"""Write the segments of any input in another format."""

from argparse import ArgumentParser, Namespace

from qe_spark.cli.options import add_job_options, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a file, folder, glob, URI or WMT prefix")
    add_output_options(parser)
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.convert import convert
    from qe_spark.progress import note

    done = convert(args.input, args.output, read_options(args), job_options(args), args.overwrite)
    note(f"Wrote {done.rows:,} segments to {args.output}")
    for reason, rows in done.problems.items():
        note(f"  {rows:,} with the status: {reason}")
    for reason, rows in done.left_out.items():
        note(f"  {rows:,} left out: {reason}")
