"""`qe-spark quote`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from qe_spark.cli.options import job_options
from qe_spark.cli.report import add_scored_input, scored_input
from qe_spark.cli.score import list_counts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rates", metavar="FILE", help="your rate card, in YAML or JSON")
    parser.add_argument(
        "--word-rate",
        type=float,
        metavar="PRICE",
        help="the price of a word with no match (default: the card's)",
    )
    parser.add_argument("--json", action="store_true", help="print the quote as JSON")
    add_scored_input(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.quote import quote
    from qe_spark.reports.rates import read_rate_card

    result = quote(scored_input(args), read_rate_card(args.rates, args.word_rate), job_options(args))
    print(json.dumps(result, indent=2) if args.json else describe(result))


def describe(quote: Mapping[str, Any]) -> str:
    row = "{:<15}{:>11}{:>13}{:>8}{:>14}".format
    lines = [row("Match", "Segments", "Words", "Weight", "Weighted")]
    for band in quote["bands"]:
        counts = f"{band['segments']:,}", f"{band['words']:,}"
        lines.append(
            row(band["band"], *counts, f"{100 * band['weight']:g}%", f"{band['weighted_words']:,.2f}")
        )
    weighted = quote["weighted_words"]
    lines += [
        row("Total", f"{quote['segments']:,}", f"{quote['words']:,}", "", f"{weighted['value']:,.2f}"),
        "",
    ]

    if quote["price"]:
        rate = f"{quote['word_rate']:g} {quote['currency']}".strip()
        lines.append(f"Price at {rate} a word: {_estimate(quote['price'], 2)}")
    lines += [f"Weighted words: {_estimate(weighted)}", f"Expected edits: {_estimate(quote['edits'])}"]
    if quote["no_range"]:
        lines.append(f"There is no error range: {quote['no_range']}.")
    if not quote["price"]:
        lines.append("For a price, give --word-rate or --rates.")
    if quote["left_out"]:
        lines.append(f"Left out: {list_counts(quote['left_out'])}")
    return "\n".join(lines + (_back_test(quote["back_test"]) if quote["back_test"] else []))


def _estimate(estimate: Mapping[str, Any], decimals: int = 0) -> str:
    value, low, high = (f"{estimate[name] or 0:,.{decimals}f}" for name in ("value", "low", "high"))
    return value if estimate["low"] is None else f"{value} (95% range {low} to {high})"


def _back_test(test: Mapping[str, Any]) -> list[str]:
    lines = ["", f"Back-test on {test['segments']:,} post-edited segments:"]
    for name in ("weighted_words", "edits"):
        figures = test[name]
        error = "" if figures["error"] is None else f", error {figures['error']:+.1%}"
        miss = ", outside the range" if figures["in_range"] is False else ""
        title = name.replace("_", " ")
        lines.append(f"  {title}: quoted {_estimate(figures)}, actual {figures['actual']:,.0f}{error}{miss}")
    if test["trained_on"]:
        lines.append(
            f"The model was trained or tuned on {test['trained_on']:,} of them, so this is no fair test."
        )
    return lines
