"""Getting the driver's folders, our own code among them, to executors through Spark."""

import tarfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pyspark import SparkContext, SparkFiles

from qe_spark.spark.session import is_local

PACKAGE = Path(__file__).parents[1]


def ship(context: SparkContext, folder: Path) -> Callable[[], Path]:
    if is_local(context.master):
        return partial(Path, folder.absolute())
    name = f"folder-{uuid.uuid4().hex}"
    _add_archive(context, folder, name)
    return lambda: Path(SparkFiles.get(name))


def ship_code(context: SparkContext) -> None:
    """Spark unpacks archives on the workers' import path, ahead of any installed qe-spark.

    Unlike a zip on that path, the unpacked folder lets Numba find the kernels that the driver has compiled.
    """
    if not is_local(context.master) and not _archive_path(context, PACKAGE.name).exists():
        _add_archive(context, PACKAGE, PACKAGE.name)


def _archive_path(context: SparkContext, name: str) -> Path:
    # Executors fetch it for as long as the context lives, and Spark deletes this folder afterwards.
    return Path(context._temp_dir) / f"{name}.tar"


def _add_archive(context: SparkContext, folder: Path, name: str) -> None:
    path = _archive_path(context, name)
    with tarfile.open(path, "w", dereference=True) as archive:
        for entry in folder.iterdir():
            archive.add(entry, arcname=entry.name)
    context.addArchive(f"{path.as_uri()}#{name}")
