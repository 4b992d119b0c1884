"""Keys for patterns of words around a position, such as "the previous word, this word's class"."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from qe_spark.compiled import kernel
from qe_spark.text.hashing import combine, phrase_keys

_OUTSIDE = 1


@kernel
def _keys(offsets: np.ndarray, layers: np.ndarray, seeds: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    keys = np.empty((layers.shape[1], len(seeds)), np.int64)
    for segment in range(len(offsets) - 1):
        first, last = offsets[segment], offsets[segment + 1]
        for template in range(len(seeds)):
            for row in range(first, last):
                keys[row, template] = seeds[template]
        for atom in range(len(atoms)):
            template, layer, shift = atoms[atom, 0], atoms[atom, 1], atoms[atom, 2]
            for row in range(first, last):
                value = layers[layer, row + shift] if first <= row + shift < last else _OUTSIDE
                keys[row, template] = combine(keys[row, template], value)
    return keys


class Templates:
    """Each pattern names layers, with an optional shift: `word-1 class` joins two neighbours' keys."""

    def __init__(self, *patterns: str) -> None:
        self.names = [pattern.replace(" ", "_") for pattern in patterns]
        self._seeds = phrase_keys(pa.array(self.names))
        atoms = [(number, atom) for number, pattern in enumerate(patterns) for atom in pattern.split()]
        self._layers = sorted({atom.rstrip("+-0123456789") for _, atom in atoms})
        self._atoms = np.array([(number, *self._parse(atom)) for number, atom in atoms])

    def _parse(self, atom: str) -> tuple[int, int]:
        layer = atom.rstrip("+-0123456789")
        return self._layers.index(layer), int(atom.removeprefix(layer) or 0)

    def keys(self, offsets: np.ndarray, layers: Mapping[str, np.ndarray]) -> np.ndarray:
        """[rows, patterns], from a key for each row in each layer."""
        return _keys(offsets, np.stack([layers[name] for name in self._layers]), self._seeds, self._atoms)
