"""Putting a trained network and all that it reads into one folder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from qe_spark import storage
from qe_spark.config import TrainConfig
from qe_spark.features.extractor import group_names
from qe_spark.features.group import Labelled
from qe_spark.models import drift
from qe_spark.models import manifest as files
from qe_spark.models.inference import load_network
from qe_spark.tables import store
from qe_spark.training.crossfit import Prepared
from qe_spark.training.splits import rows_of
from qe_spark.training.tuning import Judged, calibrate, choose_thresholds, held_out_efforts


def assemble(
    folder: Path, prepared: Prepared, config: TrainConfig, columns: Mapping[str, list[str]], weights: bytes
) -> tuple[files.Manifest, Judged]:
    """Tune on dev and write the model. Also returns the network's logits for dev."""
    groups = group_names(config)
    for group in groups:
        if storage.exists(learnt := f"{prepared.whole.folder}/{files.EVIDENCE}/{group}"):
            storage.copy_folder(learnt, str(folder / files.EVIDENCE / group))
    storage.write_bytes(str(folder / files.WEIGHTS), weights)
    network = load_network(config, columns, folder / files.WEIGHTS)
    dev = Judged.of(network, prepared.dev)
    # A level that had no labels to learn from is not predicted.
    calibration = calibrate(dev, [level for level in network.levels if level in prepared.labelled_levels])
    storage.write_parquet(
        str(folder / files.HELD_OUT), held_out_efforts(network, prepared.reserved, calibration)
    )

    tables = prepared.tables if "sbi" in groups else {}
    for name, table in tables.items():
        if not table.info.engine:
            _copy_table(table.location, str(folder / files.TABLES / name))
            if storage.exists(table.index):
                storage.copy_folder(table.index, str(folder / files.INDEXES / name))
    inherited = storage.list_files(f"{prepared.whole.folder}/{files.DIGESTS}")
    own = [part.location for part in (*prepared.splits.train, *prepared.splits.dev)]
    for number, part in enumerate([*own, *inherited]):
        storage.write_parquet(
            f"{folder}/{files.DIGESTS}/{number}.parquet", storage.read_parquet(part, ["digest"])
        )

    familiarity = _write_vocabulary(folder / files.VOCABULARY, prepared)
    manifest = files.Manifest(
        **dict(config.model_settings()),
        columns=dict(columns),
        tables={name: table.info for name, table in tables.items()},
        calibration=calibration,
        thresholds=choose_thresholds(dev, calibration, steadied=config.is_compact),
        familiarity=familiarity,
        training_segments=rows_of(prepared.splits.train),
        checksums=files.checksums(folder),
    )
    files.write_manifest(folder, manifest)
    return manifest, dev


def _copy_table(table: str, copy: str) -> None:
    """Without the segments that it was built from."""
    for part in store.parts(table):
        storage.write_bytes(f"{copy}/{part.rpartition('/')[2]}", storage.read_bytes(part))
    store.write_info(copy, store.read_info(table))


def _write_vocabulary(folder: Path, prepared: Prepared) -> dict[str, float]:
    """Returns how familiar it finds the dev data."""
    for side in ("source", "mt"):
        drift.write_vocabulary((getattr(part, side) for part in prepared.whole.segments()), str(folder), side)
    dev = (Labelled(storage.read_parquet(part.location)) for part in prepared.splits.dev)
    return drift.familiarity(
        np.sum([drift.familiar_words(folder, part.source, part.mt) for part in dev], axis=0)
    )
