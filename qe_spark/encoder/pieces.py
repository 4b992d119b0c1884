"""Words as the encoder's subword pieces, and segments as windows that fit it."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qe_spark.compiled import offsets_of
from qe_spark.encoder.pretrained import TOKENIZER, check_installed
from qe_spark.features.blocks import Features, on_word_rows
from qe_spark.text.tokens import Tokens

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# A longer word, such as a URL, is read by its first and last pieces.
WORD_PIECES = 16
NO_PIECE = NO_ROW = -1
SPECIAL, SOURCE, MT = 0, 1, 2
_SPACE = "▁"
_FIRST_IDEOGRAPH = "\u2e80"


@dataclass(frozen=True)
class Pieces:
    """The rows of the encoder's states are those of a segment's source, then the N+1 of its MT, and so on."""

    # [rows, WORD_PIECES] for each segment. The MT's first row has no word, and stands for the separator.
    sources: list[np.ndarray]
    mts: list[np.ndarray]

    @classmethod
    def of(cls, features: Features) -> Pieces:
        return cls(
            np.split(features.blocks["pieces.source_words"], features.source_offsets[1:-1]),
            np.split(features.blocks["pieces.words"], features.row_offsets[1:-1]),
        )

    def take(self, segments: list[int]) -> Pieces:
        return Pieces([self.sources[at] for at in segments], [self.mts[at] for at in segments])

    @property
    def sizes(self) -> list[int]:
        """The rows of each side in turn."""
        return [len(side) for pair in zip(self.sources, self.mts, strict=True) for side in pair]


def load_tokenizer(folder: Path) -> Tokenizer:
    return _parse_tokenizer((folder / TOKENIZER).read_bytes())


@lru_cache(maxsize=1)
def _parse_tokenizer(content: bytes) -> Tokenizer:
    check_installed()
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(content)
    # A user's `</s>` is text.
    tokenizer.encode_special_tokens = True
    return tokenizer


def cut_into_pieces(tokenizer: Tokenizer, source: Tokens, mt: Tokens) -> Features:
    blocks = {
        "pieces.source_words": _word_pieces(tokenizer, source),
        "pieces.words": on_word_rows(mt, _word_pieces(tokenizer, mt), NO_PIECE),
    }
    return Features(mt.lengths, source.lengths, blocks)


def _word_pieces(tokenizer: Tokenizer, tokens: Tokens) -> np.ndarray:
    types, places = np.unique(tokens.types, return_inverse=True)
    pieces = np.full((len(types), WORD_PIECES), NO_PIECE, np.int32)
    for row, word in enumerate(map(html.unescape, tokens.surface.take(types).to_pylist())):
        found = tokenizer.encode(word, add_special_tokens=False)
        ids = found.ids or tokenizer.encode("?", add_special_tokens=False).ids
        # In running text, as the encoder knows it, no space stands before a comma or a Chinese word.
        if found.tokens[:-1][:1] == [_SPACE] and (not word[0].isalnum() or word[0] >= _FIRST_IDEOGRAPH):
            ids = ids[1:]
        if len(ids) > WORD_PIECES:
            ids = ids[: WORD_PIECES // 2] + ids[-WORD_PIECES // 2 :]
        pieces[row, : len(ids)] = ids
    return pieces[places]


class Windows:
    """Lays the two sides out as the encoder was taught to read a pair of sentences."""

    def __init__(self, tokenizer: Tokenizer, positions: int) -> None:
        pair = tokenizer.encode("a", "a")
        specials = np.array([pair.ids, pair.type_ids, [SPECIAL] * len(pair), [NO_ROW] * len(pair)])
        first, second = ([at for at, of in enumerate(pair.sequence_ids) if of == side] for side in (0, 1))
        self._start, self._end = specials[:, : first[0]], specials[:, second[-1] + 1 :]
        self._middle = specials[:, first[-1] + 1 : second[0]]
        self._types = {SOURCE: pair.type_ids[first[0]], MT: pair.type_ids[second[0]]}
        self._room = positions - sum(pair.special_tokens_mask)

    def __call__(self, pieces: Pieces) -> Iterator[np.ndarray]:
        """[4, length] for each window: ids, token types, sides, and the row that each piece describes."""
        first_rows = offsets_of(np.array(pieces.sizes))[:-1].reshape(-1, 2)
        for source_words, mt_words, (source_row, mt_row) in zip(
            pieces.sources, pieces.mts, first_rows, strict=True
        ):
            source, mt = self._side(source_words, SOURCE, source_row), self._side(mt_words, MT, mt_row)
            size, margin = source.shape[1] + mt.shape[1], self._room // 16
            count = 1 if size <= self._room else math.ceil(size / (self._room - 4 * margin - 2))
            for number in range(count):
                middle = self._middle.copy()
                middle[3, -1] = NO_ROW if number else mt_row
                left, right = (_share(side, number, count, margin) for side in (source, mt))
                yield np.concatenate([self._start, left, middle, right, self._end], axis=1)

    def _side(self, words: np.ndarray, side: int, first_row: int) -> np.ndarray:
        word, place = np.nonzero(words != NO_PIECE)
        return np.stack(np.broadcast_arrays(words[word, place], self._types[side], side, first_row + word))


def _share(side: np.ndarray, number: int, count: int, margin: int) -> np.ndarray:
    """One of `count` equal parts, with context on either side that describes no row."""
    start, end = side.shape[1] * number // count, side.shape[1] * (number + 1) // count
    side = side.copy()
    side[3, :start] = side[3, end:] = NO_ROW
    return side[:, max(0, start - margin) : end + margin]
