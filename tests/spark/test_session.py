import os
import subprocess
import sys


def test_missing_java_says_what_to_install(toy_data, tmp_path):
    command = ["convert", toy_data / "dev.jsonl", "--output", tmp_path / "out.parquet", "--master", "local"]
    environment = os.environ | {"JAVA_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "qe_spark", *command], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Spark needs Java" in done.stderr and "apt-get install" in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
