"""The paragraph vector similarity of Basu et al. (2018), section 2.2.

gensim learns a PV-DBOW vector for the bag of each MT word. A source's vector is inferred here, by the same
descent, as gensim's `infer_vector` depends on the process and on earlier calls.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qe_spark import storage
from qe_spark.compiled import kernel
from qe_spark.config import ModelSettings
from qe_spark.errors import missing_extra
from qe_spark.features.blocks import Blocks
from qe_spark.features.bow import SIMILARITY_FEATURES, contexts_of_kept_words, only, similarity_block
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.tables.lookup import build_slots, look_up
from qe_spark.tables.store import TableInfo
from qe_spark.text.hashing import combine

_SIZE, _EPOCHS, _NEGATIVES, _RATE = 64, 10, 5, 0.05
_NOISE_SLOTS = 1 << 17


def load_gensim() -> Any:
    try:
        from gensim.models import doc2vec
    except ImportError:
        raise missing_extra("Training doc2vec", "doc2vec") from None
    return doc2vec


@dataclass(frozen=True)
class _Documents:
    """Each source, tagged with the MT words that were kept, and so a part of their bags. Words are keys."""

    view: View

    def __iter__(self) -> Iterator[Any]:
        tagged = load_gensim().TaggedDocument
        for sides in contexts_of_kept_words(self.view):
            texts = (np.split(tokens.keys.astype(str), tokens.offsets[1:-1]) for tokens in sides)
            for words, tags in zip(*texts, strict=True):
                if len(words) and len(tags):
                    yield tagged(words.tolist(), tags.tolist())


@kernel
def _similarities(
    source: tuple, mt: tuple, outputs: np.ndarray, noise: np.ndarray, bags: np.ndarray
) -> np.ndarray:
    """Each side is offsets, and rows in `outputs` or `bags`. The noise drawn depends on the source alone."""
    (sources, words), (targets, rows) = source, mt
    similarity = np.zeros(len(rows), np.float32)
    vector = np.empty(_SIZE, np.float32)
    for segment in range(len(sources) - 1):
        vector[:], state = 0, 0
        for epoch in range(_EPOCHS):
            rate = _RATE * (1 - epoch / _EPOCHS)
            for word in words[sources[segment] : sources[segment + 1]]:
                for draw in range(_NEGATIVES + 1):
                    state = combine(state, word)
                    target = noise[state % _NOISE_SLOTS] if draw else word
                    if draw and target == word:
                        continue
                    step = np.float32(rate * ((draw == 0) - 1 / (1 + np.exp(-_dot(vector, outputs[target])))))
                    for place in range(_SIZE):
                        vector[place] += step * outputs[target, place]
        length = max(np.sqrt(_dot(vector, vector)), 1e-9)
        for token in range(targets[segment], targets[segment + 1]):
            similarity[token] = _dot(vector, bags[rows[token]]) / length
    return similarity


@kernel
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    """In a fixed order, which BLAS does not promise, and in four sums that run side by side."""
    a = b = c = d = np.float32(0)
    for place in range(0, _SIZE, 4):
        a, b = a + left[place] * right[place], b + left[place + 1] * right[place + 1]
        c, d = c + left[place + 2] * right[place + 2], d + left[place + 3] * right[place + 3]
    return a + b + c + d  # type: ignore[return-value]


def _numbered(keys: list[str]) -> np.ndarray:
    return build_slots(np.array(keys, np.int64), np.arange(1, len(keys) + 1))


class Doc2Vec(FeatureGroup):
    columns = {"doc2vec.words": SIMILARITY_FEATURES}

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        documents = _Documents(view)
        # With more workers, the result would depend on their timing.
        model = load_gensim().Doc2Vec(
            dm=0, vector_size=_SIZE, negative=_NEGATIVES, alpha=_RATE, epochs=_EPOCHS,
            min_count=1, sample=0, workers=1, seed=view.config.seed,
        )  # fmt: skip
        outputs, noise, bags = np.zeros((0, _SIZE), np.float32), np.zeros(0, np.int64), model.dv.vectors
        if next(iter(documents), None):
            model.build_vocab(documents)
            model.train(documents, total_examples=model.corpus_count, epochs=_EPOCHS)
            draws = np.linspace(0, model.cum_table[-1], _NOISE_SLOTS, endpoint=False)
            outputs, noise, bags = (
                model.syn1neg,
                np.searchsorted(model.cum_table, draws),
                model.dv.get_normed_vectors(),
            )
        arrays = {"outputs": outputs, "noise": noise.astype(np.int32), "bags": bags}
        arrays |= {
            "source_words": _numbered(model.wv.index_to_key),
            "mt_words": _numbered(model.dv.index_to_key),
        }
        for name, array in arrays.items():
            storage.write_array(f"{folder}/{name}.npy", array)

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._source_words, self._mt_words, *self._vectors = (
            storage.map_array(folder / f"{name}.npy")
            for name in ("source_words", "mt_words", "outputs", "noise", "bags")
        )

    def compute(self, batch: Batch) -> Blocks:
        mt = batch.mt
        words, bags = look_up(self._source_words, batch.source.keys), look_up(self._mt_words, mt.keys)
        source = only(batch.source, words > 0)
        judged = (bags > 0) & (source.lengths[mt.segments] > 0)
        similarity = np.zeros(len(judged), np.float32)
        similarity[judged] = _similarities(
            (source.offsets, words[words > 0] - 1),
            (only(mt, judged).offsets, bags[judged] - 1),
            *self._vectors,
        )
        return {"doc2vec.words": similarity_block(mt, similarity, judged)}
