"""From a job's Parquet parts to the format that the output's name asks for, whole or not at all."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.formats import jsonl
from qe_spark.formats.columns import put, visible
from qe_spark.formats.corpus import Corpus, read_scored
from qe_spark.formats.inputs import find_inputs, format_of
from qe_spark.runner import LocalRunner, Runner

__all__ = ["check_output", "describe", "publish", "read_scored"]

# Lists what a folder of ours holds, and so what --overwrite may delete. It is written last.
MANIFEST = "_qe_spark.json"


def describe(table: pa.Table, corpus: Corpus | bool) -> pa.Table:
    """Drop the hidden columns and add `tokenized`, so that the output can be read again as it was."""
    tokenized = corpus if isinstance(corpus, bool) else corpus.tokenized
    return put(visible(table), "tokenized", pa.repeat(tokenized, len(table)))


def check_output(location: str, overwrite: bool, inputs: Sequence[str] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy something."""
    location = storage.absolute(location)
    kind = format_of(location)
    if kind not in ("parquet", "jsonl"):
        raise QeError(f"{location}: the name shows no output format. End it in .parquet or .jsonl")
    system, path = storage.locate(location)
    info = system.get_file_info(path)
    if info.type == fs.FileType.NotFound:
        return
    _protect_inputs(location, inputs)
    if not overwrite:
        raise QeError(f"{location} exists. Choose another name, or replace it with --overwrite")
    if not info.is_file and (strays := _strays(location)):
        raise QeError(f"{location} holds {strays[0]}, which is no earlier output. Choose another name")


def publish(
    parts: Sequence[str],
    location: str,
    corpus: Corpus,
    overwrite: bool,
    runner: Runner | None = None,
    details: Mapping[str, Any] | None = None,
) -> None:
    """Write the parts, which are in input order and stay where they are. A folder records `details`."""
    location = storage.absolute(location)
    check_output(location, overwrite, [corpus.location])
    if format_of(location) == "parquet":
        with _new_folder(
            location, {"input": corpus.location, "digest": corpus.digest, **(details or {})}
        ) as d:
            for index, part in enumerate(parts):
                _copy(part, f"{d}/part-{index:06}.parquet")
    else:
        _write_jsonl(parts, location, runner or LocalRunner())


def _protect_inputs(location: str, inputs: Sequence[str]) -> None:
    def real(place: str) -> str:
        return os.path.realpath(storage.locate(place)[1]) if storage.is_local(place) else place

    output = real(location)
    for file in (
        file for given in inputs for found in find_inputs(given, quiet=True) for file in found.files
    ):
        if f"{real(file)}/".startswith(f"{output}/"):
            raise QeError(f"{location} is part of the input, and is never replaced. Choose another name")


def _contents(folder: str) -> list[str]:
    system, path = storage.locate(folder)
    found = system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return sorted(info.path[len(path) + 1 :] for info in found if info.is_file)


def _strays(folder: str) -> list[str]:
    """The files in `folder` that no job of ours wrote."""
    ours = {MANIFEST, ".DS_Store"}
    if storage.exists(f"{folder}/{MANIFEST}"):
        ours.update(json.loads(storage.read_bytes(f"{folder}/{MANIFEST}"))["files"], ["_SUCCESS"])
    return [name for name in _contents(folder) if name not in ours]


@contextmanager
def _new_folder(location: str, details: Mapping[str, Any]) -> Iterator[str]:
    """A draft folder that takes the place of `location` once it is complete."""
    parent, _, name = location.rpartition("/")
    draft = f"{parent}/.{name}.{uuid.uuid4().hex}"
    try:
        yield draft
        manifest = json.dumps({**details, "files": _contents(draft)}, indent=1, default=str)
        storage.write_bytes(f"{draft}/{MANIFEST}", manifest.encode())
        (_swap if storage.is_local(location) else _move_objects)(draft, location)
    finally:
        storage.remove(draft)


def _swap(draft: str, location: str) -> None:
    new, place = Path(storage.locate(draft)[1]), Path(storage.locate(location)[1])
    (new / "_SUCCESS").touch()
    earlier = new.with_name(f"{new.name}.earlier")
    if place.exists():
        place.rename(earlier)
    try:
        new.rename(place)
    except BaseException:
        if earlier.exists():
            earlier.rename(place)
        raise
    earlier.unlink() if earlier.is_symlink() else storage.remove(str(earlier))


def _move_objects(draft: str, location: str) -> None:
    """An object store cannot rename a folder, so `_SUCCESS` is absent while its files change."""
    system, path = storage.locate(location)
    storage.remove(location if system.get_file_info(path).is_file else f"{location}/_SUCCESS")
    names = _contents(draft)
    for name in set(_contents(location)) - set(names):
        system.delete_file(f"{path}/{name}")
    for name in names:
        system.move(f"{storage.locate(draft)[1]}/{name}", f"{path}/{name}")
    storage.write_bytes(f"{location}/_SUCCESS", b"")


def _copy(source: str, destination: str) -> None:
    if storage.is_local(source) and storage.is_local(destination):
        origin, link = Path(storage.locate(source)[1]), Path(storage.locate(destination)[1])
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Another disk, or one without links.
            link.hardlink_to(origin)
            return
    storage.write_bytes(destination, storage.read_bytes(source))


def _write_jsonl(parts: Sequence[str], location: str, runner: Runner) -> None:
    codec = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}.get(location.rpartition(".")[2])

    def encode(part: str) -> str:
        # Packed streams can be joined end to end, so tasks do the packing too.
        with storage.create(f"{part}.lines") as stream:
            packed = pa.CompressedOutputStream(stream, codec) if codec else stream
            packed.write(jsonl.encode(visible(storage.read_parquet(part))))
            packed.close()
        return f"{part}.lines"

    fragments = runner.map(encode, parts, "Writing")
    with storage.create(location) as stream:
        for fragment in fragments:
            stream.write(storage.read_bytes(fragment))
            storage.remove(fragment)
