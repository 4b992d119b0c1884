"""A model's marks against the truth, as a few numbers for each segment, which tasks send to the driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.evaluation import metrics
from qe_spark.evaluation.significance import bootstrap_totals, interval
from qe_spark.text.digests import segment_digests

# Each level of the output, and the column of its true tags.
TAG_COLUMNS = {"words": "word_tags", "gaps": "gap_tags", "source_words": "source_tags"}
HTER = "hter"


@dataclass(frozen=True)
class Tally:
    """A segment that lacks a prediction or a truth at some level has zero counts there, or a NaN HTER."""

    sources: np.ndarray  # digests, [segments]
    counts: dict[str, np.ndarray]  # level -> [segments, 4]
    hter: np.ndarray  # predicted and true, [segments, 2]
    calibration: dict[str, np.ndarray]  # level -> [3, bins]

    @classmethod
    def of(cls, scored: pa.Table, truth: pa.Table) -> "Tally":
        counts, calibration = {}, {}
        for level, tags in TAG_COLUMNS.items():
            known = pc.and_(scored[level].is_valid(), truth[tags].is_valid())
            marks, bad = (
                pc.list_flatten(scored[level].filter(known)),
                pc.list_flatten(truth[tags].filter(known)),
            )
            lengths = pc.if_else(known, pc.list_value_length(truth[tags]), 0).to_numpy()
            predicted, p_bad = (pc.struct_field(marks, name).to_numpy() for name in ("bad", "p_bad"))
            counts[level] = metrics.segment_confusions(predicted, bad.to_numpy(), lengths).astype(np.int32)
            calibration[level] = metrics.calibration_bins(p_bad, bad.to_numpy())
        hter = np.stack([table[HTER].cast(pa.float64()).to_numpy() for table in (scored, truth)], axis=-1)
        return cls(segment_digests(truth["source"]), counts, hter, calibration)

    @classmethod
    def join(cls, parts: Sequence["Tally"]) -> "Tally":
        return cls(
            np.concatenate([part.sources for part in parts]),
            {level: np.concatenate([part.counts[level] for part in parts]) for level in TAG_COLUMNS},
            np.concatenate([part.hter for part in parts]),
            {level: np.sum([part.calibration[level] for part in parts], axis=0) for level in TAG_COLUMNS},
        )

    def __len__(self) -> int:
        return len(self.sources)

    def sums(self, level: str) -> np.ndarray:
        """Each segment's part in the metrics of a level, or of HTER."""
        if level != HTER:
            return self.counts[level]
        return np.where(np.isnan(self.hter).any(axis=1, keepdims=True), 0, metrics.hter_sums(*self.hter.T))

    def results(self, level: str) -> dict[str, Any] | None:
        """Every metric of a level or of HTER, with bootstrap intervals. None if no segment counts."""
        sums = self.sums(level)
        known = sums.any(axis=1)
        if not known.any():
            return None
        sums, total = sums[known], sums.sum(axis=0)
        results: dict[str, Any] = {"segments": len(sums), "intervals": {}}
        if level == HTER:
            ranks = metrics.rank_sums(*self.hter[known].T)
            _add_scores(results, metrics.HTER_METRICS, sums)
            _add_scores(results, {"spearman": metrics.pearson}, ranks)
        else:
            _add_scores(results, metrics.TAG_METRICS, sums)
            results |= {"tags": int(total.sum()), "bad_tags": int(total[0] + total[2])}
            results["calibration_error"] = metrics.binned_calibration_error(self.calibration[level])
        return results


def _add_scores(results: dict[str, Any], named: dict[str, metrics.Metric], sums: np.ndarray) -> None:
    resampled = bootstrap_totals(sums)
    for name, metric in named.items():
        key = name.replace("-", "_")
        results[key] = float(metric(sums.sum(axis=0)))
        results["intervals"][key] = interval(metric(resampled))
