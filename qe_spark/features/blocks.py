"""Features and labels of a batch of segments, as named arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qe_spark.compiled import offsets_of, ranges
from qe_spark.text.tokens import Tokens

# What is predicted, by the names of the output's columns.
LEVELS = ("words", "gaps", "source_words")
UNKNOWN = -1
Blocks = dict[str, np.ndarray]


def word_rows(mt: Tokens) -> np.ndarray:
    """The row of each MT token in a `.words` or `.gaps` block."""
    return np.arange(len(mt.types)) + mt.segments + 1


def on_word_rows(mt: Tokens, values: np.ndarray, first: float = 0) -> np.ndarray:
    """A row of values for each MT token, with the row that each segment has before its first word."""
    rows = np.full((len(values) + len(mt), *values.shape[1:]), first, values.dtype)
    rows[word_rows(mt)] = values
    return rows


@dataclass(frozen=True)
class Features:
    """The end of a block's name says what its rows are.

    - `.words` and `.gaps`: N+1 rows for a segment of N words. Row k is word k, from 1, and the gap after it.
    - `.source_words`: a row for each source word.
    - `.segments`: a row for each segment.
    """

    mt_lengths: np.ndarray
    source_lengths: np.ndarray
    blocks: Blocks

    def __len__(self) -> int:
        return len(self.mt_lengths)

    @cached_property
    def row_offsets(self) -> np.ndarray:
        return offsets_of(self.mt_lengths + 1)

    @cached_property
    def source_offsets(self) -> np.ndarray:
        return offsets_of(self.source_lengths)

    def take(self, segments: np.ndarray) -> "Features":
        mt_lengths, source_lengths = self.mt_lengths[segments], self.source_lengths[segments]
        positions = ranges(self.row_offsets[segments], mt_lengths + 1)
        source = ranges(self.source_offsets[segments], source_lengths)
        rows = {"words": positions, "gaps": positions, "source_words": source, "segments": segments}
        blocks = {
            name: block.take(rows[name.rpartition(".")[2]], axis=0) for name, block in self.blocks.items()
        }
        return Features(mt_lengths, source_lengths, blocks)

    @staticmethod
    def join(batches: Sequence["Features"]) -> "Features":
        return Features(
            np.concatenate([batch.mt_lengths for batch in batches]),
            np.concatenate([batch.source_lengths for batch in batches]),
            {name: np.concatenate([batch.blocks[name] for batch in batches]) for name in batches[0].blocks},
        )
