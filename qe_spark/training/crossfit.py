"""Features for training. Each segment's come from tables and counts that never saw its post-edit."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.compiled import groups_of
from qe_spark.config import OWN_TABLE, TrainConfig
from qe_spark.features.blocks import LEVELS, UNKNOWN, Features
from qe_spark.features.extractor import GROUPS, Extractor, ngram_keys
from qe_spark.features.group import Labelled, View
from qe_spark.models.manifest import EVIDENCE, INDEXES, TABLES
from qe_spark.runner import LocalRunner, NgramKeys, Runner
from qe_spark.tables import store
from qe_spark.tables.alignment import MAX_CELLS
from qe_spark.tables.index import TableIndex, index_table
from qe_spark.tables.parallel import Part, align_parts, table_of_aligned
from qe_spark.training.corruption import corrupted_sample
from qe_spark.training.shards import SHARD_TOKENS, Shard
from qe_spark.training.splits import Splits

Moments = dict[str, np.ndarray]


@dataclass(frozen=True)
class Table:
    """A table in the work folder or the user's, and where its index is if it has one."""

    location: str
    info: store.TableInfo
    index: str


@dataclass(frozen=True)
class Prepared:
    """Features that any number of networks can train on, and what was learnt from all training segments."""

    splits: Splits
    whole: View
    tables: Mapping[str, Table]
    columns: dict[str, list[str]]
    moments: Moments
    train: list[Shard]
    dev: list[Shard]
    reserved: list[Shard]

    @property
    def labelled_levels(self) -> list[str]:
        return [level for level in LEVELS if self.moments[f"known.{level}"][1, 0]]


def prepare(
    runner: Runner,
    splits: Splits,
    sources: Mapping[str, str],
    groups: Sequence[str],
    config: TrainConfig,
    work: str,
) -> Prepared:
    """Learn and compute these groups for each fold and for the model. `sources` are the user's tables."""
    views = [View(splits.train, fold, config, f"{work}/view-{fold}") for fold in (None, *range(config.folds))]
    given = {
        name: Table(place, store.read_info(place), f"{work}/{INDEXES}/{name}")
        for name, place in sources.items()
    }
    runner.map(
        lambda table: index_table(table.location, table.index, config.phrase_length),
        list(given.values()),
        "Indexing tables",
    )
    if sum(part.cells for part in splits.train) <= MAX_CELLS:
        # A view this small is one task's work, and then the views run side by side.
        runner.map(
            lambda view: _learn(_translate(LocalRunner(), view, groups), groups), views, "Cross-fitting"
        )
    else:
        views = [_translate(runner, view, groups) for view in views]
        runner.map(partial(_learn, groups=groups), views, "Cross-fitting")
    return describe(runner, splits, views, lambda view: _own_table(view, groups) | given, groups)


def describe(
    runner: Runner,
    splits: Splits,
    views: Sequence[View],
    tables: Callable[[View], dict[str, Table]],
    groups: Sequence[str],
) -> Prepared:
    """The features of dev from the first view, and of each fold from its own."""
    tasks = [
        _Task(view, part, tables(view), groups, views[0])
        for view in views
        for part in (splits.dev if view.fold is None else splits.train)
    ]
    results = []
    by_unindexed: dict[tuple[tuple[str, str], ...], list[_Task]] = defaultdict(list)
    for task in tasks:
        by_unindexed[
            tuple((name, t.location) for name, t in task.tables.items() if not storage.exists(t.index))
        ].append(task)
    for unindexed, members in by_unindexed.items():
        results += runner.join(_Task.keys, members, dict(unindexed), _Task.describe, "Computing features")

    shards: dict[str, list[Shard]] = defaultdict(list)
    moments: Moments = {}
    for _, written, sums in results:
        for role, shard in written:
            shards[role].append(shard)
        _add(moments, sums)
    return Prepared(
        splits,
        views[0],
        tasks[0].tables,
        results[0][0],
        moments,
        shards["train"],
        shards["dev"],
        shards["reserved"],
    )


def _has_own_table(view: View, groups: Sequence[str]) -> bool:
    return view.config.own_table and "sbi" in groups


def _own_table(view: View, groups: Sequence[str]) -> dict[str, Table]:
    if not _has_own_table(view, groups):
        return {}
    location = f"{view.folder}/{TABLES}/{OWN_TABLE}"
    return {OWN_TABLE: Table(location, store.read_info(location), f"{view.folder}/{INDEXES}/{OWN_TABLE}")}


