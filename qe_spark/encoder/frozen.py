"""The states of the encoder as it was published, which need computing only once for any segment."""

import hashlib
import io
import os
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch

from qe_spark import storage
from qe_spark.encoder.pieces import Pieces
from qe_spark.encoder.pretrained import DIGEST
from qe_spark.encoder.transformer import Transformer, scoring_arithmetic

CACHE_VARIABLE = "QE_SPARK_ENCODER_CACHE"
# Raise it when the same weights and pieces give other states.
_VERSION = 1


class Frozen:
    """If the environment names a cache, states are kept there under the digest of all that they depend on."""

    def __init__(self, folder: Path, reduced: bool) -> None:
        self._folder, self._reduced = folder, reduced
        self._name = f"{(folder / DIGEST).read_text()[:16]}-{scoring_arithmetic(reduced)}-{_VERSION}"

    def __call__(self, pieces: Pieces) -> torch.Tensor:
        if not (cache := os.environ.get(CACHE_VARIABLE)):
            return torch.from_numpy(self._compute(pieces))
        places = [self.place(cache, *pair) for pair in zip(pieces.sources, pieces.mts, strict=True)]
        if missing := [segment for segment, place in enumerate(places) if not storage.exists(place)]:
            new = pieces.take(missing)
            states = np.split(self._compute(new), np.cumsum(new.sizes)[1:-1:2])
            for segment, own in zip(missing, states, strict=True):
                storage.write_array(places[segment], own)
        return torch.from_numpy(
            np.concatenate([np.load(io.BytesIO(storage.read_bytes(at))) for at in places])
        )

    def place(self, cache: str, source: np.ndarray, mt: np.ndarray) -> str:
        key = hashlib.blake2b(source.tobytes() + mt.tobytes(), digest_size=16).hexdigest()
        return f"{cache}/{self._name}/{key[:2]}/{key[2:]}.npy"

    @torch.inference_mode()
    def _compute(self, pieces: Pieces) -> np.ndarray:
        return self._transformer(pieces).half().cpu().numpy()

    @cached_property
    def _transformer(self) -> Transformer:
        return _load(self._folder, self._name, self._reduced)


@lru_cache(maxsize=1)
def _load(folder: Path, name: str, reduced: bool) -> Transformer:
    """Once for all of a worker's tasks. The `name` tells when the folder has been replaced."""
    return Transformer(folder, reduced).for_scoring()
