"""What speed.py's sections share: inputs and models that are made once, and a way to time a whole process."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
from speed_data import Splicer

from qe_spark.tracking.store import connect, experiment_id

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.executable).parent
LANGUAGES = ("--source-lang", "ro", "--target-lang", "en")
PEER = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "qe-spark/transquest"

Figures = dict[str, Any]


class Bench:
    def __init__(self, data: Path, work: Path, scale: float, model: Path | None) -> None:
        self.data, self.work, self.scale, self._model = data, work, scale, model
        self.pair = data / "mlqe-pe/ro-en"
        self.tracking_uri = f"sqlite:///{work}/mlflow.db"
        self._trained: dict[str, Figures] = {}

    def size(self, rows: int) -> int:
        return max(40, round(rows * self.scale))

    def segments(self, rows: int, suffix: str, post_edits: bool = False) -> Path:
        path = self.work / f"{'triples' if post_edits else 'segments'}-{self.size(rows)}.{suffix}"
        if not path.exists():
            self._splicer.write(path, self.size(rows), ("source", "mt", *["post_edit"] * post_edits))
        return path

    def run(self, *command: object, one_core: bool = False, **variables: str) -> Figures:
        """Seconds from start to exit, each kind of process's peak memory, and any figures it printed."""
        variables = {"MLFLOW_TRACKING_URI": self.tracking_uri, "PYSPARK_PYTHON": sys.executable, **variables}
        words = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))] * one_core + list(command)
        words, peaks = list(map(str, words)), {"driver": 0, "java": 0, "worker": 0}
        print("  ", *words, file=sys.stderr, flush=True)
        with (self.work / "printed").open("w+") as printed:
            started = time.perf_counter()
            process = psutil.Popen(words, cwd=self.work, env=os.environ | variables, stdout=printed)
            while (status := _wait(process)) is None:
                _note_peaks(process, peaks)
            seconds = time.perf_counter() - started
            printed.seek(0)
            text = printed.read()
        if status:
            raise SystemExit(f"{text}\nThe command failed with status {status}.")
        figures = json.loads(text.splitlines()[-1]) if text.endswith("}\n") else {}
        return {"seconds": seconds, "megabytes": peaks, "shuffled": "shuffle" in text.split(), **figures}

    def command(self, *arguments: object, **options: Any) -> Figures:
        return self.run(PROGRAMS / "qe-spark", *arguments, **options)

    def program(self, *arguments: object, **options: Any) -> Figures:
        return self.run(sys.executable, HERE / "speed_programs.py", *arguments, **options)

    def output(self, name: str = "out.parquet") -> Path:
        """A free place, so that no timed command has an earlier output to delete."""
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def score(
        self, rows: int, suffix: str, *arguments: object, model: Path | None = None, **options: Any
    ) -> Figures:
        files = self.segments(rows, suffix), "--model", model or self.model, "--output", self.output()
        timed = self.command("score", *files, *arguments, **options)
        written = sum(part.stat().st_size for part in (self.work / "out.parquet").iterdir())
        return timed | {"rows": self.size(rows), "output_bytes": written}

    def train(self, name: str, *arguments: object, data: Path | None = None, **options: Any) -> Figures:
        """On MLQE-PE ro-en unless there is other `data`, into the folder `name`, and once for each name."""
        if name not in self._trained:
            real = (self.pair / "train", "--dev", self.pair / "dev")
            small = (self.segments(70_000, "jsonl", True), "--epochs", 1) if self.scale < 1 else real
            inputs = (data, *small[1:]) if data else small
            timed = self.command(
                "train", *inputs, *LANGUAGES, "--output", self.output(name), *arguments, **options
            )
            self._trained[name] = timed | self._last_epochs()
        return self._trained[name]

    def _last_epochs(self) -> Figures:
        client = connect(self.tracking_uri)
        (run,) = client.search_runs([experiment_id(client)], max_results=1)
        seconds = [epoch.value for epoch in client.get_metric_history(run.info.run_id, "epoch_seconds")]
        return {"epochs": len(seconds), "epoch_seconds": statistics.median(seconds or [0])}

    @cached_property
    def model(self) -> Path:
        if self._model is None:
            self.train("default")
        model = self._model or self.work / "default"
        # Not timed: it compiles any kernel that is not yet cached, and makes MLflow's store.
        self.command("score", self.segments(1_000, "jsonl"), "--model", model, "--output", self.output())
        return model

    @cached_property
    def baseline(self) -> Figures:
        """The plain command on a million Parquet rows, which other ways to score are compared with."""
        return self.score(1_000_000, "parquet", "--master", "local[*]")

    @cached_property
    def peer_python(self) -> Path:
        if not (PEER / ".installed").exists():
            pip = [PEER / "bin/pip", "--quiet"]
            subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
            subprocess.run([*pip, "install", "torch==2.13.0"], check=True)
            subprocess.run([*pip, "install", "transquest", "transformers==4.46.3", "protobuf"], check=True)
            subprocess.run([*pip, "uninstall", "--yes", "wandb"], check=True)
            (PEER / ".installed").touch()
        return PEER / "bin/python"

    @cached_property
    def _splicer(self) -> Splicer:
        return Splicer(self.pair / "train")


def _wait(process: psutil.Popen) -> int | None:
    with suppress(psutil.TimeoutExpired):
        return process.wait(0.5)
    return None


def _note_peaks(driver: psutil.Process, peaks: dict[str, int]) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [driver, *driver.children(recursive=True)]:
            kind = "java" if process.name() == "java" else "driver" if process is driver else "worker"
            peaks[kind] = max(peaks[kind], process.memory_info().rss >> 20)
