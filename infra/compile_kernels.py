"""Fill Numba's cache by running each kind of job once, so that no user's job or executor has to compile."""

import io
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout

from qe_spark.cli import main

LANGUAGES = "--source-lang qaa --target-lang en"
COMMANDS = (
    "demo",
    "label demo/dev.jsonl --output labelled.parquet",
    f"table demo/dev.jsonl {LANGUAGES} --output table",
    "features demo/dev.jsonl --table table --output features.parquet --join shuffle",
    f"train demo/dev.jsonl {LANGUAGES} --architecture single --epochs 1 --output single",
    "score demo/dev.jsonl --model single --output scored.jsonl",
)

with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    for command in COMMANDS:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
            failed = main(
                [*command.split(), "--master=none", f"--tracking-uri=sqlite:///{scratch}/mlflow.db"]
            )
        if failed:
            raise SystemExit(f"qe-spark {command}\n{messages.getvalue()}")
