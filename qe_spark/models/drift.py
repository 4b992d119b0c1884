"""Whether an input looks like the training data, judged by how many of its words the model has met."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from qe_spark.features.counts import Values, sum_by_key, write_values
from qe_spark.text.tokens import WORD, Tokens

# Enough rows of each part of an input to tell, at no cost that shows.
SAMPLE_ROWS = 400
_FEWEST_WORDS = 50
# Below these shares of the dev data's familiar words.
_OTHER_LANGUAGE, _OTHER_DOMAIN = 0.45, 0.87
_COMMON = 1e-4
_SIDES = ("source", "mt")


def _words(tokens: Tokens) -> np.ndarray:
    return tokens.keys[tokens.kinds == WORD]


def write_vocabulary(texts: Iterable[Tokens], folder: str, side: str) -> None:
    """Only common words count, so that the measure does not fade as the training data grows."""
    keys, counts = sum_by_key(((keys, np.ones((len(keys), 1))) for keys in map(_words, texts)), 1)
    keys = keys[counts[:, 0] >= _COMMON * counts.sum()]
    write_values(f"{folder}/{side}.npy", keys, np.ones((len(keys), 1)))


def familiar_words(folder: Path, source: Tokens, mt: Tokens) -> np.ndarray:
    """Counts that add up, [2, 3]: each side's words, and how many are in the source and MT vocabularies."""
    vocabularies = [Values(folder / f"{side}.npy") for side in _SIDES]
    return np.array(
        [
            [len(keys), *(np.count_nonzero(known[keys]) for known in vocabularies)]
            for keys in map(_words, (source, mt))
        ]
    )


def familiarity(counts: np.ndarray) -> dict[str, float]:
    return {side: float(counts[row, 1 + row] / max(counts[row, 0], 1)) for row, side in enumerate(_SIDES)}


def judge_drift(
    counts: np.ndarray, expected: Mapping[str, float], languages: tuple[str, str]
) -> tuple[dict[str, float], str | None]:
    """Metrics for the run, and what to tell the user if the input looks unlike the training data."""
    shares = familiarity(counts)
    ratios = {side: shares[side] / expected[side] if expected[side] else 1.0 for side in _SIDES}
    finding = _finding(counts, ratios, languages) if counts[:, 0].min() >= _FEWEST_WORDS else None
    metrics = {f"{side}_familiarity": ratio for side, ratio in ratios.items()} | {
        "detected": float(bool(finding))
    }
    if finding is None:
        return metrics, None
    figures = f"{shares['source']:.0%} of source and {shares['mt']:.0%} of MT words are familiar"
    usual = f"{expected['source']:.0%} and {expected['mt']:.0%}"
    return (
        metrics,
        f"The input looks unlike the training data: {finding} ({figures}, against {usual} in training).",
    )


def _finding(counts: np.ndarray, ratios: Mapping[str, float], languages: tuple[str, str]) -> str | None:
    if counts[0, 2] > counts[0, 1] and counts[1, 1] > counts[1, 2]:
        return "the source and MT columns seem swapped"
    strange = [
        f"the {name} may not be in '{language}'"
        for side, name, language in zip(_SIDES, ("source", "MT"), languages, strict=True)
        if ratios[side] < _OTHER_LANGUAGE
    ]
    if strange:
        return f"{' and '.join(strange)}, or is from a far domain"
    # A small sample strays by chance.
    margin = 2 / np.sqrt(counts[:, 0].min())
    return "it seems to be from another domain" if min(ratios.values()) < _OTHER_DOMAIN - margin else None
