"""What a group of features is: something learnt from training segments, and a way to apply it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.config import ModelSettings, TrainConfig
from qe_spark.features.blocks import UNKNOWN, Blocks, on_word_rows
from qe_spark.tables.index import TableIndex
from qe_spark.tables.parallel import AlignedPart, Part
from qe_spark.tables.store import TableInfo
from qe_spark.text.tokens import Tokens


@dataclass
class Batch:
    """Segments to describe, the tables that they probe, and the blocks that earlier groups gave."""

    source: Tokens
    mt: Tokens
    tables: Mapping[str, TableIndex] = field(default_factory=dict)
    blocks: Blocks = field(default_factory=dict)
    # By level: keys of each row, such as its word or class, that several groups build patterns from.
    layers: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)


class Labelled:
    """Training segments. `target` is the post-edit or, without one, the MT's words that are tagged OK."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    @cached_property
    def source(self) -> Tokens:
        return Tokens.from_lists(self.table["source"])

    @cached_property
    def mt(self) -> Tokens:
        return Tokens.from_lists(self.table["mt"])

    @cached_property
    def target(self) -> Tokens:
        return Tokens.from_lists(self.table["target"])

    @cached_property
    def labels(self) -> Blocks:
        """1 for BAD, 0 for OK, or `UNKNOWN`."""
        return {
            "labels.words": on_word_rows(self.mt, self._tags("word_tags", self.mt.lengths), UNKNOWN),
            "labels.gaps": self._tags("gap_tags", self.mt.lengths + 1),
            "labels.source_words": self._tags("source_tags", self.source.lengths),
            "labels.segments": self.table["hter"].fill_null(UNKNOWN).to_numpy().astype(np.float32),
        }

    def _tags(self, name: str, lengths: np.ndarray) -> np.ndarray:
        tags = np.full(lengths.sum(), UNKNOWN, np.float32)
        known = np.repeat(self.table[name].is_valid().to_numpy(), lengths)
        tags[known] = pc.list_flatten(self.table[name]).cast(pa.float32()).fill_null(UNKNOWN).to_numpy()
        return tags


@dataclass(frozen=True)
class View:
    """The training segments outside one fold. What they teach describes that fold without leaking."""

    parts: Sequence[Part]
    # None leaves no fold out: that view goes into the model.
    fold: int | None
    config: TrainConfig
    folder: str
    # The view's sources aligned with their targets.
    aligned: Sequence[AlignedPart] = ()

    def read(self, part: Part) -> pa.Table:
        table = storage.read_parquet(part.location)
        return table if self.fold is None else table.filter(pc.field("fold") != self.fold)

    def segments(self) -> Iterator[Labelled]:
        """One part at a time, so that memory stays flat."""
        return (Labelled(table) for table in map(self.read, self.parts) if len(table))

    def learnt(self, group: str) -> Path:
        """The files of a group that was learnt earlier."""
        return storage.local_folder(f"{self.folder}/evidence/{group}")


class FeatureGroup:
    """Subclasses are listed in `features.extractor`."""

    # The feature names in each block that networks read. A block that is not listed is not standardised.
    columns: Mapping[str, Sequence[str]]
    # A group that never sees post-edits or labels is learnt once, for all folds.
    cross_fitted = True

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        """Write into `folder` what the group needs. One task runs this, streaming the view's segments."""

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        """Open what `learn` wrote."""

    def compute(self, batch: Batch) -> Blocks:
        raise NotImplementedError
