"""Models and tables of every released format must keep working.

For a new format, run this file as a script to add its archive. Never make an old one again.
"""

import json
import runpy
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import qe_spark
from qe_spark.cli import main
from qe_spark.models.manifest import FORMAT_VERSION
from qe_spark.synthetic import synthetic_post_edits

HERE = Path(__file__).parent
LANGUAGES = ["--source-lang", "qaa", "--target-lang", "en", "--master", "none"]
ARCHITECTURES = ("compact", "single", "cascade", "bow", "encoder")


def observed(folder, scratch):
    """Every number that the stored models and table give for the stored segments."""
    segments, found = pq.read_table(folder / "segments.parquet"), {}
    for name in (name for name in ARCHITECTURES if (folder / name).exists()):
        rows = qe_spark.load(folder / name).score(segments).to_pylist()
        marks = [
            mark for row in rows for level in ("words", "gaps", "source_words") for mark in row[level] or ()
        ]
        found[name] = [row["hter"] for row in rows] + [mark["p_bad"] for mark in marks]
    if not (folder / "table").exists():
        return found
    output = scratch / "features.parquet"
    arguments = [folder / "segments.parquet", "--table", folder / "table", "--output", output]
    assert main(["features", *map(str, arguments), *LANGUAGES]) == 0
    features = pq.read_table(output).to_pydict()
    sums = [np.concatenate(features[name]).sum() for name in sorted(features) if "_table_" in name]
    return found | {"table": list(map(float, sums))}


@pytest.mark.parametrize("archive", [*range(1, FORMAT_VERSION + 1), "1-encoder"])
def test_what_a_release_stored_gives_the_same_numbers(archive, tmp_path):
    shutil.unpack_archive(HERE / f"format-{archive}.tar.xz", folder := tmp_path / "stored", filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    assert all(any(numbers) for numbers in expected.values())
    assert observed(folder, tmp_path) == {name: pytest.approx(v, abs=1e-4) for name, v in expected.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (folder := scratch / "stored").mkdir()
        pq.write_table(synthetic_post_edits(5, seed=1), folder / "segments.parquet")
        pq.write_table(synthetic_post_edits(30), data := scratch / "train.parquet")
        config, small = scratch / "config.json", {"hidden": 8, "epochs": 2, "folds": 2, "phrase_length": 2}
        tiny = runpy.run_path(f"{HERE}/../encoder/conftest.py")["save_tiny_encoder"](scratch / "tiny")
        # Floats, as integer arithmetic differs between processors.
        encoder = {"encoder": str(tiny), "encoder_layers": 1, "reduced_precision": False}
        common = [str(data), *LANGUAGES, "--tracking-uri", f"sqlite:///{scratch}/mlflow.db", "--output"]
        main(["table", *common, str(folder / "table")])
        for kind in ARCHITECTURES:
            config.write_text(json.dumps(small | (encoder if kind == "encoder" else {})))
            main(["train", *common, str(folder / kind), "--architecture", kind, "--config", str(config)])
        for record in folder.rglob("_qe_spark.json"):
            record.unlink()
        (folder / "expected.json").write_text(json.dumps(observed(folder, scratch)))
        shutil.make_archive(str(HERE / f"format-{FORMAT_VERSION}"), "xztar", folder)
