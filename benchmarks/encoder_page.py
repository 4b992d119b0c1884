"""docs/encoder-results.md, and the plot of accuracy against throughput, from the stored figures."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from pages import ROOT, read_results, table

Figures = dict[str, Any]
PLOT = "images/accuracy-throughput.png"
SETS = {
    "ro-en": ("MLQE-PE ro-en test20", "mcc"),
    "en-de": ("MLQE-PE en-de test20", "mcc"),
    "wmt16": ("WMT16 test (gaps by `lcs`)", "f1_mult"),
    "wmt18": ("WMT18 en-de SMT dev", "f1_mult"),
}
TARGETS = {"ro-en": "0.62 / 0.26", "en-de": "0.37 / 0.20", "wmt16": "54.0 / 46.0", "wmt18": "57.3 / 43.7"}
METRICS = {"mcc": "MCC", "f1_mult": "F1-mult"}
COLUMNS = ("words", "gaps", "source words", "HTER (Pearson)")


def cells(figures: Figures, metric: str) -> list[str]:
    scores = [figures[level].get(metric) for level in ("words", "gaps", "source_words")]
    shown = ["" if s is None else f"{s:.3f}" if metric == "mcc" else f"{100 * s:.1f}" for s in scores]
    return [*shown, f"{figures['hter']['pearson']:.3f}"]


def closed(low: Figures, middle: Figures, high: Figures, metric: str) -> str:
    start, reached, goal = (figures["words"][metric] for figures in (low, middle, high))
    return f"{(reached - start) / (goal - start):.0%}"


def accuracy(results: Figures) -> Iterator[str]:
    measured = {name: about for name, about in SETS.items() if name in results}
    yield "## The frozen encoder"
    rows = (
        [f"{title}, {METRICS[metric]}", f"`{model}`", *cells(results[name][model], metric)]
        for name, (title, metric) in measured.items()
        for model in ("compact", "encoder")
    )
    yield table(["test set", "model", *COLUMNS], rows)
    targets = "; ".join(f"{TARGETS[name]} on {title}" for name, (title, _) in measured.items())
    yield f"The targets for words / gaps are {targets}."
    if missing := [title for name, (title, _) in SETS.items() if name not in results]:
        yield f"Not measured: {'; '.join(missing)}."
    yield "The accuracy of fine-tuning has not been measured, and nothing has run on a GPU."
    yield "## Two-stage scoring"
    yield "The last column is the part of the distance from `compact` to `encoder` that is closed, on words."
    rows = (
        [
            title,
            f"{float(share):.0%}",
            *cells(mixed, metric),
            closed(results[name]["compact"], mixed, results[name]["encoder"], metric),
        ]
        for name, (title, metric) in measured.items()
        for share, mixed in results[name]["two_stage"].items()
    )
    yield table(["test set", "share", *COLUMNS, "closed"], rows)


def distillation(results: Figures) -> Iterator[str]:
    yield "## Distillation"
    names = {"compact": "`compact`", "student": "`compact`, distilled", "teacher": "`encoder`, its teacher"}
    for name in ("ro-en", "wmt18"):
        title, metric = SETS[name]
        if not (found := results.get(f"distil-{name}")):
            yield f"Not measured: {title}."
            continue
        yield (
            f"{title}, {METRICS[metric]}. All three have labels for {found['labelled']:,} train segments, "
            f"and the other {found['unlabelled']:,} are unlabelled MT. On words, distillation closes "
            f"{closed(*(found[model] for model in names), metric)} of the distance."
        )
        yield table(
            ["model", *COLUMNS], ([label, *cells(found[model], metric)] for model, label in names.items())
        )


def cold_start(found: Figures) -> Iterator[str]:
    few = f"{found['post_edits']} post-edits"
    names = {
        "cold": "the corpus alone",
        "continued": f"the corpus, then {few} with `--from`",
        "alone": f"{few} alone",
    }
    yield "## Cold start"
    yield (
        "MCC on MLQE-PE ro-en test20, which is from Wikipedia. The corpus is 10,000 pairs of parliament "
        "proceedings. None of these models had the dev split, and the mix of mistakes was not tuned. "
        "They were trained with `--master none`. On Spark other mistakes are made, and a cold model can "
        "score clearly lower."
    )
    yield table(
        ["trained on", *COLUMNS], ([label, *cells(found[model], "mcc")] for model, label in names.items())
    )


def speed(results: Figures) -> Iterator[str]:
    machine = results["speed"]["machine"]
    yield "## Speed"
    yield (
        f"MLQE-PE ro-en, in process, on one thread of an {machine['processor']} ({machine['software']}). "
        "The two-stage rate adds up the times of its passes."
    )
    rows = ([name, f"{at['mcc']:.3f}", f"{at['segments_per_second']:,.0f}"] for name, at in ranked(results))
    yield table(["model", "word MCC", "segments a CPU second"], rows)
    if peer := results.get("side-by-side"):
        yield (
            f"Side by side on {peer['threads']} threads, `encoder` scores {peer['encoder']:.1f} segments "
            f"a second and TransQuest {peer['transquest']:.1f}: "
            f"{peer['encoder'] / peer['transquest']:.1f} times as many."
        )
    else:
        yield "Not measured: `encoder` and TransQuest side by side."
    if timed := results.get("training-time"):
        minutes = timed["seconds"] / 60
        yield f"Default training on 7,000 segments takes {minutes:.1f} minutes on {machine['cores']} cores."
    else:
        yield "Not measured: the time of default training, by the clock."


def ranked(results: Figures) -> list[tuple[str, Figures]]:
    return sorted(results["points"].items(), key=lambda point: -point[1]["mcc"])


def draw(results: Figures) -> None:
    """The peer's head is untrained, so it is a line at its speed."""
    axes = (figure := Figure(figsize=(8.5, 4.2), layout="constrained")).subplots()
    for (name, point), marker in zip(ranked(results), cycle("oPs^v<>DX")):
        axes.plot(point["segments_per_second"], point["mcc"], marker, label=name, alpha=0.85)
    if peer := results.get("side-by-side"):
        rate = peer["transquest"] / peer["threads"]
        axes.axvline(rate, color="grey", linestyle=":", label="TransQuest (speed only)")
    figure.legend(loc="outside right upper", frameon=False)
    axes.set(xscale="log", xlabel="segments a second on one core", ylabel="word MCC, MLQE-PE ro-en test20")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.margins(0.08)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    (ROOT / "docs" / PLOT).parent.mkdir(exist_ok=True)
    figure.savefig(ROOT / "docs" / PLOT, dpi=120)


def write_page() -> None:
    results = read_results("encoder")
    parts = [
        "# Results of the encoder, distillation and cold start",
        "Written by `python benchmarks/encoder.py`, with default settings and one seed. Thresholds are "
        "tuned on dev or, where dev is the test set, on part of the train split. "
        "[encoder.md](encoder.md) explains the methods.",
    ]
    if results.get("points"):
        draw(results)
        parts.append(f"![Word MCC against segments a second]({PLOT})")
    parts += [*accuracy(results), *distillation(results)]
    parts += cold_start(results["cold-start"]) if "cold-start" in results else []
    parts += speed(results) if results.get("points") else []
    (ROOT / "docs/encoder-results.md").write_text("\n\n".join(parts) + "\n")
