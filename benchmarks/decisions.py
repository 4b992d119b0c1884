"""Check the triage risk and the quote on MLQE-PE test20, and write docs/decisions.md.

python benchmarks/decisions.py [--models DIR] [--pairs ro-en et-en] [--data ../shared/data/mlqe-pe]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pages import DATA, ROOT, read_results, save_results, table

import qe_spark
from qe_spark.config import Choices
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.pipelines.job import JobOptions
from qe_spark.pipelines.quote import quote
from qe_spark.pipelines.scored import Request
from qe_spark.pipelines.train import Training, train
from qe_spark.reports.rates import RateCard
from qe_spark.reports.triage import ACCEPT, COLUMN, RETRANSLATE, Triage
from qe_spark.runner import LocalRunner

PAIRS = ("ro-en", "et-en", "en-de", "en-zh")
RISKS = (0.1, 0.2, 0.3, 0.4, 0.5)
TARGET_PAIRS, TARGET_ERROR = ("ro-en", "et-en"), 0.1


def measure(data: Path, model: Path, work: str) -> dict[str, Any]:
    options = JobOptions(master="none", tracking_uri=f"sqlite:///{work}/mlflow.db")
    if not model.exists():
        languages = dict(zip(("source_lang", "target_lang"), data.name.split("-"), strict=True))
        train(Training(str(data / "train"), str(data / "dev"), str(model)), Choices(None, languages), options)
    estimator, location = qe_spark.load(str(model)), str(data / "test20")
    test = open_corpus(location, LocalRunner(), work, ReadOptions(), "train").read()
    scored = estimator.score_table(test, tokenized=True)
    true_hter = test["hter"].to_numpy()
    edited = (true_hter > 0) | any_bad(test["word_tags"]) | any_bad(test["gap_tags"])

    risks = []
    for risk in RISKS:
        triage = Triage.at_risk(estimator.held_out(), risk)
        decisions = triage.mark(scored)[COLUMN].to_numpy()
        accepted = decisions == ACCEPT
        risks.append({"risk": risk, "accepted": int(accepted.sum()), "edited": int(edited[accepted].sum())})
    again = decisions == RETRANSLATE
    return {
        "segments": len(test),
        "edited": int(edited.sum()),
        "held_out": triage.held_out,
        "held_out_edited": float(estimator.held_out()["edited"].to_numpy().mean()),
        "risks": risks,
        "retranslate": int(again.sum()),
        "retranslate_hter": float(true_hter[again].mean()) if again.any() else None,
        "other_hter": float(true_hter[~again].mean()),
        "back_test": quote(Request(location, str(model)), RateCard(), options)["back_test"],
    }


def any_bad(tags: pa.ChunkedArray) -> np.ndarray:
    return np.array(list(map(any, tags.to_pylist())))


def triage_section(results: dict[str, Any]) -> str:
    def cell(point: dict[str, Any]) -> str:
        if not point["accepted"]:
            return "none"
        share = point["edited"] / point["accepted"]
        text = f"{point['edited']} of {point['accepted']} ({share:.1%})"
        return f"**{text}**" if share > point["risk"] else text

    risks = [
        [
            pair,
            f"{one['held_out_edited']:.1%} of {one['held_out']:,}",
            f"{one['edited'] / one['segments']:.1%}",
        ]
        + [cell(point) for point in one["risks"]]
        for pair, one in results.items()
    ]
    tried = [point for one in results.values() for point in one["risks"] if point["accepted"]]
    held = sum(point["edited"] <= point["risk"] * point["accepted"] for point in tried)
    again = [
        [pair, f"{one['retranslate']:,}", f"{one['retranslate_hter']:.2f}", f"{one['other_hter']:.2f}"]
        for pair, one in results.items()
        if one["retranslate"]
    ]
    return f"""## Triage

Each cell gives how many of the accepted test segments needed an edit, however small. "None" means that no
segment was accepted. The share is within the risk in {held} of the {len(tried)} cells that accept any; a cell
over its risk is bold. The bound is on the long-run share in text like the held-out segments. It can fail
where the test set was edited more often than they were, which the first two columns show.

{table(["pair", "edited, of held-out", "edited, of test20", *(f"risk {risk:.0%}" for risk in RISKS)], risks)}

The segments marked `retranslate`:

{table(["pair", "segments", "their true HTER", "that of the others"], again)}"""


def quote_section(results: dict[str, Any]) -> str:
    def rows(name: str) -> list[list[str]]:
        return [
            [
                pair,
                f"{one['value']:,.0f}",
                f"{one['low']:,.0f} to {one['high']:,.0f}",
                f"{one['actual']:,.0f}",
            ]
            + [f"{one['error']:+.1%}", "yes" if one["in_range"] else "**no**"]
            for pair, one in ((pair, result["back_test"][name]) for pair, result in results.items())
        ]

    header = ["pair", "quoted", "95% range", "actual", "error", "in range"]
    verdicts = ", ".join(
        f"{pair} {'meets' if abs(result['back_test']['edits']['error']) <= TARGET_ERROR else 'misses'} it"
        for pair, result in results.items()
        if pair in TARGET_PAIRS
    )
    return f"""## Quote

Total edits. The target for {" and ".join(TARGET_PAIRS)} is an error within {TARGET_ERROR:.0%}: {verdicts}.

{table(header, rows("edits"))}

Weighted words under the default rate card, of which the price is a multiple. Segments that turn out to
need no edit are seldom quoted at 100%, so this figure tends to be high:

{table(header, rows("weighted_words"))}"""


def page(results: dict[str, Any]) -> str:
    return f"""# Decisions on public data

How the [triage and the quote](reports.md) hold on the 1,000 test20 segments of each pair of
[MLQE-PE](https://github.com/sheffieldnlp/mlqe-pe) (Fomicheva et al., 2020; CC0), whose post-edits are the
work of its publishers' translators. Each model is the default one, trained on train and tuned on half of dev.
Its risk and its error range come from the other half. The formula for doubt and the size of the first test
were chosen on the whole of ro-en dev.

`python benchmarks/decisions.py` writes this page.

{triage_section(results)}

{quote_section(results)}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA / "mlqe-pe")
    parser.add_argument("--models", type=Path, help="a model for each pair; those missing are trained here")
    parser.add_argument(
        "--pairs", nargs="*", choices=PAIRS, default=PAIRS, help="the others keep their figures"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for pair in args.pairs:
            model = (args.models or Path(work)) / pair
            save_results("decisions", **{pair: measure(args.data / pair, model, work)})
    saved = read_results("decisions")
    results = {pair: saved[pair] for pair in PAIRS if pair in saved}
    (ROOT / "docs/decisions.md").write_text(page(results), "utf-8")


if __name__ == "__main__":
    main()
