"""A model's folder, and the file that describes it."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from qe_spark.config import ModelSettings
from qe_spark.errors import ModelError
from qe_spark.models.prediction import Calibration
from qe_spark.tables.store import TableInfo

FORMAT_VERSION = 1
MANIFEST, WEIGHTS, HELD_OUT = "model.json", "weights.safetensors", "held_out.parquet"
TABLES, INDEXES, EVIDENCE, DIGESTS, VOCABULARY = "tables", "indexes", "evidence", "digests", "vocabulary"


class Manifest(ModelSettings):
    format_version: int = FORMAT_VERSION
    columns: dict[str, list[str]]
    tables: dict[str, TableInfo]
    calibration: Calibration
    thresholds: dict[str, dict[str, float]]
    # The shares of familiar words in the dev data, against which drift is judged.
    familiarity: dict[str, float]
    training_segments: int
    checksums: dict[str, int]

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(self.calibration.levels)

    @property
    def digest(self) -> str:
        """Names the model by its content."""
        return _digest(self.model_dump(mode="json", exclude_unset=True))


class _Versioned(BaseModel):
    format_version: int
    digest: str


def _digest(content: dict) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _checksum(file: Path) -> int:
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def checksums(folder: Path) -> dict[str, int]:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): _checksum(file) for file in files}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = manifest.model_dump(mode="json")
    (folder / MANIFEST).write_text(json.dumps({"digest": _digest(content), **content}, indent=1))


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not file.is_file():
        raise ModelError(f"{folder}: not a model, as it has no {MANIFEST}")
    try:
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and content.get("format_version", 0) > FORMAT_VERSION:
            raise ModelError(
                f"{folder}: the model is in format {content['format_version']}, and this qe-spark reads "
                f"formats up to {FORMAT_VERSION}. Upgrade qe-spark"
            )
        stated = _Versioned.model_validate(content).digest
        del content["digest"]
        if _digest(content) != stated:
            raise ValueError("its content is not what was written")
        return Manifest.model_validate(content)
    except (ValidationError, ValueError, TypeError) as error:
        raise ModelError(f"{file}: the model is damaged: {error}") from None


def verify(folder: Path, manifest: Manifest, names: Iterable[str]) -> None:
    """Refuse a model in which one of these files is missing or changed."""
    for name in names:
        if not (file := folder / name).is_file():
            raise ModelError(f"{file}: the model is damaged: this file is missing")
        if _checksum(file) != manifest.checksums[name]:
            raise ModelError(f"{file}: the model is damaged: this file is not what was written")
