"""Telling whether a Moses table or an ARPA file was built from the training post-edits.

The sign is that it knows long phrases which a post-editor wrote just once, and the MT never.
"""

import numpy as np

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.features.arpa import read_arpa
from qe_spark.features.group import Labelled
from qe_spark.runner import Runner
from qe_spark.tables import store
from qe_spark.tables.ngrams import ngram_grid
from qe_spark.training.splits import Splits

_LONGEST, _SHORTEST, _FEWEST_PHRASES, _PARTS = 5, 3, 100, 3
# By phrase length. A table holds only the phrases that fit its alignment, and a language model all.
# On WMT16, a table has 42% of three words and 23% of five from its own segments, and 5% and 1% from others.
_MOST_IN_TABLE = {3: 0.25, 4: 0.15, 5: 0.1}
_MOST_IN_ARPA = {3: 0.9, 4: 0.6, 5: 0.4}


def novel_phrases(splits: Splits, length: int) -> np.ndarray:
    """The keys of such phrases, in some of the training segments."""
    edited = splits.train[: len(splits.train) - splits.taught]
    parts = [Labelled(storage.read_parquet(part.location, ["mt", "target"])) for part in edited[:_PARTS]]
    written, machine = (
        np.concatenate([ngram_grid(tokens.offsets, tokens.keys, length)[-1] for tokens in side])
        for side in ([part.target for part in parts], [part.mt for part in parts])
    )
    keys, counts = np.unique(written[written != 0], return_counts=True)
    return np.setdiff1d(keys[counts == 1], machine)


def check_table(runner: Runner, table: str, shown: str, splits: Splits) -> None:
    length = min(_LONGEST, store.read_info(table).longest_target)
    if length < _SHORTEST:
        return
    novel = novel_phrases(splits, length)

    def known(part: str) -> np.ndarray:
        return novel[np.isin(novel, storage.read_parquet(part, ["target_key"])["target_key"].to_numpy())]

    found = np.unique(np.concatenate(runner.map(known, store.parts(table), "Looking for overlap")))
    _judge(shown, len(found), len(novel), length, _MOST_IN_TABLE[length])


def check_arpa(location: str, splits: Splits) -> None:
    keys, order = read_arpa(location)
    if order >= _SHORTEST:
        novel = novel_phrases(splits, order)
        _judge(location, int(np.isin(novel, keys).sum()), len(novel), order, _MOST_IN_ARPA[order])


def _judge(shown: str, known: int, novel: int, length: int, most: float) -> None:
    if novel >= _FEWEST_PHRASES and known > most * novel:
        raise InputError(
            f"{shown}: it seems to be built from the training post-edits, as it holds {known / novel:.0%} "
            f"of the {length}-word phrases that a post-editor wrote only once. A model would trust it too "
            "much. Build it without them, or give --table the corpus itself, from which they are taken out. "
            "If it never saw them, set `check_leaks: false`"
        )
