"""Going on from a trained model: its tables and counts stay, and its network learns from new segments."""

from dataclasses import replace

import numpy as np

from qe_spark import storage
from qe_spark.config import Choices, ModelSettings, TrainConfig
from qe_spark.errors import InputError, ModelError
from qe_spark.estimator import Estimator
from qe_spark.features.extractor import group_names
from qe_spark.features.group import View
from qe_spark.models.manifest import DIGESTS, INDEXES, TABLES
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.tables.parallel import Part
from qe_spark.training.crossfit import Prepared, Table, describe
from qe_spark.training.splits import FEWEST_SOURCES, Splits, rows_of

# The rest of a model's settings shape its features or its network.
_FREE = ("threshold_metric", "dropout", "synthetic_labels", "tuned_layers")


def inherit(choices: Choices, start: Estimator) -> None:
    """Add the model's settings to the user's, who may not contradict them."""
    start.verify()
    manifest = start.manifest
    if any(info.engine for info in manifest.tables.values()):
        raise ModelError(f"{start.folder}: a model that needs an MT engine cannot be continued")
    chosen = choices.config("", "")
    if chosen.tables:
        raise InputError(f"--from keeps the tables of {start.folder}, so name no others")
    for name, field in ModelSettings.model_fields.items():
        value = getattr(manifest, name)
        if name in choices.values and name not in _FREE and getattr(chosen, name) != value:
            raise InputError(f"{name}: {start.folder} has {value}, which --from cannot change")
        # Naming the default scheme would derive gap tags again.
        if name != "synthetic_labels" and (name, value) != ("scheme", field.default):
            choices.values.setdefault(name, value)
    if choices.config("", "").tuned_layers < manifest.tuned_layers:
        raise InputError(
            f"tuned_layers: {start.folder} has {manifest.tuned_layers}, which --from cannot lower"
        )


def prepare_from(
    runner: Runner, splits: Splits, start: Estimator, config: TrainConfig, work: str
) -> Prepared:
    """Features from the model's own evidence. That has seen none of the segments, so one fold is enough."""
    folder = f"{work}/start"
    storage.copy_folder(str(start.folder), folder)

    def unseen(part: Part) -> Part:
        known = [storage.read_parquet(file)["digest"] for file in storage.list_files(f"{folder}/{DIGESTS}")]
        rows = storage.read_parquet(part.location)
        rows = rows.filter(~np.isin(rows["digest"].to_numpy(), np.concatenate(known)))
        storage.write_parquet(f"{part.location}.unseen", rows)
        return part._replace(location=f"{part.location}.unseen", rows=len(rows))

    train, dev = (
        [part for part in runner.map(unseen, parts, "Looking for overlap") if part.rows]
        for parts in (splits.train, splits.dev)
    )
    if rows_of(train) < FEWEST_SOURCES // 2 or not dev:
        raise InputError(f"{start.folder} has seen too many of these segments' sources. Train without --from")
    if seen := rows_of([*splits.train, *splits.dev]) - rows_of([*train, *dev]):
        note(f"Left out {seen:,} segments whose source {start.folder} has seen.")
    tables = {
        name: Table(f"{folder}/{TABLES}/{name}", info, f"{folder}/{INDEXES}/{name}")
        for name, info in start.manifest.tables.items()
    }
    views = [View(train, fold, config, folder) for fold in (None, 0)]
    return describe(
        runner, replace(splits, train=train, dev=dev), views, lambda _: tables, group_names(config)
    )
