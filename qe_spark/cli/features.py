"""`qe-spark features`."""

from argparse import ArgumentParser, Namespace

from qe_spark.cli.options import add_job_options, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options
from qe_spark.cli.score import add_join_option, add_restart_option, list_counts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a file, folder, glob, URI or WMT prefix")
    parser.add_argument(
        "--table",
        action="append",
        required=True,
        metavar="PATH",
        help="made by `qe-spark table`; may be repeated",
    )
    add_output_options(parser, "where to write: NAME.parquet or NAME.jsonl")
    add_restart_option(parser)
    add_join_option(parser)
    parser.add_argument(
        "--phrase-length",
        type=int,
        choices=range(1, 9),
        default=5,
        metavar="L",
        help="the longest n-gram (default: 5)",
    )
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.features import features
    from qe_spark.pipelines.resuming import counts_of

    summary = features(
        args.input,
        args.table,
        args.output,
        read_options(args),
        job_options(args),
        join=args.join,
        phrase_length=args.phrase_length,
        overwrite=args.overwrite,
        restart=args.restart,
    )
    print(f"Wrote {summary.columns} features of {summary.tally['rows']:,} segments to {args.output}.")
    print(f"  join    {summary.join}\n  status  {list_counts(counts_of(summary.tally, 'status'))}")
