"""`qe-spark evaluate`"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from qe_spark.cli.options import add_job_options, add_model_option, add_scheme_option, job_options
from qe_spark.cli.reading import add_read_options, read_options
from qe_spark.cli.score import add_scoring_options, scoring_options

TAG_TITLES = {"mcc": "MCC", "f1_mult": "F1-mult", "f1_bad": "F1-BAD", "f1_ok": "F1-OK"}
HTER_TITLES = {"pearson": "Pearson", "spearman": "Spearman", "mae": "MAE", "rmse": "RMSE"}
LEVEL_TITLES = {"words": "words", "gaps": "gaps", "source_words": "source words", "hter": "HTER"}


def add_arguments(parser: ArgumentParser) -> None:
    add_model_option(parser)
    add_test_options(parser, scheme="the model's")


def add_test_options(parser: ArgumentParser, scheme: str) -> None:
    """For every command that measures models."""
    parser.add_argument("input", metavar="INPUT", help="segments with post-edits or tags")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_scheme_option(parser, scheme)
    add_scoring_options(parser)
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.evaluate import evaluate

    settings = (read_options(args), scoring_options(args), job_options(args))
    results = evaluate(args.input, args.model, *settings, args.scheme)
    print(json.dumps(results, indent=2) if args.json else describe(results))


def describe(results: Mapping[str, Any]) -> str:
    def cells(figures: Mapping[str, Any], names: Mapping[str, str]) -> list[str]:
        return ["{:.3f} [{:.3f}, {:.3f}]".format(figures[n], *figures["intervals"][n]) for n in names]

    segments, seen = results["segments"], results["trained_on"]
    lines = [f"{results['model']} on {segments:,} segments, with 95% intervals", ""]
    tags = [["", *TAG_TITLES.values(), "calibration"]]
    for level in ("words", "gaps", "source_words"):
        if figures := results[level]:
            tags.append(
                [LEVEL_TITLES[level], *cells(figures, TAG_TITLES), f"{figures['calibration_error']:.3f}"]
            )
    effort = (
        [[], ["", *HTER_TITLES.values()], ["HTER", *cells(results["hter"], HTER_TITLES)]]
        if results["hter"]
        else []
    )
    lines += [*aligned(tags + effort), ""]
    lines += [f"{LEVEL_TITLES[level]}: {reason}" for level, reason in results["unmeasured"].items()]
    warning = ", so the figures flatter it" if seen else ""
    lines.append(f"The model was trained or tuned on {seen:,} of these segments{warning}.")
    return "\n".join([*lines, results["signature"]])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Cells in columns. Unlike a table fitted to the terminal, these never lose a digit."""
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(max(map(len, rows)))]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
