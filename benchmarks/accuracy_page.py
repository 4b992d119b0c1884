"""Write docs/results.md from the figures that accuracy.py keeps."""

from typing import Any

import numpy as np
from pages import ROOT, read_results, table

# Title, metric, targets for words and gaps, and published figures to compare with.
SETS = {
    "wmt16": ("WMT16 en-de test, gaps by `lcs`", "f1_mult", 0.475, 0.41,
              "Esplà-Gomis et al. 0.455 / 0.385; the task's winner 0.496"),
    "wmt18": ("WMT18 en-de SMT dev", "f1_mult", 0.5, 0.355, "OpenKiwi's NuQE 0.500 / 0.355"),
    "ro-en": ("MLQE-PE ro-en test20", "mcc", 0.57, 0.19, ""),
    "et-en": ("MLQE-PE et-en test20", "mcc", 0.41, 0.15, ""),
    "en-de": ("MLQE-PE en-de test20", "mcc", 0.31, 0.14, ""),
    "en-zh": ("MLQE-PE en-zh test20", "mcc", None, None, ""),
}  # fmt: skip
NAMES = {"mcc": "MCC", "f1_mult": "F1-mult"}
CRITERIA = {
    "untranslated": "HTER of 0.5 or more",
    "unrelated": "HTER of 0.5 or more",
    "truncated": "the last gap is BAD",
    "looping": "HTER of 0.3 or more, and half as many BAD words as were added",
    "changed number": "the number is BAD",
    "lost placeholder": "the source's placeholder is BAD",
}
PAGE = """# Results of the default model

`python benchmarks/accuracy.py` measures every figure here and writes this page. All sets use the default
settings and nothing but their own training split. Thresholds are tuned on dev for the set's metric. WMT18 has
no public test labels, so it is tuned on segments held out of train and measured on dev. The data is credited
in the [README](../README.md#data).

## Accuracy

The mean of three seeds, with half their range.
The sampling error of a test set is larger: `evaluate` gives it.

{accuracy}

{others}

Calibration error is the expected one over ten bins, on words.

## Raw text

Word MCC on dev, as published and after detokenising with sacremoses. On raw text each published token takes
the tag of the word that holds its first character.

{raw}

## Gross failures

Test segments with an HTER of at most 0.1 are corrupted in each way. A cell has the share that is caught, then
the share of false alarms on the same segments without the failure. Training makes its failures with the same
code, from training segments, so real failures of other shapes may be caught less often.

{failures}

A segment that is only a name or a code, copied to the MT, gets an HTER of 0.5 or more this often: {names}.

## What each group of features adds

Words / gaps on dev, one seed, when the network does not read a group. Seeds alone differ by about 0.005.

{ablation}

With a table from a general corpus added by `--table`, on dev (word MCC): {tables}.

## How much data is needed

Word MCC / gap MCC / HTER Pearson on test20, one seed, training on the first so many segments
with the whole dev set.

{sizes}
"""


def mean(seeds: list[dict[str, Any]], level: str, metric: str) -> float:
    return float(np.mean([seed[level][metric] for seed in seeds]))


def against(seeds: list[dict[str, Any]], level: str, metric: str, target: float | None) -> tuple[str, str]:
    value, spread = mean(seeds, level, metric), np.ptp([seed[level][metric] for seed in seeds]) / 2
    return (
        f"{value:.3f} ± {spread:.3f}",
        f"{target:.3f}, {'met' if value >= target else 'missed'}" if target else "",
    )


def write_page() -> None:
    results = read_results("accuracy")
    sets = {name: results[name] for name in SETS if name in results}
    accuracy, others = [], []
    for name, figures in sets.items():
        (title, metric, words, gaps, published), seeds = SETS[name], figures["seeds"]
        accuracy.append(
            [
                title,
                NAMES[metric],
                *against(seeds, "words", metric, words),
                *against(seeds, "gaps", metric, gaps),
                published,
            ]
        )
        wanted = (
            ("words", "mcc"),
            ("source_words", "mcc"),
            ("hter", "pearson"),
            ("hter", "mae"),
            ("words", "calibration_error"),
        )
        others.append([title, *(f"{mean(seeds, *key):.3f}" for key in wanted)])

    def pair(name: str, figures: dict[str, Any]) -> str:
        return " / ".join(f"{figures[level][SETS[name][1]]:.3f}" for level in ("words", "gaps"))

    def triple(seeds: list[dict[str, Any]]) -> str:
        return " / ".join(
            f"{mean(seeds, *key):.3f}" for key in (("words", "mcc"), ("gaps", "mcc"), ("hter", "pearson"))
        )

    ablation = {
        name: {"nothing": sets[name]["dev"]} | groups for name, groups in results.get("ablation", {}).items()
    }
    sizes = {
        name: {int(rows): [one] for rows, one in by_size.items()} | {7_000: sets[name]["seeds"][:1]}
        for name, by_size in results.get("sizes", {}).items()
    }
    failures = {name: figures["failures"] for name, figures in sets.items()}
    page = PAGE.format(
        accuracy=table(["set", "metric", "words", "target", "gaps", "target", "published"], accuracy),
        others=table(
            ["set", "word MCC", "source MCC", "HTER Pearson", "HTER MAE", "calibration error"], others
        ),
        raw=table(
            ["text", *sets],
            (
                [text, *(f"{one['detokenised'][text]:.3f}" for one in sets.values())]
                for text in ("tokenised", "raw")
            ),
        ),
        failures=table(
            ["failure", "caught when", *sets],
            (
                [
                    kind,
                    rule,
                    *(
                        f"{one[kind]['caught']:.0%}, {one[kind]['false_alarms']:.0%}"
                        for one in failures.values()
                    ),
                ]
                for kind, rule in CRITERIA.items()
            ),
        ),
        names=", ".join(f"{name} {one['name or code']['caught']:.0%}" for name, one in failures.items()),
        ablation=table(
            ["left out", *(f"{name}, {NAMES[SETS[name][1]]}" for name in ablation)],
            (
                [group, *(pair(name, one[group]) for name, one in ablation.items())]
                for group in next(iter(ablation.values()), ())
            ),
        ),
        tables="; ".join(
            f"{name} from {sets[name]['dev']['words']['mcc']:.3f} to {one['words']['mcc']:.3f}"
            for name, one in results.get("tables", {}).items()
        ),
        sizes=table(
            ["segments", *sizes],
            (
                [f"{rows:,}", *(triple(one[rows]) for one in sizes.values())]
                for rows in next(iter(sizes.values()), ())
            ),
        ),
    )
    (ROOT / "docs/results.md").write_text(page)