def _translate(runner: Runner, view: View, groups: Sequence[str]) -> View:
    """Align the view's segments, and build their table."""
    config = view.config
    if not {"sbi", "lexical"} & set(groups):
        return view
    view = replace(view, aligned=align_parts(runner, view.parts, view.read, f"{view.folder}/aligned"))
    if _has_own_table(view, groups):
        languages = config.source_lang, config.target_lang
        table_of_aligned(
            runner,
            view.aligned,
            f"{view.folder}/{TABLES}/{OWN_TABLE}",
            languages,
            config.phrase_length,
            config.translations,
        )
    return view


def _learn(view: View, groups: Sequence[str]) -> None:
    for table in _own_table(view, groups).values():
        index_table(table.location, table.index, view.config.phrase_length)
    for name in groups:
        if GROUPS[name].cross_fitted or view.fold is None:
            GROUPS[name].learn(view, f"{view.folder}/{EVIDENCE}/{name}")


def _add(total: Moments, more: Moments) -> None:
    for block, sums in more.items():
        total[block] = total.get(block, 0) + sums


def _moments(block: np.ndarray) -> np.ndarray:
    """[3, features]: count, sum and sum of squares."""
    squares = np.einsum("ij,ij->j", block, block, dtype=np.float64)
    return np.stack([np.full(block.shape[1], len(block)), block.sum(axis=0, dtype=np.float64), squares])


@dataclass(frozen=True)
class _Task:
    """The rows of one part that a view has not seen."""

    view: View
    part: Part
    tables: Mapping[str, Table]
    groups: Sequence[str]
    whole: View

    def rows(self) -> dict[str, pa.Table]:
        table, config = storage.read_parquet(self.part.location), self.view.config
        if self.view.fold is None:
            reserved = pc.field("reserved")
            return {"dev": table.filter(~reserved), "reserved": table.filter(reserved)}
        table = table.filter(pc.field("fold") == self.view.fold)
        train = table.filter(~pc.field("reserved"))
        train = pa.concat_tables([train, corrupted_sample(train, config.corrupted_share, config.scheme)])
        return {"train": train, "reserved": table.filter(pc.field("reserved"))}

    def keys(self) -> NgramKeys:
        segments = Labelled(pa.concat_tables(self.rows().values()))
        return ngram_keys(segments.source, segments.mt, self._infos(), self.view.config.phrase_length)

    def describe(
        self, slices: Mapping[str, pa.Table]
    ) -> tuple[dict[str, list[str]], list[tuple[str, Shard]], Moments]:
        config = self.view.config
        extractor = Extractor(self.groups, self._folder_of, config, self._infos())
        indexes = {
            name: TableIndex.from_pairs(slices[name], config.phrase_length)
            if name in slices
            else TableIndex.open(storage.local_folder(table.index))
            for name, table in self.tables.items()
        }
        written: list[tuple[str, Shard]] = []
        moments: Moments = {}
        for role, table in self.rows().items():
            sizes = np.add(*(pc.list_value_length(table[side]).to_numpy() for side in ("source", "mt")))
            for rows in groups_of(sizes + 1, SHARD_TOKENS):
                segments = Labelled(table.take(rows))
                features: Features = extractor(segments.source, segments.mt, indexes)
                if role == "train":
                    _add(moments, {block: _moments(features.blocks[block]) for block in extractor.columns})
                    known = {
                        level: segments.labels[f"labels.{level}"][:, None] != UNKNOWN for level in LEVELS
                    }
                    _add(moments, {f"known.{level}": _moments(flags) for level, flags in known.items()})
                features.blocks.update(
                    segments.labels, **{"target_lengths.segments": segments.target.lengths}
                )
                location = f"{self.view.folder}/features/{Path(self.part.location).name}-{len(written)}"
                written.append((role, Shard.write(location, features)))
        return extractor.columns, written, moments

    def _infos(self) -> dict[str, store.TableInfo]:
        return {name: table.info for name, table in self.tables.items()}

    def _folder_of(self, group: str) -> Path:
        view = self.view if GROUPS[group].cross_fitted else self.whole
        return view.learnt(group) if storage.exists(f"{view.folder}/{EVIDENCE}/{group}") else Path()
