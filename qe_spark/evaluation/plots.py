"""Figures for MLflow. They use no pyplot, so they need no display and keep no global state."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qe_spark.evaluation import metrics
from qe_spark.evaluation.thresholds import equal_bins, knee, sweep

CURVE_POINTS = 400


def threshold_figure(p_bad: np.ndarray, bad: np.ndarray, thresholds: Mapping[str, float]) -> Figure:
    """Each metric against the threshold, with a line where it was set."""
    figure, axes = blank_figure("Metrics by threshold", "threshold on p_bad", "score")
    curve = equal_bins(sweep(p_bad, bad), CURVE_POINTS)
    for (name, metric), style in zip(metrics.METRICS.items(), ("-", "--", "-."), strict=True):
        (line,) = axes.plot(curve.thresholds, metric(curve.counts), style, label=name)
        if name in thresholds:
            line.set_label(f"{name}, best at {thresholds[name]:.3f}")
            axes.axvline(thresholds[name], color=line.get_color(), linestyle=style, linewidth=0.8)
    axes.legend()
    return figure


def precision_recall_figure(p_bad: np.ndarray, bad: np.ndarray) -> Figure:
    figure, axes = blank_figure("Finding BAD tags", "recall", "precision")
    counts = equal_bins(sweep(p_bad, bad), CURVE_POINTS).counts
    axes.plot(metrics.recall(counts), metrics.precision(counts), label="model")
    axes.axhline(np.count_nonzero(bad) / max(len(bad), 1), color="grey", linestyle=":", label="chance")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.legend()
    return figure


def reliability_figure(p_bad: np.ndarray, bad: np.ndarray) -> Figure:
    return binned_reliability_figure(metrics.calibration_bins(p_bad, bad))


def binned_reliability_figure(bins: np.ndarray) -> Figure:
    title = f"Reliability (calibration error {metrics.binned_calibration_error(bins):.3f})"
    figure, axes = blank_figure(title, "mean p_bad", "share of tags that are BAD")
    tags, expected, found = bins[:, bins[0] > 0]
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    axes.plot(expected / tags, found / tags, "o-", label="model, with the tags in each bin")
    for count, x, y in zip(tags, expected / tags, found / tags, strict=True):
        axes.annotate(f"{count:,.0f}", (x, y), xytext=(4, -10), textcoords="offset points", fontsize=7)
    axes.legend()
    return figure


def kneedle_figure(p_bad: np.ndarray, bad: np.ndarray) -> Figure:
    figure, axes = blank_figure("Kneedle", "threshold on p_bad, in bins of equal size", "F1-mult")
    bins = equal_bins(sweep(p_bad, bad))
    axes.plot(metrics.f1_mult(bins.counts), "o-")
    axes.set_xticks(range(len(bins.thresholds)), [f"{threshold:.2f}" for threshold in bins.thresholds])
    if len(bins.thresholds):
        chosen = knee(bins)
        axes.axvline(chosen, color="grey", linestyle="--", label=f"knee at {bins.thresholds[chosen]:.3f}")
        axes.legend()
    return figure


def blank_figure(title: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 4.2))
    axes = figure.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    return figure, axes
