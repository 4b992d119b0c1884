"""What shows in the text itself: the form of each word, and whether it is repeated or copied."""

import numpy as np

from qe_spark.compiled import kernel
from qe_spark.features.blocks import Blocks
from qe_spark.features.group import Batch, FeatureGroup
from qe_spark.tables.lookup import capacity, clear, slot_of
from qe_spark.text.hashing import combine
from qe_spark.text.spelling import spelling
from qe_spark.text.tokens import NUMBER, PLACEHOLDER, PUNCTUATION, WORD, Tokens

_WORD = (
    "capitalised", "inner_capital", "has_digit", "hyphenated", "number", "punctuation", "code",
    "log_letters", "place", "copied", "literal_not_copied", "surplus", "repeats",
    "seen_before", "pair_seen_before", "triple_seen_before",
)  # fmt: skip
_SEGMENT = (
    "log_words",
    "log_source_words",
    "word_ratio",
    "letter_ratio",
    "copied",
    "lower_case_copied",
    "repeated",
)
_LETTERS, _COPIED, _PAIR = _WORD.index("log_letters"), _WORD.index("copied"), _WORD.index("pair_seen_before")


@kernel
def _describe(own: tuple, other_offsets: np.ndarray, other_keys: np.ndarray, lead: int) -> tuple:
    """A row for each word, after `lead` empty ones for each segment; and some sums for each segment."""
    offsets, keys, kinds, shapes, letters = own
    segments = len(offsets) - 1
    out = np.zeros((len(keys) + lead * segments, len(_WORD)), np.float32)
    sums = np.zeros((segments, 4), np.float32)
    sizes = 3 * (offsets[1:] - offsets[:-1]) + other_offsets[1:] - other_offsets[:-1]
    # Key, count here, count on the other side, count so far.
    seen = np.empty((capacity(np.max(sizes)), 4), np.int64)
    logs = np.log1p(np.arange(64)).astype(np.float32)
    for segment in range(segments):
        first, last = offsets[segment], offsets[segment + 1]
        mask = clear(seen, sizes[segment])
        for token in range(first, last):
            slot = slot_of(seen, mask, keys[token])
            seen[slot, 0], seen[slot, 1], seen[slot, 2], seen[slot, 3] = keys[token], seen[slot, 1] + 1, 0, 0
        for token in range(other_offsets[segment], other_offsets[segment + 1]):
            seen[slot_of(seen, mask, other_keys[token]), 2] += 1
        for token in range(first, last):
            row, kind = token + lead * (segment + 1), kinds[token]
            slot = slot_of(seen, mask, keys[token])
            here, there, before = seen[slot, 1], seen[slot, 2], seen[slot, 3]
            seen[slot, 3] += 1
            for bit in range(4):
                out[row, bit] = shapes[token] >> bit & 1
            out[row, 4], out[row, 5], out[row, 6] = kind == NUMBER, kind == PUNCTUATION, kind >= PLACEHOLDER
            out[row, _LETTERS] = logs[min(letters[token], 63)]
            out[row, 8] = (token - first + 1) / (last - first)
            out[row, _COPIED] = there > 0
            out[row, 10] = (kind == NUMBER or kind >= PLACEHOLDER) and here > there
            out[row, 11] = there > 0 and here > there
            out[row, 12], out[row, 13] = logs[min(here - 1, 8)], before > 0
            ngram = keys[token]
            for back in range(1, min(2, token - first) + 1):
                ngram = combine(ngram, keys[token - back])
                slot = slot_of(seen, mask, ngram)
                out[row, _PAIR + back - 1] = seen[slot, 0] != 0
                seen[slot, 0] = ngram
            sums[segment, 0] += letters[token]
            sums[segment, 1] += there > 0
            sums[segment, 2] += there > 0 and kind == WORD and shapes[token] == 0
            sums[segment, 3] += out[row, _PAIR]
    return out, sums


def _side(own: Tokens, other: Tokens, lead: int) -> tuple[np.ndarray, np.ndarray]:
    spelt = spelling(own)
    arrays = own.offsets, own.keys, own.kinds, spelt.shape[own.types], spelt.letters[own.types]
    return _describe(arrays, other.offsets, other.keys, lead)


class Surface(FeatureGroup):
    columns = {"surface.words": _WORD, "surface.source_words": _WORD, "surface.segments": _SEGMENT}

    def compute(self, batch: Batch) -> Blocks:
        source, mt = batch.source, batch.mt
        (words, sums), (source_words, source_sums) = _side(mt, source, 1), _side(source, mt, 0)
        sizes = np.log1p([mt.lengths, source.lengths, sums[:, 0], source_sums[:, 0]])
        shares = sums[:, 1:] / np.maximum(mt.lengths, 1)[:, None]
        segments = np.column_stack([sizes[0], sizes[1], sizes[0] - sizes[1], sizes[2] - sizes[3], shares])
        return {
            "surface.words": words,
            "surface.source_words": source_words,
            "surface.segments": segments.astype(np.float32),
        }
