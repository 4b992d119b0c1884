"""What post-editors did before with this word, in this context and for this source word."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from qe_spark.config import ModelSettings
from qe_spark.features.blocks import UNKNOWN, Blocks
from qe_spark.features.counts import Values, log_counts, sum_by_key, write_values
from qe_spark.features.fluency import Fluency, row_offsets
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.features.lexical import Lexical
from qe_spark.features.templates import Templates
from qe_spark.tables.store import TableInfo

# A `partner` is the aligned word on the other side.
_TEMPLATES = {
    "words": Templates(
        "word shape", "stem", "word-1 word", "word word+1", "word+1", "word-1 word+1",
        "word-2 word-1 word", "word-1 word word+1", "word word+1 word+2",
        "class-1 class class+1", "class-1 word", "word class+1", "class class+1",
        "partner", "word partner", "stem partnerstem", "class partnerclass",
        "word partner partnerbefore", "word partner partnerafter", "word partner-1", "word partner+1",
        "word partnerclassbefore partnerclassafter",
    ),
    "source_words": Templates(
        "word", "stem", "word partner", "word-1 word", "word word+1", "class-1 class class+1"
    ),
}  # fmt: skip
# After the first, each is a rate less its mean over all words.
_VALUES = {"words": ("seen", "edited", "inserted_after"), "source_words": ("seen", "edited")}
_LABELS = {"words": ("labels.words", "labels.gaps"), "source_words": ("labels.source_words",)}
# A pattern seen this often is trusted half way.
_DOUBT = 3.0


def _pattern_keys(batch: Batch, level: str) -> np.ndarray:
    is_mt = level == "words"
    own, other = (batch.mt, batch.source) if is_mt else (batch.source, batch.mt)
    offsets, other_offsets = row_offsets(own, is_mt), row_offsets(other, not is_mt)
    links = batch.blocks[f"links.{level}"]
    first, end = (np.repeat(bounds, np.diff(offsets)) for bounds in (other_offsets[:-1], other_offsets[1:]))
    other_layers = batch.layers["source_words" if is_mt else "words"]

    def partner(layer: str, shift: int = 0) -> np.ndarray:
        rows = first + links + shift + (not is_mt)
        exists = (links >= 0) & (rows >= first) & (rows < end)
        return np.append(other_layers[layer], 0)[np.where(exists, rows, -1)]

    layers = batch.layers[level] | {"partner": partner("word")}
    if is_mt:
        layers |= {
            "partnerstem": partner("stem"), "partnerclass": partner("class"),
            "partnerbefore": partner("word", -1), "partnerafter": partner("word", 1),
            "partnerclassbefore": partner("class", -1), "partnerclassafter": partner("class", 1),
        }  # fmt: skip
    return _TEMPLATES[level].keys(offsets, layers)


def _centred(labels: np.ndarray) -> np.ndarray:
    """Each known label less their mean, and 0 for the others."""
    known = labels != UNKNOWN
    return (labels - labels[known].sum() / max(known.sum(), 1)) * known


class Memory(FeatureGroup):
    columns = {
        f"memory.{level}": [f"{name}_{value}" for value in _VALUES[level] for name in templates.names]
        for level, templates in _TEMPLATES.items()
    }

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        earlier = [
            group(view.learnt(name), view.config, {})
            for name, group in (("fluency", Fluency), ("lexical", Lexical))
        ]

        def observations(level: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for segments in view.segments():
                batch = Batch(segments.source, segments.mt)
                for group in earlier:
                    batch.blocks.update(group.compute(batch))
                keys, rates = (
                    _pattern_keys(batch, level),
                    [_centred(segments.labels[n]) for n in _LABELS[level]],
                )
                values = np.column_stack([np.ones(len(keys)), *rates]).astype(np.float32)
                yield keys.ravel(), np.repeat(values, keys.shape[1], axis=0)

        for level in _TEMPLATES:
            keys, sums = sum_by_key(observations(level), len(_VALUES[level]))
            seen = sums[:, :1]
            write_values(
                f"{folder}/{level}.npy",
                keys,
                np.hstack([log_counts(seen), 127 * sums[:, 1:] / (seen + _DOUBT)]),
            )

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._values = {level: Values(folder / f"{level}.npy") for level in _TEMPLATES}

    def compute(self, batch: Batch) -> Blocks:
        blocks = {}
        for level, values in self._values.items():
            found = values[_pattern_keys(batch, level)]
            blocks[f"memory.{level}"] = np.hstack([found[..., lane] for lane in range(len(_VALUES[level]))])
        return blocks
