"""The feature groups that some settings call for, applied together."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from qe_spark.config import PAPER_NETWORKS, ModelSettings
from qe_spark.features.baseline import Baseline
from qe_spark.features.bilingual import Bilingual
from qe_spark.features.blocks import Features
from qe_spark.features.bow import BagOfWords
from qe_spark.features.doc2vec import Doc2Vec
from qe_spark.features.encoder import Encoder
from qe_spark.features.fluency import Fluency
from qe_spark.features.group import Batch, FeatureGroup
from qe_spark.features.lexical import Lexical
from qe_spark.features.memory import Memory
from qe_spark.features.surface import Surface
from qe_spark.runner import NgramKeys
from qe_spark.tables.index import TableIndex
from qe_spark.tables.ngrams import distinct_ngrams
from qe_spark.tables.store import TableInfo
from qe_spark.text.tokens import Tokens

GROUPS: dict[str, type[FeatureGroup]] = {
    "sbi": Bilingual,
    "surface": Surface,
    "fluency": Fluency,
    "lexical": Lexical,
    "memory": Memory,
    "encoder": Encoder,
    "baseline": Baseline,
    "bow": BagOfWords,
    "doc2vec": Doc2Vec,
}


def group_names(settings: ModelSettings) -> list[str]:
    """The groups to compute, in order: a group may use what earlier ones learnt and gave."""
    if settings.architecture in ("bow", "doc2vec"):
        return [settings.architecture]
    if settings.is_compact:
        names = ["sbi"] * ("sbi" not in settings.without) + ["surface", "fluency", "lexical", "memory"]
        names += ["encoder"] * (settings.architecture == "encoder")
    else:
        names = ["sbi"] + ["fluency", "lexical", "baseline"] * ("baseline" in settings.features)
    return [*names, *settings.similarities]


def input_columns(settings: ModelSettings, columns: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Of the blocks that were computed, perhaps for several networks, those that this one reads."""
    wanted = set(group_names(settings)) - set(settings.without)
    if settings.architecture in PAPER_NETWORKS:
        # The baseline alone needs the tables but not their features, and no source word is judged.
        wanted -= {"sbi"} - set(settings.features.split("+"))
        columns = {block: names for block, names in columns.items() if not block.endswith(".source_words")}
    return {
        block: list(names) for block, names in columns.items() if names and block.partition(".")[0] in wanted
    }


def ngram_keys(source: Tokens, mt: Tokens, tables: Mapping[str, TableInfo], longest_target: int) -> NgramKeys:
    """What a batch asks of the tables."""
    longest_source = max((info.longest_source for info in tables.values()), default=1)
    return distinct_ngrams(source, longest_source)[0], distinct_ngrams(mt, longest_target)[0]


class Extractor:
    def __init__(
        self,
        names: Sequence[str],
        folder_of: Callable[[str], Path],
        settings: ModelSettings,
        tables: Mapping[str, TableInfo],
    ) -> None:
        self.groups = {name: GROUPS[name](folder_of(name), settings, tables) for name in names}
        self.columns = {
            block: list(names) for group in self.groups.values() for block, names in group.columns.items()
        }

    def __call__(self, source: Tokens, mt: Tokens, tables: Mapping[str, TableIndex]) -> Features:
        batch = Batch(source, mt, tables)
        for group in self.groups.values():
            batch.blocks.update(group.compute(batch))
        return Features(mt.lengths.astype(np.int64), source.lengths.astype(np.int64), batch.blocks)
