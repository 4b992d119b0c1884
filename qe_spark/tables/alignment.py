"""Word alignment: two diagonal IBM models, one for each direction, trained to agree.

Words back off to their stems, alike spellings attract, and a link gains from links beside it. All
three matter on the few thousand segments that a set of post-edits holds.
"""

from typing import NamedTuple

import numpy as np

from qe_spark.compiled import groups_of, inlined, kernel, offsets_of
from qe_spark.tables.lookup import number_keys
from qe_spark.text.spelling import likeness, spelling
from qe_spark.text.tokens import Tokens

# A cell is one source word against one target word. This many are aligned together, in about 1 GB.
MAX_CELLS = 24_000_000
_ROUNDS = 5
_TENSION = 3.0
_UNALIGNED = 2e-3
_SMOOTHING = 1.0
_NEIGHBOUR_GAIN = 6.0
_LINK_FLOOR = 0.25


class Links(NamedTuple):
    """Aligned pairs of flat token indices, in order of source token."""

    source: np.ndarray
    target: np.ndarray


class SoftLinks(NamedTuple):
    """Every pair of tokens that may well be aligned, and how likely that is."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def sure(self) -> Links:
        kept = self.weight >= _LINK_FLOOR
        return Links(self.source[kept], self.target[kept])


@kernel
def _number_cells(source: np.ndarray, sources: np.ndarray, target: np.ndarray, targets: np.ndarray) -> tuple:
    """Number the distinct (source word, target word) pairs. Returns each cell's, and their count."""
    starts = np.zeros(len(sources), np.int64)
    starts[1:] = np.cumsum((sources[1:] - sources[:-1]) * (targets[1:] - targets[:-1]))
    segment_of = np.repeat(np.arange(len(sources) - 1), sources[1:] - sources[:-1])
    cells = np.empty(starts[-1], np.int32)
    latest = np.full(len(target), -1, np.int32)
    count = first = 0
    word = -1
    # Taking each source word's tokens together replaces a hash table by an array over target words.
    for token in np.argsort(source):
        if source[token] != word:
            word, first = source[token], count
        segment = segment_of[token]
        width = targets[segment + 1] - targets[segment]
        cell = starts[segment] + (token - sources[segment]) * width
        for column in range(width):
            other = target[targets[segment] + column]
            if latest[other] < first:
                latest[other] = count
                count += 1
            cells[cell + column] = latest[other]
    return cells, count


@inlined
def diagonal_prior(row: int, rows: int, column: int, columns: int) -> float:
    distance = abs((row + 0.5) / rows - (column + 0.5) / columns)
    return 1.0 / (1.0 + (_TENSION * 2 * distance) ** 2)


@kernel
def _priors(
    source: np.ndarray, sources: np.ndarray, target: np.ndarray, targets: np.ndarray, size: int
) -> np.ndarray:
    priors = np.empty(size, np.float32)
    cell = 0
    for segment in range(len(sources) - 1):
        rows, columns = sources[segment + 1] - sources[segment], targets[segment + 1] - targets[segment]
        for row in range(rows):
            for column in range(columns):
                alike = likeness(source, sources[segment] + row, target, targets[segment] + column)
                gain = 1.0 + 40.0 * max(0.0, alike - 0.4) ** 2
                priors[cell] = gain * diagonal_prior(row, rows, column, columns)
                cell += 1
    return priors


@kernel
def agree(
    forward: np.ndarray, backward: np.ndarray, rows: int, columns: int, out: np.ndarray, sums: np.ndarray
) -> None:
    """The geometric mean of the posteriors that each direction gives one segment's cells."""
    sums[:columns] = _UNALIGNED
    for row in range(rows):
        for column in range(columns):
            sums[column] += forward[row * columns + column]
    for row in range(rows):
        total = np.float32(_UNALIGNED)
        for column in range(columns):
            total += backward[row * columns + column]
        for column in range(columns):
            cell = row * columns + column
            out[cell] = np.sqrt(forward[cell] * backward[cell] / (sums[column] * total))


@kernel
def favour_runs(
    forward: np.ndarray, backward: np.ndarray, rows: int, columns: int, posterior: np.ndarray
) -> None:
    """Raise the cells whose diagonal neighbours are likely links."""
    for row in range(rows):
        for column in range(columns):
            cell = row * columns + column
            before = posterior[cell - columns - 1] if row and column else np.float32(row == column)
            inside = row + 1 < rows and column + 1 < columns
            after = posterior[cell + columns + 1] if inside else np.float32(rows - row == columns - column)
            gain = np.float32(1.0) + np.float32(_NEIGHBOUR_GAIN) * (before + after)
            forward[cell] *= gain
            backward[cell] *= gain


