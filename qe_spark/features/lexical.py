"""How well each word is explained by the other side, from a lexicon of words and stems and from spelling.

This also aligns the MT with its source.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from qe_spark.compiled import inlined, kernel
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks, word_rows
from qe_spark.features.counts import LOG_SCALE
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.tables.alignment import agree, diagonal_prior, favour_runs
from qe_spark.tables.build import merge_repeats, rank
from qe_spark.tables.index import KEY, SHARE, TableIndex, arrange, entry_range, prefetch_entries, short_key
from qe_spark.tables.lookup import capacity, clear, look_up, slot_of
from qe_spark.tables.store import TableInfo
from qe_spark.text.spelling import likeness, spelling
from qe_spark.text.tokens import PLACEHOLDER, Tokens

_TRANSLATIONS = 16
# "Gives" is the probability of the other word given this one, and "given" the reverse.
_FEATURES = (
    "best_gives", "best_given", "stem_best_gives", "stem_best_given", "best_likeness", "aligned",
    "link_weight", "link_gives", "link_given", "link_stem_given", "link_likeness", "link_distance",
    "found", "stem_found", "top", "stem_top", "top_missing", "jump", "skipped", "skipped_literal",
)  # fmt: skip
_FOUND, _TOP, _TOP_MISSING, _JUMP, _SKIPPED = (
    _FEATURES.index(name) for name in ("found", "top", "top_missing", "jump", "skipped")
)
_BEST_LIKENESS, _ALIGNED, _LINK_WEIGHT = map(_FEATURES.index, ("best_likeness", "aligned", "link_weight"))
_LINKED = 0.2
# Planes of a segment's cells.
_FORWARD, _BACKWARD, _LIKENESS, _POSTERIOR, _SCORES = 0, 2, 4, 5, 6


@inlined
def _spread(
    hits: np.ndarray,
    entries: np.ndarray,
    other: np.ndarray,
    scratch: tuple,
    cells: np.ndarray,
    steps: tuple,
    out: np.ndarray,
    level: int,
) -> None:
    """Write each word's translation probabilities into its cells, and note how much of them is there."""
    places, following = scratch
    prefetch_entries(entries, hits, 0, len(hits))
    mask = clear(places, 8 * len(other))
    for place in range(len(other)):
        key = short_key(other[place])
        slot = slot_of(places, mask, key)
        following[place] = places[slot, 1] - 1
        places[slot, 0], places[slot, 1] = key, place + 1
    shares = entries.view(np.float32)
    for word in range(len(hits)):
        found = top = missing = np.float32(0)
        low, high = entry_range(hits[word])
        for entry in range(low, high):
            share = shares[entry, SHARE]
            top = max(top, share)
            place = places[slot_of(places, mask, entries[entry, KEY]), 1] - 1
            if place < 0:
                missing = max(missing, share)
                continue
            found += share
            while place >= 0:
                cells[word * steps[0] + place * steps[1]] = share
                place = following[place]
        out[word, _FOUND + level], out[word, _TOP + level] = np.sqrt(found), top
        if not level:
            out[word, _TOP_MISSING] = missing


@inlined
def _summarise(
    planes: np.ndarray, gives: int, given: int, others: int, steps: tuple, out: np.ndarray, links: np.ndarray
) -> None:
    """Fill one side's rows from the cells, and link each word to its likeliest partner."""
    for word in range(len(links)):
        a = b = c = d = alike = total = np.float32(0)
        best, link = np.float32(-1), -1
        for other in range(others):
            cell = word * steps[0] + other * steps[1]
            a, b = max(a, planes[gives, cell]), max(b, planes[given, cell])
            c, d = max(c, planes[gives + 1, cell]), max(d, planes[given + 1, cell])
            alike, total = max(alike, planes[_LIKENESS, cell]), total + planes[_POSTERIOR, cell]
            if planes[_POSTERIOR, cell] > best:
                best, link = planes[_POSTERIOR, cell], other
        links[word] = link
        if link >= 0:
            cell = word * steps[0] + link * steps[1]
            out[word, 0], out[word, 1], out[word, 2], out[word, 3] = (
                np.sqrt(a),
                np.sqrt(b),
                np.sqrt(c),
                np.sqrt(d),
            )
            out[word, 4], out[word, 5], out[word, 6] = alike, total, best
            out[word, 7], out[word, 8] = np.sqrt(planes[gives, cell]), np.sqrt(planes[given, cell])
            out[word, 9], out[word, 10] = np.sqrt(planes[given + 1, cell]), planes[_LIKENESS, cell]
            out[word, 11] = abs((word + 0.5) / len(links) - (link + 0.5) / others)


@inlined
def _follow(links: np.ndarray, out: np.ndarray, other: np.ndarray, literal: np.ndarray) -> None:
    """How far each link is from the one before it, and how much that nothing explains lies between them."""
    previous = -1
    for word in range(len(links)):
        if out[word, _LINK_WEIGHT] > _LINKED:
            step = links[word] - previous - 1
            out[word, _JUMP] = np.sign(step) * np.sqrt(min(abs(step), 25))
            for skipped in range(previous + 1, min(links[word], previous + 9)):
                out[word, _SKIPPED] += max(0.0, 1 - other[skipped, _ALIGNED])
                out[word, _SKIPPED + 1] += literal[skipped] and other[skipped, _BEST_LIKENESS] < 1
            previous = links[word]


