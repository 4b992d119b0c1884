"""`qe-spark compare`"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from qe_spark.cli.evaluate import HTER_TITLES, LEVEL_TITLES, TAG_TITLES, add_test_options, aligned
from qe_spark.cli.options import MODEL_HELP, job_options
from qe_spark.cli.reading import read_options
from qe_spark.cli.score import scoring_options
from qe_spark.evaluation.names import TAG_METRICS

if TYPE_CHECKING:
    from qe_spark.pipelines.compare import Comparison


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", required=True, action="append", help=f"{MODEL_HELP}; repeat it for each model"
    )
    add_metric_option(parser, "the first model")
    add_test_options(parser, scheme="the first model's")


def add_metric_option(parser: ArgumentParser, whose: str) -> None:
    parser.add_argument(
        "--metric",
        choices=TAG_METRICS,
        help=f"what ranks the models (default: what {whose} was tuned for)",
    )


def run(args: Namespace) -> None:
    from qe_spark.pipelines.compare import compare

    settings = (read_options(args), scoring_options(args), job_options(args))
    comparison = compare(args.input, args.model, *settings, args.scheme, args.metric)
    print(json.dumps(asdict(comparison), indent=2) if args.json else describe(comparison))


def describe(comparison: "Comparison") -> str:
    rows: list[list[str]] = []
    for level, standing in comparison.levels.items():
        titles = {n: t for n, t in (TAG_TITLES | HTER_TITLES).items() if n in standing.scores[standing.best]}
        rows += [
            [],
            [LEVEL_TITLES[level], *titles.values(), f"p ({titles[standing.metric]} against the best)"],
        ]
        for system in sorted(standing.scores, key=standing.score, reverse=True):
            p_value = "best" if system == standing.best else f"{standing.p_values[system][standing.best]:.4f}"
            rows.append(
                [f"  {system}", *(f"{standing.scores[system][name]:.3f}" for name in titles), p_value]
            )
        rows += [
            [f"  {model}", "not predicted"] for model in comparison.trained_on if model not in standing.scores
        ]
    lines = [f"On {comparison.segments:,} segments", *aligned([*rows, []])]
    seen = comparison.trained_on.items()
    lines += [
        f"{model} was trained or tuned on {count:,} of the input's segments."
        for model, count in seen
        if count
    ]
    lines += [f"Left out: {count:,} ({reason})" for reason, count in comparison.left_out.items()]
    return "\n".join([*lines, comparison.signature])