@kernel
def _expect(
    sources: np.ndarray,
    targets: np.ndarray,
    priors: np.ndarray,
    words: tuple,
    stems: tuple,
    runs: bool,
    posterior: np.ndarray,
) -> None:
    """One E step. A level is cell numbers, pair counts, and the count of each token on either side."""
    word_cells, word_counts, source_counts, target_counts = words
    stem_cells, stem_counts, source_stems, target_stems = stems
    largest = np.max((sources[1:] - sources[:-1]) * (targets[1:] - targets[:-1]))
    forward, backward = np.empty(largest, np.float32), np.empty(largest, np.float32)
    sums = np.empty(np.max(targets[1:] - targets[:-1]), np.float32)
    smoothing, first = np.float32(_SMOOTHING), 0
    for segment in range(len(sources) - 1):
        rows, columns = sources[segment + 1] - sources[segment], targets[segment + 1] - targets[segment]
        for row in range(rows):
            source = sources[segment] + row
            for column in range(columns):
                cell, target = row * columns + column, targets[segment] + column
                word, stem = word_counts[word_cells[first + cell]], stem_counts[stem_cells[first + cell]]
                prior = priors[first + cell]
                forward[cell] = prior * (
                    word / (source_counts[source] + smoothing) + stem / (source_stems[source] + smoothing)
                )
                backward[cell] = prior * (
                    word / (target_counts[target] + smoothing) + stem / (target_stems[target] + smoothing)
                )
        out = posterior[first : first + rows * columns]
        agree(forward, backward, rows, columns, out, sums)
        if runs:
            favour_runs(forward, backward, rows, columns, out)
            agree(forward, backward, rows, columns, out, sums)
        first += rows * columns


@kernel
def _sum_by(cells: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    counts[:] = 0
    for cell in range(len(cells)):
        counts[cells[cell]] += weights[cell]


def _level(source_keys: np.ndarray, source: Tokens, target_keys: np.ndarray, target: Tokens) -> tuple:
    source_words, target_words = number_keys(source_keys)[0], number_keys(target_keys)[0]
    cells, pairs = _number_cells(source_words, source.offsets, target_words, target.offsets)
    frequencies = (np.bincount(words)[words].astype(np.float32) for words in (source_words, target_words))
    return cells, np.empty(pairs, np.float32), *frequencies


def _align_together(source: Tokens, target: Tokens) -> SoftLinks:
    source_spelling, target_spelling = spelling(source), spelling(target)
    words = _level(source.keys, source, target.keys, target)
    stems = _level(source_spelling.stem[source.types], source, target_spelling.stem[target.types], target)
    source_bigrams, target_bigrams = (
        source_spelling.bigrams[source.types],
        target_spelling.bigrams[target.types],
    )
    priors = _priors(source_bigrams, source.offsets, target_bigrams, target.offsets, len(words[0]))
    posterior = priors * np.float32(0.1)
    for round_ in range(_ROUNDS):
        for cells, counts, _, _ in (words, stems):
            _sum_by(cells, posterior, counts)
        _expect(source.offsets, target.offsets, priors, words, stems, round_ >= 2, posterior)
    cells = np.flatnonzero(posterior >= 0.02)
    starts = offsets_of(source.lengths * target.lengths)
    segment = np.searchsorted(starts, cells, side="right") - 1
    row, column = np.divmod(cells - starts[segment], target.lengths[segment])
    return SoftLinks(source.offsets[segment] + row, target.offsets[segment] + column, posterior[cells])


def align_softly(source: Tokens, target: Tokens) -> SoftLinks:
    """Learn from these segment pairs, and align them."""
    found = [SoftLinks(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
    for rows in groups_of(source.lengths * target.lengths, MAX_CELLS):
        links = _align_together(source.take(rows), target.take(rows))
        found.append(
            SoftLinks(
                links.source + source.offsets[rows[0]], links.target + target.offsets[rows[0]], links.weight
            )
        )
    return SoftLinks(*map(np.concatenate, zip(*found, strict=True)))


def align(source: Tokens, target: Tokens) -> Links:
    return align_softly(source, target).sure()
