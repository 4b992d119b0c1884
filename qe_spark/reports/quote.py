"""A price for post-editing: source words by match band, weighted by a rate card, with an error range."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from qe_spark.reports.efforts import expected_length
from qe_spark.reports.rates import RateCard

COVERAGE = 0.95
FEWEST_HELD_OUT = 30
REPETITIONS, NOT_SCORED, LOCKED, OTHER_LANGUAGE = "repetitions", "not scored", "locked", "other language"


@dataclass(frozen=True)
class Errors:
    """How far a total strays from the truth, for each word of the segments that it is made of."""

    bias: float
    variance: float
    # The held-out segments are a sample too, so the bias has an error that no size of job averages out.
    bias_variance: float
    segments: int

    @classmethod
    def of(cls, sizes: np.ndarray, residuals: np.ndarray) -> "Errors":
        bias = residuals.sum() / sizes.sum()
        squares = np.sum((residuals - bias * sizes) ** 2) * len(sizes) / (len(sizes) - 1)
        return cls(bias, squares / np.sum(sizes**2), squares / sizes.sum() ** 2, len(sizes))

    def range_of(self, size: float, squared_sizes: float) -> tuple[float, float]:
        """What to add to an estimate, at least and at most. The estimate itself is always within."""
        spread = np.sqrt(self.variance * squared_sizes + self.bias_variance * size**2)
        margin = float(stdtrit(self.segments - 1, (1 + COVERAGE) / 2) * spread)
        return min(self.bias * size - margin, 0.0), max(self.bias * size + margin, 0.0)


def held_out_errors(held_out: pa.Table, card: RateCard) -> dict[str, Errors]:
    """Of weighted words and of edits. Empty where the model has too few held-out segments to tell."""
    known = held_out.filter(held_out["true_hter"].is_valid())
    hter, true_hter, mt_tokens, words, post_edit_tokens = (
        known[name].to_numpy().astype(np.float64)
        for name in ("hter", "true_hter", "words", "source_words", "post_edit_words")
    )
    if np.count_nonzero(words) < FEWEST_HELD_OUT:
        return {}
    lengths = expected_length(mt_tokens, words)
    return {
        "weighted_words": Errors.of(words, words * (card.weight_of(true_hter) - card.weight_of(hter))),
        "edits": Errors.of(lengths, true_hter * post_edit_tokens - hter * lengths),
    }


def tally_efforts(efforts: pa.Table, card: RateCard) -> Counter[str]:
    """Sums that add up. `efforts` must hold every occurrence of each of its sources, in input order."""
    column = {name: efforts[name].to_numpy() for name in efforts.column_names}
    words, lengths, hter = column["words"], column["length"], column["hter"].astype(np.float64)
    to_do = np.flatnonzero(~column["locked"] & ~column["other_language"])
    is_first = np.zeros(len(efforts), bool)
    is_first[to_do[np.unique(column["key"][to_do], return_index=True)[1]]] = True
    estimated = is_first & ~np.isnan(hter)
    bands = card.band_of(np.nan_to_num(hter))
    members = {name: estimated & (bands == place) for place, name in enumerate(card.band_names())}
    members |= {
        REPETITIONS: ~is_first & ~column["locked"] & ~column["other_language"],
        NOT_SCORED: is_first & ~estimated,
        LOCKED: column["locked"] & ~column["other_language"],
        OTHER_LANGUAGE: column["other_language"],
    }
    sums: dict[str, Any] = {}
    for name, rows in members.items():
        sums |= {f"{name}.segments": rows.sum(), f"{name}.words": words[rows].sum()}

    tested = estimated & ~np.isnan(column["true_hter"])
    for scope, rows in (("all", estimated), ("tested", tested)):
        for name, sizes, shares in (
            ("weighted_words", words[rows], card.weight_of(hter[rows])),
            ("edits", lengths[rows], hter[rows]),
        ):
            figures = {"": sizes @ shares, ".size": sizes.sum(), ".squares": sizes @ sizes}
            sums |= {f"{scope}.{name}{figure}": value for figure, value in figures.items()}
    sums |= {
        "tested.segments": tested.sum(),
        "tested.trained_on": column["trained_on"][tested].sum(),
        "actual.weighted_words": words[tested] @ card.weight_of(column["true_hter"][tested]),
        "actual.edits": column["true_edits"][tested].sum(),
    }
    return Counter({name: value.item() for name, value in sums.items()})


def make_quote(tally: Counter[str], card: RateCard, errors: dict[str, Errors]) -> dict[str, Any]:
    """The quote, as JSON. An estimate has a `value`, and a `low` and `high` that are None if unknown."""
    weights = {
        REPETITIONS: card.repetitions,
        **dict(zip(card.band_names(), card.bands.values(), strict=True)),
    }
    unusual = {NOT_SCORED: card.bands[0], LOCKED: 0.0, OTHER_LANGUAGE: 0.0}
    weights |= {name: weight for name, weight in unusual.items() if tally[f"{name}.segments"]}
    bands: list[dict[str, Any]] = [
        {
            "band": name,
            "segments": tally[f"{name}.segments"],
            "words": tally[f"{name}.words"],
            "weight": weight,
        }
        for name, weight in weights.items()
    ]
    for band in bands:
        band["weighted_words"] = round(band["words"] * band["weight"], 2)

    def estimate(scope: str, name: str, certain: float = 0.0) -> dict[str, Any]:
        value, size = tally[f"{scope}.{name}"], tally[f"{scope}.{name}.size"]
        if name not in errors:
            return {"value": round(certain + value, 2), "low": None, "high": None}
        below, above = errors[name].range_of(size, tally[f"{scope}.{name}.squares"])
        least, most = 0.0, np.inf
        if name == "weighted_words":
            least, most = size * min(card.bands.values()), size * max(card.bands.values())
        figures = {"value": value, "low": max(value + below, least), "high": min(value + above, most)}
        return {key: round(float(certain + figure), 2) for key, figure in figures.items()}

    fixed = sum(band["weighted_words"] for band in bands if band["band"] in (REPETITIONS, NOT_SCORED))
    weighted, rate = estimate("all", "weighted_words", fixed), card.word_rate
    back_test = {
        "segments": tally["tested.segments"],
        "trained_on": tally["tested.trained_on"],
        **{
            name: _tested(estimate("tested", name), tally[f"actual.{name}"])
            for name in ("weighted_words", "edits")
        },
    }
    return {
        "segments": sum(band["segments"] for band in bands),
        "words": sum(band["words"] for band in bands),
        "bands": bands,
        "weighted_words": weighted,
        "word_rate": rate,
        "currency": card.currency,
        "price": rate and {key: figure and round(figure * rate, 2) for key, figure in weighted.items()},
        "edits": estimate("all", "edits"),
        "back_test": back_test if back_test["segments"] else None,
    }


def _tested(estimate: dict[str, Any], actual: float) -> dict[str, Any]:
    actual, low, high = round(actual, 2), estimate["low"], estimate["high"]
    return estimate | {
        "actual": actual,
        "error": estimate["value"] / actual - 1 if actual else None,
        "in_range": None if low is None else low <= actual <= high,
    }
