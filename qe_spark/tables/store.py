"""A translation table on disk: a folder of Parquet files and a description."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from qe_spark import storage
from qe_spark.errors import InputError

FORMAT_VERSION = 1
DESCRIPTION = "_table.json"

# Phrases are folded words joined by spaces. `forward` marks one of the best translations of `source`,
# and `backward` one of the best of `target`. Totals are taken before pruning.
SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("target", pa.string()),
        ("count", pa.float64()),
        ("source_total", pa.float64()),
        ("target_total", pa.float64()),
        ("forward", pa.bool_()),
        ("backward", pa.bool_()),
        ("source_key", pa.int64()),
        ("target_key", pa.int64()),
    ]
)


class TableInfo(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    source_lang: str
    target_lang: str
    pairs: int
    has_counts: bool
    longest_source: int
    longest_target: int
    translations: int
    forward: bool = True
    backward: bool = True
    # An engine's translations are not stored in a model: they are fetched for each input.
    engine: bool = False


def write_info(table: str, info: TableInfo) -> None:
    """Written last: a folder without it is not a table."""
    storage.write_bytes(f"{table}/{DESCRIPTION}", info.model_dump_json(indent=2).encode())


def is_table(location: str) -> bool:
    return storage.exists(f"{location}/{DESCRIPTION}")


def read_info(table: str) -> TableInfo:
    if not is_table(table):
        raise InputError(f"{table}: not a finished table, as it has no {DESCRIPTION}")
    try:
        described = json.loads(storage.read_bytes(f"{table}/{DESCRIPTION}"))
        if described["format_version"] > FORMAT_VERSION:
            raise InputError(f"{table}: table format {described['format_version']} needs a newer qe-spark")
        return TableInfo(**described)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{table}: {DESCRIPTION} is damaged: {error}") from error


def parts(table: str) -> list[str]:
    return storage.list_files(table, ".parquet")


def read_pairs(table: str) -> pa.Table:
    return pa.concat_tables([SCHEMA.empty_table(), *map(storage.read_parquet, parts(table))])


def read_slice(table: str, source_keys: np.ndarray, target_keys: np.ndarray) -> pa.Table:
    """The pairs that a batch can use, each once, found by scanning one part at a time."""
    wanted = (pc.field("forward") & pc.field("source_key").isin(source_keys)) | (
        pc.field("backward") & pc.field("target_key").isin(target_keys)
    )
    slices = (storage.read_parquet(part).filter(wanted) for part in parts(table))
    return pa.concat_tables([SCHEMA.empty_table(), *slices])
