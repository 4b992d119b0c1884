"""The core must run where Spark, MLflow and Horovod are not."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "qe_spark"


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("library", "home"),
    [("pyspark", "spark"), ("py4j", "spark"), ("mlflow", "tracking"), ("horovod", "spark/horovod.py")],
)
def test_a_framework_is_imported_in_one_place(library, home):
    importers = [file for file in PACKAGE.rglob("*.py") if library in imported(file)]
    assert importers
    assert [file for file in importers if not file.is_relative_to(PACKAGE / home)] == []
