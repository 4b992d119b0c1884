"""Why a word may be wrong: the source words at its place, and how the model's tables translate them."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from qe_spark.estimator import Estimator
from qe_spark.features.blocks import word_rows
from qe_spark.features.extractor import Extractor, group_names
from qe_spark.models.manifest import EVIDENCE
from qe_spark.tables import store
from qe_spark.tables.alignment import align_softly
from qe_spark.tables.ngrams import distinct_ngrams
from qe_spark.text.tokens import Tokens

_LONGEST_PHRASE = 3
_TRANSLATIONS = 6


@dataclass
class Evidence:
    # By a flagged word's place among all MT words: its partner's place in the source, and phrases there.
    words: dict[int, tuple[int, list[str]]] = field(default_factory=dict)
    # For a source phrase: each table that has it, and the translations with their shares and counts.
    phrases: dict[str, list[tuple[str, list[tuple[str, float, float | None]]]]] = field(default_factory=dict)


def find_evidence(estimator: Estimator, source: Tokens, mt: Tokens, flagged: np.ndarray) -> Evidence:
    """For each flagged word, its source word and the longest phrase around that which a table knows."""
    evidence = Evidence()
    if not flagged.any() or not estimator.table_locations():
        return evidence
    known = _translations(estimator, source)
    links, sources = _links(estimator, source, mt), source.lists(folded=True).to_pylist()
    for word in np.flatnonzero(flagged & (links >= 0)).tolist():
        link, words = int(links[word]), sources[mt.segments[word]]
        around = (
            " ".join(words[start : start + length])
            for length in range(_LONGEST_PHRASE, 1, -1)
            for start in range(max(0, link - length + 1), min(link, len(words) - length) + 1)
        )
        phrases = [words[link], *[phrase for phrase in around if phrase in known][:1]]
        evidence.words[word] = link, phrases
        evidence.phrases |= {phrase: known.get(phrase, []) for phrase in phrases}
    return evidence


def _translations(estimator: Estimator, source: Tokens) -> dict[str, list]:
    keys, known = distinct_ngrams(source, _LONGEST_PHRASE)[0], defaultdict(list)
    for name, location in estimator.table_locations().items():
        pairs = store.read_slice(location, keys, keys[:0]).sort_by(
            [("count", "descending"), ("target", "ascending")]
        )
        has_counts = estimator.manifest.tables[name].has_counts
        best: dict[str, list] = defaultdict(list)
        for phrase, target, count, total in _rows(pairs, "source", "target", "count", "source_total"):
            if len(best[phrase]) < _TRANSLATIONS:
                best[phrase].append(
                    (target, round(count / total, 3), round(count, 1) if has_counts else None)
                )
        for phrase, translations in best.items():
            known[phrase].append((name, translations))
    return known


def _rows(table: pa.Table, *names: str) -> zip:
    return zip(*(table[name].to_pylist() for name in names), strict=True)


def _links(estimator: Estimator, source: Tokens, mt: Tokens) -> np.ndarray:
    """The place of each MT word's partner in its source, or -1."""
    groups = group_names(estimator.manifest)
    if "lexical" in groups:
        # The model's own alignment, which needs no table and so asks no MT engine.
        needed = [name for name in groups[: groups.index("lexical") + 1] if name != "sbi"]
        extractor = Extractor(needed, (estimator.folder / EVIDENCE).joinpath, estimator.manifest, {})
        return extractor(source, mt, {}).blocks["links.words"][word_rows(mt)]
    # Other models have no alignment, so one is learnt from these segments. Failing that, go by position.
    segments = mt.segments
    shares = (np.arange(len(segments)) - mt.offsets[segments] + 0.5) / mt.lengths[segments]
    links = np.ceil(shares * source.lengths[segments]).astype(np.int64) - 1
    found = align_softly(source, mt)
    order = np.argsort(found.weight, kind="stable")
    links[found.target[order]] = (found.source - source.offsets[source.segments[found.source]])[order]
    return links
