"""A model as MLflow's generic Python function, for `load_model`, `spark_udf` and `mlflow models serve`."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import mlflow.pyfunc
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, Object, ParamSchema, ParamSpec, Property, Schema
from packaging.requirements import Requirement
from packaging.version import Version

import qe_spark
from qe_spark.tracking.registry import ESTIMATOR

if TYPE_CHECKING:
    from qe_spark.estimator import Estimator

_MARK = {"p_bad": DataType.float, "bad": DataType.boolean}
_WORD = {"text": DataType.string, "start": DataType.integer, "end": DataType.integer, **_MARK}
MARK_FIELDS = {"words": _WORD, "gaps": {"offset": DataType.integer, **_MARK}, "source_words": _WORD}

SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec(DataType.string, "source"), ColSpec(DataType.string, "mt")]),
    outputs=Schema(
        [
            ColSpec(DataType.string, "status"),
            *(
                ColSpec(Array(Object([Property(*field) for field in fields.items()])), level)
                for level, fields in MARK_FIELDS.items()
            ),
            ColSpec(DataType.float, "hter", required=False),
        ]
    ),
    params=ParamSchema(
        [
            ParamSpec("tokenized", DataType.boolean, False),
            # A metric's name or a number, as text: a parameter has one type.
            ParamSpec("threshold", DataType.string, ""),
            ParamSpec("flat", DataType.boolean, False),
        ]
    ),
)

# What a model's environment can do without. This project is not on PyPI: the model carries its code.
_NOT_FOR_SCORING = {"qe-spark", "pyspark", "horovod"}


def predict(
    estimator: "Estimator",
    rows: pd.DataFrame,
    tokenized: bool = False,
    threshold: str = "",
    flat: bool = False,
) -> pd.DataFrame:
    """Score `source` and `mt`. With `flat`, each field of the marks is a list of its own: `words_p_bad`...

    `spark_udf` fails on null lists, so a level without scores is empty.
    """
    table = pa.table({name: pa.array(rows[name], pa.string(), from_pandas=True) for name in ("source", "mt")})
    scored = estimator.score_table(table, tokenized, threshold or None)
    columns = {"status": scored["status"].to_pandas()}
    for level, fields in MARK_FIELDS.items():
        marks = scored[level].combine_chunks()
        marks = pa.ListArray.from_arrays(marks.offsets, marks.values)
        if flat:
            for field in fields:
                values = pc.struct_field(marks.values, field)
                columns[f"{level}_{field}"] = pa.ListArray.from_arrays(marks.offsets, values).to_pandas()
        else:
            columns[level] = pd.Series(marks.to_pylist(), dtype=object)
    # A nullable type, as NaN is not JSON.
    columns["hter"] = scored["hter"].to_pandas().astype("Float32")
    return pd.DataFrame(columns).set_axis(rows.index)


@contextmanager
def packaged(folder: Path) -> Iterator[Path]:
    """A temporary MLflow model that holds the model in `folder`, and the code to run it."""
    with tempfile.TemporaryDirectory(prefix="qe-spark-") as scratch:
        estimator, code, package = (Path(scratch, name) for name in (Path(ESTIMATOR).name, "code", "model"))
        shutil.copytree(folder, estimator)
        source = Path(qe_spark.__file__).parent
        shutil.copytree(source, code / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        # MLflow would run an example to infer the signature, which is given.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            str(package),
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"estimator": str(estimator), "code": str(code)},
            signature=SIGNATURE,
            pip_requirements=requirements(),
        )
        yield package


def requirements() -> list[str]:
    """Our dependencies, and the extras that are installed, at their present versions."""
    pins = set()
    for needed in map(Requirement, metadata.requires("qe-spark") or ()):
        for_development = needed.marker is not None and needed.marker.evaluate({"extra": "dev"})
        if needed.name not in _NOT_FOR_SCORING and not for_development:
            with suppress(metadata.PackageNotFoundError):
                pins.add(f"{needed.name}=={Version(metadata.version(needed.name)).public}")
    return sorted(pins)
