"""Write docs/papers.md from the figures that papers.py measured, beside those that the papers print."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pages import table

Figures = dict[str, Any]

TITLES = {
    "null": "null hypothesis",
    "baseline": "`independent`, `baseline`",
    "sbi": "`independent`, `sbi`",
    "independent": "`independent`, `sbi+baseline`",
    **{name: f"`{name}`" for name in ("cascade", "cascade-joint", "single")},
    **{f"{name}, kneedle": f"`{name}`, at the knee" for name in ("bow", "doc2vec")},
    **{f"{name}, f1-mult": f"`{name}`, `--threshold f1-mult`" for name in ("bow", "doc2vec")},
}
_COLUMNS = [("wmt16", "words"), ("wmt16", "gaps"), ("wmt15", "words"), ("wmt15", "gaps")]
# F1-BAD and F1-mult, from Tables 3 to 6 of Esplà-Gomis et al.
_TABLES = {
    "null": [(50.1, 25.0), (33.1, 19.9), (23.9, 14.8), (22.0, 13.9)],
    "baseline": [(43.9, 36.8), None, (36.2, 21.8), None],
    "sbi": [(42.1, 31.5), None, (42.3, 33.2), None],
    "independent": [(48.3, 42.3), (36.8, 29.0), (43.4, 35.6), (32.1, 25.0)],
    "cascade": [(50.0, 43.4), (39.7, 34.2), (43.7, 35.2), (36.6, 29.5)],
    "cascade-joint": [(50.6, 43.8), (40.2, 34.3), (44.1, 35.1), (36.6, 29.5)],
    "single": [(52.4, 45.5), (44.3, 38.5), (45.0, 35.3), (37.9, 31.9)],
}
PRINTED = {
    column: {system: pair for system, row in _TABLES.items() if (pair := row[place])}
    for place, column in enumerate(_COLUMNS)
}
PRINTED["basu", "words"] = {
    f"{name}, {metric}": pair
    for name, pair in {"bow": (27.8, 20.4), "doc2vec": (28.9, 21.8)}.items()
    for metric in ("kneedle", "f1-mult")
}
# Table 8, for English-German and English-Spanish.
PRINTED_SIZES = {
    "sbi": (4_468, 4_468),
    "independent": (31_693, 39_789),
    "cascade": (31_935, 40_031),
    "cascade-joint": (31_935, 40_031),
    "single": (441_931, 492_201),
}
# Table 9: seconds an epoch and minutes in all, on 16 cores.
PRINTED_TIMES = {
    "independent": (9, 6.5),
    "cascade": (18, 11.5),
    "cascade-joint": (45, 17.0),
    "single": (64, 34.5),
}
METRIC_TITLES = {"f1-mult": "F1-mult", "f1-bad": "F1-BAD"}
RECIPES = {
    "quick": "the `quick` recipe (one start, at most 16 epochs, averaged weights, and 128 units over "
    "the window of `single`), where the paper took the best of 10 wider networks",
    "paper": "the paper's recipe",
}


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def p_value(section: Figures, level: str, first: str, second: str) -> float:
    tests = section["p"][level]
    return tests.get(f"{first}|{second}") or tests[f"{second}|{first}"]


def shown(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def scores(section: Figures, name: str, level: str) -> str:
    keys = "precision", "recall", "f1-ok", "f1-bad"
    ours = {system: section["systems"][system][level] for system in PRINTED[name, level]}
    return table(
        [level, "precision", "recall", "F1-OK", "F1-BAD", "paper", "F1-mult", "paper"],
        (
            [TITLES[system], *(percent(ours[system][key]) for key in keys),
             f1_bad, percent(ours[system]["f1-mult"]), f1_mult]
            for system, (f1_bad, f1_mult) in PRINTED[name, level].items()
        ),
    )  # fmt: skip


def order(section: Figures) -> list[str]:
    """The paper finds that a cascade beats the independent networks, and `single` a cascade."""
    steps = [
        ("independent", "cascade"),
        ("independent", "cascade-joint"),
        ("cascade", "single"),
        ("cascade-joint", "single"),
    ]
    metric, rows, verdicts = section["metric"], [[f"`{high}` over `{low}`"] for low, high in steps], []
    for level in ("words", "gaps"):
        gains = [
            section["systems"][high][level][metric] - section["systems"][low][level][metric]
            for low, high in steps
        ]
        tests = [p_value(section, level, *step) for step in steps]
        for row, gain, p in zip(rows, gains, tests, strict=True):
            row += [f"{100 * gain:+.1f}", shown(p)]
        sure = sum(gain > 0 and p <= 0.05 for gain, p in zip(gains, tests, strict=True))
        holds = "holds" if min(gains) > 0 else "does not hold throughout"
        verdicts.append(
            f"For {level} the paper's order {holds}: {sure} of the 4 steps are gains with p ≤ 0.05."
        )
    return [table([f"gain in {METRIC_TITLES[metric]}", "words", "p", "gaps", "p"], rows), " ".join(verdicts)]


def networks(results: Figures, name: str) -> list[str]:
    section = results[name]
    return [
        f"Trained with {RECIPES[section['recipe']]}. "
        f"Thresholds are tuned for {METRIC_TITLES[section['metric']]}.",
        scores(section, name, "words"),
        scores(section, name, "gaps"),
        *order(section),
    ]


def wmt16(results: Figures) -> list[str]:
    return [
        "## Tables 3 to 6: WMT16 English-German, test set",
        "The paper had Google Translate, Lucy and Reverso Context, and the organisers' baseline features. "
        "We have a cross-fitted table of the 12,000 training post-edits, a table of 29,740 news segments, "
        "FreeDict, n-grams of the training data, and HanTa's parts of speech. Our baseline has more than "
        "the paper's: the counts of its n-grams, the strength of each word's alignment, and spelling "
        "classes. The `sbi+baseline` systems also read the `bow` similarity. Settings were chosen on dev.",
        *networks(results, "wmt16"),
    ]


def wmt15(results: Figures) -> list[str]:
    return [
        "## Tables 3 to 6: WMT15 English-Spanish, dev set",
        "The paper reports on the test set, which is not available. We report on dev, whose tags we derive "
        "from its post-edits, and stop and tune on a tenth of the training set. The paper had Apertium, "
        "Google Translate and Reverso Context. We have Apertium in both directions, for phrases of up to "
        "three words, and the table of the post-edits. Spelling classes stand in for parts of speech.",
        *networks(results, "wmt15"),
    ]


def sizes(results: Figures) -> list[str]:
    def cells(name: str, system: str) -> list[str]:
        ours = results[name]["systems"][system]
        printed = PRINTED_SIZES[system][name == "wmt15"]
        return [
            f"{ours['words_features']} + {ours['gaps_features']}",
            f"{ours['parameters']:,}",
            f"{printed:,}",
        ]

    names = [name for name in ("wmt16", "wmt15") if name in results]
    header = [title for name in names for title in (f"{name.upper()} features", "parameters", "paper")]
    return [
        "## Table 8: sizes",
        "Features are those of a word and of a gap, with the padding flag. The paper has 172 or 194, and "
        "41. Given those, our independent networks have exactly its sizes.",
        table(
            ["", *header],
            ([TITLES[s], *(c for name in names for c in cells(name, s))] for s in PRINTED_SIZES),
        ),
    ]


def side(results: Figures) -> list[str]:
    section = results["side"]

    def against(reference: str, names: Sequence[str]) -> str:
        def cells(name: str, level: str) -> list[str]:
            p = "" if name == reference else shown(p_value(section, level, name, reference))
            return [percent(section["systems"][name][level]["f1-mult"]), p]

        header = ["F1-mult", "words", f"p against {reference}", "gaps", f"p against {reference}"]
        return table(header, ([name, *cells(name, "words"), *cells(name, "gaps")] for name in names))

    return [
        "## Side results: WMT16 test set",
        "The paper finds no gain from a context beyond C=1, and a loss from a context of words or of gaps "
        "alone. These are `single` networks with 64 units over the window, on the `sbi` features, after 6 "
        "epochs.",
        against("C=1", ["C=0", "C=1", "C=2", "C=3", "words alone", "gaps alone"]),
        "It finds no significant gain from L=4 to L=5. These are `independent` networks on the `sbi` "
        "features of phrases up to L. At L=1 a gap has none.",
        against("L=5", [name for name in section["systems"] if name.startswith("L=")]),
    ]


def insertions(results: Figures) -> list[str]:
    rows = [
        [
            f"{name.upper()}, {TITLES[system]}",
            *(
                percent(results[name]["systems"][system]["recall"][kind])
                for kind in ("independent", "replacing")
            ),
        ]
        for name in ("wmt16", "wmt15")
        if name in results
        for system in ("independent", "single")
    ]
    return [
        "## Recall by kind of insertion",
        "The paper finds about the same recall for an insertion on its own and for one that replaces a word.",
        table(["", "on its own", "replacing"], rows),
    ]


def times(results: Figures) -> list[str]:
    section, trained = results["times"], results["wmt15"]["systems"]
    single = trained["single"]
    rows = (
        [TITLES[name], f"{section[name]['parameters']:,}", f"{section[name]['seconds']:.1f}",
         f"{section[name]['cpu_seconds']:.1f}", epoch, f"{trained[name]['cpu_seconds'] / 60:.1f}", total]
        for name, (epoch, total) in PRINTED_TIMES.items()
    )  # fmt: skip
    return [
        "## Table 9: training times on WMT15",
        f"Ours are for {section['machine']}, of which torch used {section['threads']}, at a load average of "
        f"{section['load']:.1f}. The paper's are for 16 cores. An epoch is one pass of every stage over "
        "nine tenths of the training set, at the paper's widths, and its CPU time includes the pass over "
        "the rest. The total is for the networks in the tables above.",
        table(
            ["", "parameters", "s an epoch", "CPU s", "paper, s", "CPU minutes in all", "paper, minutes"],
            rows,
        ),
        f"The `single` network of the tables above, with {single['parameters']:,} parameters, took "
        f"{single['cpu_seconds'] / single['epochs']:.1f} s of CPU time an epoch.",
    ]


def basu(results: Figures) -> list[str]:
    p = p_value(results["basu"], "words", "bow, kneedle", "doc2vec, kneedle")
    return [
        "## Basu et al., Table 5: WMT18 English-German, dev set",
        "The paper tunes on dev and reports on the test set, whose labels are not available. We tune on "
        "about 2,000 training segments and report on dev, at Kneedle's threshold and at the one with the "
        "best F1-mult. Our stop words are stopwordsiso's, and punctuation. At the knee, the difference "
        f"between the two models has a p-value of {shown(p)}.",
        scores(results["basu"], "basu", "words"),
    ]


def write_page(results: Figures, page: Path) -> None:
    blocks = [
        "# The papers' tables, reproduced",
        "Written by `python benchmarks/papers.py`. [paper-methods.md](paper-methods.md) describes the "
        "systems. Figures are percentages, and precision and recall are those of BAD. P-values are "
        "two-sided, by approximate randomisation over segments. Each system was trained from one seed "
        "unless its recipe says otherwise.",
        "Gaps follow `--scheme lcs`, which finds about a third fewer insertions than the paper counts, so "
        "their figures compare only roughly. Our null hypothesis says BAD as often as the truth does, as "
        "the paper's text has it. Its tables show one that says BAD half the time.",
    ]
    parts = [
        (wmt16, "wmt16"), (wmt15, "wmt15"), (sizes, "wmt16"), (side, "side"), (insertions, "wmt16"),
        (times, "times wmt15"), (basu, "basu"),
    ]  # fmt: skip
    for write, needs in parts:
        if set(needs.split()) <= set(results):
            blocks += write(results)
    if missing := [name for name in ("wmt16", "wmt15", "side", "times", "basu") if name not in results]:
        blocks.append(f"Not measured: `python benchmarks/papers.py {' '.join(missing)}` adds the rest.")
    blocks.append("The post-edits are the work of the translators whom the organisers of WMT engaged.")
    wrapped = (b if b[0] in "|#" else textwrap.fill(b, 110, break_on_hyphens=False) for b in blocks)
    page.write_text("\n\n".join(wrapped) + "\n")
