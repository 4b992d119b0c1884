"""An engine's translations so far: a folder with a Parquet file for each batch, which any job may add to."""

import time
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.tables.lookup import build_slots, look_up
from qe_spark.text.hashing import phrase_keys

BATCH_PHRASES = 5_000


def cached_translations(
    folder: str, phrases: pa.Array, translate: Callable[[list[str]], list[str]]
) -> pa.Array:
    """Translate distinct phrases, asking only for those that the folder lacks. The oldest answer holds."""
    keys = phrase_keys(phrases)
    slots, missing = build_slots(keys, np.arange(1, len(keys) + 1)), np.ones(len(keys), bool)
    places, found = [np.empty(0, np.int64)], [pa.array([], pa.string())]
    for part in storage.list_files(folder, ".parquet"):
        asked = look_up(slots, _keys_of(part)) - 1
        rows = np.flatnonzero(asked >= 0)
        if len(rows := rows[missing[asked[rows]]]):
            missing[asked[rows]] = False
            places.append(asked[rows])
            found.append(
                storage.read_parquet(part, ["translation"])["translation"].take(rows).combine_chunks()
            )
    new = np.flatnonzero(missing)
    for start in range(0, len(new), BATCH_PHRASES):
        places.append(rows := new[start : start + BATCH_PHRASES])
        found.append(pa.array(translate(phrases.take(rows).to_pylist()), pa.string()))
        _add(folder, pa.table({"key": keys[rows], "phrase": phrases.take(rows), "translation": found[-1]}))
    return pa.concat_arrays(found).take(np.argsort(np.concatenate(places)))


@lru_cache(maxsize=4096)
def _keys_of(part: str) -> np.ndarray:
    try:
        return storage.read_parquet(part, ["key"])["key"].to_numpy().copy()
    except (pa.ArrowException, KeyError, OSError):
        raise InputError(f"{part}: this part of an engine's cache cannot be read. Delete it") from None


def _add(folder: str, batch: pa.Table) -> None:
    storage.write_parquet(f"{folder}/{time.time_ns()}-{uuid.uuid4().hex}.parquet", batch)


def default_cache() -> str:
    """Readable by its owner alone, as it holds pieces of their texts."""
    from platformdirs import user_cache_path

    folder: Path = user_cache_path("qe-spark") / "engines"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(folder)
