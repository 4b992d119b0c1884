"""`qe-spark table`."""

from argparse import ArgumentParser, Namespace

from qe_spark.cli.options import add_job_options, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input",
        metavar="INPUT",
        help="a parallel corpus, a Moses phrase table, a glossary or a FreeDict dictionary",
    )
    parser.add_argument(
        "--kind", choices=("corpus", "moses", "dictionary"), help="what INPUT is (default: tell from it)"
    )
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
    from qe_spark.tables.importing import KIND_NAMES, Import, find_kind

    reading = read_options(args)
    kind = args.kind or find_kind(args.input, reading)
    source = Import(args.input, reading, kind, args.phrase_length, args.translations)
    info = table(source, args.output, job_options(args), overwrite=args.overwrite)
    print(
        f"Wrote {info.pairs:,} {info.source_lang}-{info.target_lang} phrase pairs from {KIND_NAMES[kind]} "
        f"to {args.output}."
    )
