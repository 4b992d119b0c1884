"""What the tests of several interfaces ask of scored rows, and of commands."""

import json
import sys
import time

import numpy as np
import pyarrow.compute as pc

from qe_spark.synthetic import synthetic_post_edits

QE_SPARK = [sys.executable, "-m", "qe_spark"]


def assert_same_scores(found, expected):
    for column in ("id", "source", "mt", "status"):
        assert found[column].to_pylist() == expected[column].to_pylist()
    np.testing.assert_allclose(found["hter"].to_numpy(), expected["hter"].to_numpy(), atol=1e-4)
    for level in ("words", "gaps", "source_words"):
        assert pc.list_value_length(found[level]).equals(pc.list_value_length(expected[level]))
        values = (pc.struct_field(pc.list_flatten(table[level]), "p_bad") for table in (found, expected))
        np.testing.assert_allclose(*(column.to_numpy() for column in values), atol=1e-4)


def write_segments(path, rows):
    """A JSONL file of so many toy segments, with repeats."""
    pairs = synthetic_post_edits(1000, 9).select(["source", "mt"]).to_pylist()
    lines = [json.dumps(pair) + "\n" for pair in pairs]
    path.write_text("".join(lines[row % len(lines)] for row in range(rows)))
    return path


def wait_until(condition, process, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the job ended first"
        assert time.monotonic() < deadline
        time.sleep(0.02)
