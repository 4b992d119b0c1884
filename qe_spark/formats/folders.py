"""Output folders that appear whole, and that know their own files, so that nothing else is ever replaced."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pyarrow import fs

from qe_spark import storage

MANIFEST = "_qe_spark.json"
_FINISHED = "_SUCCESS"


def strays(folder: str) -> list[str]:
    """The files in `folder` that no job of ours wrote."""
    ours = {".DS_Store"}
    with suppress(OSError, ValueError, KeyError):
        ours.update(json.loads(storage.read_bytes(f"{folder}/{MANIFEST}"))["files"], [MANIFEST, _FINISHED])
    return [name for name in _contents(folder) if name not in ours]


@contextmanager
def new_folder(location: str, details: Mapping[str, Any]) -> Iterator[str]:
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


def copy_file(source: str, destination: str) -> None:
    """Costs neither time nor space where both are on one disk."""
    if storage.is_local(source) and storage.is_local(destination):
        origin, link = Path(storage.locate(source)[1]), Path(storage.locate(destination)[1])
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Another disk, or one without links.
            link.hardlink_to(origin)
            return
    storage.write_bytes(destination, storage.read_bytes(source))


def _contents(folder: str) -> list[str]:
    system, path = storage.locate(folder)
    found = system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return sorted(info.path[len(path) + 1 :] for info in found if info.is_file)


def _swap(draft: str, location: str) -> None:
    new, place = Path(storage.locate(draft)[1]), Path(storage.locate(location)[1])
    (new / _FINISHED).touch()
    earlier = new.with_name(f"{new.name}.earlier")
    if place.exists():
        place.rename(earlier)
    try:
        new.rename(place)
    except BaseException:
        if earlier.exists():
            earlier.rename(place)
        raise
    if earlier.is_symlink():
        earlier.unlink()
    storage.remove(str(earlier))


def _move_objects(draft: str, location: str) -> None:
    """An object store cannot rename a folder, so `_SUCCESS` is absent while its files change."""
    system, path = storage.locate(location)
    storage.remove(location if system.get_file_info(path).is_file else f"{location}/{_FINISHED}")
    names = _contents(draft)
    for name in set(_contents(location)) - set(names):
        system.delete_file(f"{path}/{name}")
    # The manifest goes first, so that the next job may replace what an interrupted one leaves.
    for name in sorted(names, key=lambda name: name != MANIFEST):
        system.move(f"{storage.locate(draft)[1]}/{name}", f"{path}/{name}")
    storage.write_bytes(f"{location}/{_FINISHED}", b"")
