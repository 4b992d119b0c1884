"""The metrics that a user can name. Nothing heavy is imported, so that `--help` can list them."""

from typing import Literal, get_args

TagMetric = Literal["mcc", "f1-mult", "f1-bad"]
ThresholdMetric = Literal[TagMetric, "kneedle"]
TAG_METRICS: tuple[str, ...] = get_args(TagMetric)
THRESHOLD_METRICS: tuple[str, ...] = get_args(ThresholdMetric)
