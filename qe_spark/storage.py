"""Files named by a local path or an object-store URI, so that driver and executors address them alike."""

import atexit
import io
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The file system that holds `location`, and the path within it."""
    if "://" in location:
        return fs.FileSystem.from_uri(location)
    return fs.LocalFileSystem(), str(Path(location).absolute())


def is_local(location: str) -> bool:
    return isinstance(locate(location)[0], fs.LocalFileSystem)


def absolute(location: str) -> str:
    """The same place, named so that a process with another working directory finds it."""
    return location.rstrip("/") if "://" in location else str(Path(location).absolute())


def exists(location: str) -> bool:
    system, path = locate(location)
    return bool(system.get_file_info(path).type != fs.FileType.NotFound)


def list_files(folder: str, suffix: str = "") -> list[str]:
    """The files directly in `folder`, sorted, without hidden ones and those that start with `_`."""
    system, path = locate(folder)
    found = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    names = sorted(info.base_name for info in found if info.is_file)
    return [f"{folder}/{name}" for name in names if name.endswith(suffix) and name[0] not in "._"]


@contextmanager
def create(location: str) -> Iterator[pa.NativeFile]:
    """Write a file that appears whole or not at all."""
    system, path = locate(location)
    folder, _, name = path.rpartition("/")
    system.create_dir(folder)
    draft = f"{folder}/.{name}.{uuid.uuid4().hex}"
    try:
        with system.open_output_stream(draft, compression=None) as stream:
            yield stream
        system.move(draft, path)
    finally:
        if system.get_file_info(draft).is_file:
            system.delete_file(draft)


def read_bytes(location: str) -> bytes:
    system, path = locate(location)
    with system.open_input_file(path) as stream:
        return bytes(stream.read())


def write_bytes(location: str, content: bytes) -> None:
    with create(location) as stream:
        stream.write(content)


def read_parquet(location: str, columns: list[str] | None = None) -> pa.Table:
    system, path = locate(location)
    with system.open_input_file(path) as stream:
        return pq.ParquetFile(stream).read(columns, use_threads=False)


def write_parquet(location: str, table: pa.Table) -> None:
    with create(location) as stream:
        pq.write_table(table, stream)


def write_array(location: str, array: np.ndarray) -> None:
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    write_bytes(location, content.getvalue())


def map_array(path: Path) -> np.ndarray:
    """Read-only, and shared by all the processes on a host."""
    return np.asarray(np.load(path, mmap_mode="r"))


def copy_folder(source: str, destination: str) -> None:
    (source_system, source_path), (system, path) = locate(source), locate(destination)
    system.create_dir(path)
    fs.copy_files(source_path, path, source_filesystem=source_system, destination_filesystem=system)


def remove(location: str) -> None:
    """Delete a file or a folder, if it is there."""
    system, path = locate(location)
    kind = system.get_file_info(path).type
    if kind == fs.FileType.Directory:
        system.delete_dir(path)
    elif kind == fs.FileType.File:
        system.delete_file(path)


@cache
def local_folder(location: str) -> Path:
    """A finished folder on this host's disk, to be memory-mapped. A remote one is fetched once."""
    if is_local(location):
        return Path(locate(location)[1])
    copy = tempfile.mkdtemp(prefix="qe-spark-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    copy_folder(location, copy)
    return Path(copy)
