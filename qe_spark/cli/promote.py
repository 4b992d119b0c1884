"""`qe-spark promote`"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from qe_spark.cli.compare import add_metric_option, describe
from qe_spark.cli.evaluate import add_test_options
from qe_spark.cli.options import job_options
from qe_spark.cli.reading import read_options
from qe_spark.cli.score import scoring_options
from qe_spark.errors import ModelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", required=True, help="the candidate: models:/NAME/VERSION or models:/NAME/latest"
    )
    add_metric_option(parser, "the champion")
    add_test_options(parser, scheme="the champion's")


def run(args: Namespace) -> None:
    from qe_spark.pipelines.promote import promote

    settings = (read_options(args), scoring_options(args), job_options(args))
    outcome = promote(args.input, args.model, *settings, args.scheme, args.metric)
    print(json.dumps(asdict(outcome), indent=2) if args.json else describe(outcome.comparison))
    if outcome.objections:
        raise ModelError(f"{outcome.candidate} is not promoted: {'; '.join(outcome.objections)}")
    if not args.json:
        print(
            f"{outcome.candidate} is now the champion"
            + (f", after {outcome.former}." if outcome.former else ".")
        )