@kernel
def _compare(source: tuple, mt: tuple, forward: np.ndarray, backward: np.ndarray) -> tuple:
    """Each side is offsets, keys and lexicon hits [2, T] of words and stems, and three facts of each word."""
    sources, source_keys, source_hits, source_pairs, source_rarity, source_literal = source
    targets, mt_keys, mt_hits, mt_pairs, mt_rarity, mt_literal = mt
    segments = len(sources) - 1
    source_out = np.zeros((sources[-1], len(_FEATURES)), np.float32)
    mt_out = np.zeros((targets[-1] + segments, len(_FEATURES)), np.float32)
    source_links, mt_links = np.empty(len(source_out), np.int32), np.full(len(mt_out), -1, np.int32)
    heights, widths = sources[1:] - sources[:-1], targets[1:] - targets[:-1]
    planes = np.empty((_SCORES + 2, np.max(heights * widths)), np.float32)
    longest = max(np.max(heights), np.max(widths))
    scratch = np.empty((capacity(8 * longest), 2), np.int32), np.empty(longest, np.int32)
    sums = np.empty(longest, np.float32)
    forward_scores, backward_scores, posterior = planes[_SCORES], planes[_SCORES + 1], planes[_POSTERIOR]
    for segment in range(segments):
        rows, columns, s, t = heights[segment], widths[segment], sources[segment], targets[segment]
        first = t + segment + 1
        own_source, own_mt = source_out[s : s + rows], mt_out[first : first + columns]
        planes[:_LIKENESS, : rows * columns] = 0
        for level in range(2):
            _spread(
                source_hits[level, s : s + rows],
                forward,
                mt_keys[level, t : t + columns],
                scratch,
                planes[_FORWARD + level],
                (columns, 1),
                own_source,
                level,
            )
            _spread(
                mt_hits[level, t : t + columns],
                backward,
                source_keys[level, s : s + rows],
                scratch,
                planes[_BACKWARD + level],
                (1, columns),
                own_mt,
                level,
            )
        for row in range(rows):
            for column in range(columns):
                cell = row * columns + column
                alike = planes[_LIKENESS, cell] = likeness(source_pairs, s + row, mt_pairs, t + column)
                # Two words that the lexicon hardly knows may well belong together.
                guess = (
                    1e-5
                    + 0.02 * source_rarity[s + row] * mt_rarity[t + column]
                    + 3 * max(0.0, alike - 0.4) ** 2
                )
                prior = diagonal_prior(row, rows, column, columns)
                forward_scores[cell] = prior * (guess + planes[_FORWARD, cell] + planes[_FORWARD + 1, cell])
                backward_scores[cell] = prior * (
                    guess + planes[_BACKWARD, cell] + planes[_BACKWARD + 1, cell]
                )
        agree(forward_scores, backward_scores, rows, columns, posterior, sums)
        favour_runs(forward_scores, backward_scores, rows, columns, posterior)
        agree(forward_scores, backward_scores, rows, columns, posterior, sums)
        _summarise(planes, _FORWARD, _BACKWARD, columns, (columns, 1), own_source, source_links[s : s + rows])
        _summarise(planes, _BACKWARD, _FORWARD, rows, (1, columns), own_mt, mt_links[first : first + columns])
        _follow(source_links[s : s + rows], own_source, own_mt, mt_literal[t : t + columns])
        _follow(mt_links[first : first + columns], own_mt, own_source, source_literal[s : s + rows])
    return mt_out, source_out, mt_links, source_links


def _words_and_stems(tokens: Tokens) -> np.ndarray:
    return np.stack([tokens.keys, spelling(tokens).stem[tokens.types]])


def _linked_pairs(view: View) -> Iterator[pa.Table]:
    for part in view.aligned:
        source, target, links = part.read()
        keys = _words_and_stems(source)[:, links.source], _words_and_stems(target)[:, links.target]
        yield pa.table(
            {
                "source_key": keys[0].ravel(),
                "target_key": keys[1].ravel(),
                "count": np.tile(links.weight, 2).astype(np.float64),
            }
        )


class Lexical(FeatureGroup):
    """`links` blocks give each word's partner by its place in the other side of the segment, or -1."""

    columns = {"lexical.words": _FEATURES, "lexical.source_words": _FEATURES}

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        stream = _linked_pairs(view)
        pairs = merge_repeats(next(stream))
        for more in stream:
            pairs = merge_repeats(pa.concat_tables([pairs, more]))
        arrays: list[np.ndarray] = []
        for side, other, flag in (("source", "target", "forward"), ("target", "source", "backward")):
            best = rank(pairs, side, _TRANSLATIONS)
            best = best.filter(best[flag])
            shares = best["count"].to_numpy() / (best[f"{side}_total"].to_numpy() + 0.5)
            arrays += arrange(best[f"{side}_key"].to_numpy(), best[f"{other}_key"].to_numpy(), shares)
        TableIndex(*arrays).save(folder)

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        self._lexicon = TableIndex.open(folder)

    def compute(self, batch: Batch) -> Blocks:
        def side(tokens: Tokens, slots: np.ndarray, log_counts: np.ndarray) -> tuple:
            keys = _words_and_stems(tokens)
            hits = look_up(slots, keys.ravel()).reshape(keys.shape)
            rarity = np.exp(log_counts * np.float32(-0.5 / LOG_SCALE))
            return (
                tokens.offsets,
                keys,
                hits,
                spelling(tokens).bigrams[tokens.types],
                rarity,
                tokens.kinds >= PLACEHOLDER,
            )

        lexicon = self._lexicon
        source = side(batch.source, lexicon.forward_slots, batch.layers["source_words"]["count"])
        mt = side(batch.mt, lexicon.backward_slots, batch.layers["words"]["count"][word_rows(batch.mt)])
        names = "lexical.words", "lexical.source_words", "links.words", "links.source_words"
        return dict(zip(names, _compare(source, mt, lexicon.forward, lexicon.backward), strict=True))
