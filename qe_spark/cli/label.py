"""`qe-spark label`"""

from argparse import ArgumentParser, Namespace

from qe_spark.cli.options import add_job_options, add_output_options, add_scheme_option, job_options
from qe_spark.cli.reading import add_read_options, read_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="segments with post-edits")
    add_output_options(parser)
    add_scheme_option(parser, "ter")
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.label import label

    scheme = args.scheme or "ter"
    done = label(args.input, args.output, scheme, read_options(args), job_options(args), args.overwrite)
    shares = ", ".join(
        f"{share:.1%} of {level.replace('_', ' ')}" for level, share in done.bad_shares.items()
    )
    print(f"Wrote {done.rows:,} segments to {args.output}, labelled by the {scheme} scheme.")
    print(f"  BAD        {shares}\n  mean HTER  {done.mean_hter:.3f}")
