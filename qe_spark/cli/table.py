from argparse import ArgumentParser, Namespace

from qe_spark.cli.options import add_job_options, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="sources with their translations")
    add_output_options(parser, "the table's folder")
    parser.add_argument(
        "--phrase-length",
        type=int,
        choices=range(1, 9),
        default=5,
        metavar="N",
        help="the most words in a phrase (default: 5)",
    )
    parser.add_argument(
        "--translations",
        type=int,
        choices=range(1, 1001),
        default=20,
        metavar="N",
        help="how many translations of each phrase to keep (default: 20)",
    )
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.table import table

    info = table(
        args.input,
        args.output,
        read_options(args),
        job_options(args),
        overwrite=args.overwrite,
        longest=args.phrase_length,
        translations=args.translations,
    )
    print(f"Wrote {info.pairs:,} {info.source_lang}-{info.target_lang} phrase pairs to {args.output}.")
