"""Measure the encoder, two-stage scoring, distillation and cold start, and write docs/encoder-results.md.

python benchmarks/encoder.py [SECTION...] [--data ../shared/data] [--work DIR]

Sections run alone. With --work, the encoder's states and the models are kept there for the next run.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from accuracy import OPTIONS, SETS, read
from encoder_page import write_page
from pages import DATA, ROOT, read_results, save_results
from speed import machine
from speed_bench import Bench

import qe_spark
from qe_spark.config import PAPER_NETWORKS, Choices
from qe_spark.encoder.frozen import CACHE_VARIABLE
from qe_spark.estimator import Estimator
from qe_spark.evaluation.tally import HTER, TAG_COLUMNS, Tally
from qe_spark.formats.output import describe
from qe_spark.labels import labelled
from qe_spark.pipelines.second_stage import merge, most_doubtful
from qe_spark.pipelines.train import Training, train

Figures = dict[str, Any]
SHARES = (0.1, 0.2, 0.3, 0.5)
FEW_POST_EDITS = 300
TIMED_SEGMENTS = 400
PLOTTED = (*PAPER_NETWORKS, "bow", "doc2vec")


@dataclass(frozen=True)
class Study:
    """Models of one data set, each trained once."""

    data: Path
    work: Path
    name: str

    def split(self, split: str) -> Path:
        return self.data / SETS[self.name].folder / split

    def part(self, start: int, end: int | None, *columns: str) -> str:
        """Some rows of the train split, as a file."""
        rows, file = read(self.split("train"))[start:end], self.work / f"{self.name}-{start}-{end}.parquet"
        pq.write_table(describe(rows.select(columns) if columns else rows, True), file)
        return str(file)

    def model(self, title: str, settings: Figures | None = None, **changes: Any) -> Estimator:
        chosen, folder = SETS[self.name], self.work / f"{self.name}-{title}"
        if not folder.exists():
            training = Training(
                str(self.split("train")), chosen.dev and str(self.split(chosen.dev)), str(folder)
            )
            languages = dict(zip(("source_lang", "target_lang"), chosen.pair.split("-"), strict=True))
            options = languages | {"threshold_metric": chosen.metric, "scheme": chosen.scheme}
            train(replace(training, **changes), Choices(None, options | (settings or {})), OPTIONS)
        return qe_spark.load(folder)

    def truth(self, split: str | None = None) -> pa.Table:
        chosen = SETS[self.name]
        return labelled(
            read(self.split(split or chosen.test)), *chosen.pair.split("-"), True, chosen.scheme or "ter",
            use_given=True, rederive_gaps=bool(chosen.scheme),
        )  # fmt: skip

    def measure(self, **models: Estimator) -> Figures:
        truth = self.truth()
        return {name: figures(model.score(truth, tokenized=True), truth) for name, model in models.items()}


def figures(scored: pa.Table, truth: pa.Table) -> Figures:
    tally = Tally.of(scored, truth)
    results = {level: tally.results(level) or {} for level in (*TAG_COLUMNS, HTER)}
    kept = ("mcc", "f1_mult", "pearson")
    return {level: {name: found[name] for name in kept if name in found} for level, found in results.items()}


def passed_on(model: Estimator, scored: pa.Table, share: float) -> np.ndarray:
    return most_doubtful(scored, model.thresholds()["words"], round(share * len(scored)))


def accuracy(study: Study) -> Figures:
    truth, models = (
        study.truth(),
        (study.model("compact"), study.model("encoder", {"architecture": "encoder"})),
    )
    first, second = (model.score(truth, tokenized=True) for model in models)
    two_stage = {}
    for share in SHARES:
        chosen = passed_on(models[0], first, share)
        two_stage[str(share)] = figures(merge(first, second.take(chosen), chosen, ("", "")), truth)
    return {"compact": figures(first, truth), "encoder": figures(second, truth), "two_stage": two_stage}


def distillation(study: Study, labelled_rows: int) -> Figures:
    few, rest = study.part(0, labelled_rows), study.part(labelled_rows, None, "source", "mt")
    teacher = study.model("teacher", {"architecture": "encoder"}, data=few)
    student = study.model("student", data=few, teacher=str(teacher.folder), unlabeled=rest)
    sizes = {"labelled": labelled_rows, "unlabelled": pq.read_metadata(rest).num_rows}
    return sizes | study.measure(compact=study.model("few", data=few), teacher=teacher, student=student)


def cold_start(study: Study) -> Figures:
    cold = study.model("cold", data=str(study.data / "parallel/parliament.ro-en"), dev=None)
    few = {"data": study.part(0, FEW_POST_EDITS), "dev": None}
    continued, alone = study.model("continued", start=str(cold.folder), **few), study.model("alone", **few)
    return {"post_edits": FEW_POST_EDITS} | study.measure(cold=cold, continued=continued, alone=alone)


def rate(model: Estimator, rows: pa.Table) -> float:
    """Segments in a second of CPU time, on one thread and without the cache."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with patch.dict(os.environ, {CACHE_VARIABLE: ""}):
        model.score(rows[:5], tokenized=True)
        started = time.process_time()
        model.score(rows, tokenized=True)
    torch.set_num_threads(threads)
    return len(rows) / (time.process_time() - started)


def speed(study: Study) -> Figures:
    compact, encoder = study.model("compact"), study.model("encoder", {"architecture": "encoder"})
    rows = study.truth().select(["source", "mt"])
    doubtful = rows.take(passed_on(compact, compact.score(rows, tokenized=True), 0.2))
    rates = {
        "compact": rate(compact, pa.concat_tables([rows] * 10)),
        "encoder": rate(encoder, rows[:TIMED_SEGMENTS]),
    }
    # The first model makes two passes.
    rates["two_stage"] = 1 / (2 / rates["compact"] + 0.2 / rate(encoder, doubtful))
    return rates | {"machine": machine()}


def point(study: Study, architecture: str) -> Figures:
    """Of one of the papers' models, for the plot."""
    model = study.model(architecture, {"architecture": architecture})
    mcc = study.measure(model=model)["model"]["words"]["mcc"]
    return {"mcc": mcc, "segments_per_second": rate(model, study.truth().select(["source", "mt"]))}


def side_by_side(study: Study) -> Figures:
    """By the clock, on all cores. It needs a quiet machine."""
    encoder = study.model("encoder", {"architecture": "encoder"})
    rows = study.truth().select(["source", "mt"])[:TIMED_SEGMENTS]
    (file := study.work / "peer.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in rows.to_pylist())
    )
    peer = Bench(study.data, study.work, 1, None).peer_python
    printed = subprocess.check_output([peer, ROOT / "benchmarks/speed_peer.py", file], text=True)
    with patch.dict(os.environ, {CACHE_VARIABLE: ""}):
        encoder.warm()
        started = time.perf_counter()
        encoder.score(rows, tokenized=True)
    rate = len(rows) / (time.perf_counter() - started)
    return json.loads(printed.splitlines()[-1]) | {"encoder": rate}


def training_time(study: Study) -> Figures:
    """The default command, on Spark and without the cache. It needs a quiet machine."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, {CACHE_VARIABLE: ""}):
        training = Training(str(study.split("train")), str(study.split("dev")), f"{folder}/model")
        settings, started = (
            {"source_lang": "ro", "target_lang": "en", "architecture": "encoder"},
            time.perf_counter(),
        )
        train(training, Choices(None, settings), replace(OPTIONS, master=None))
        return {"seconds": time.perf_counter() - started}


def points(results: Figures) -> Figures:
    if "ro-en" not in results or "speed" not in results:
        return {}
    scores = results["ro-en"] | {"two_stage": results["ro-en"]["two_stage"]["0.2"]}
    names = {"compact": "compact", "encoder": "encoder", "two_stage": "two-stage, 20%"}
    return {
        name: {"mcc": scores[key]["words"]["mcc"], "segments_per_second": results["speed"][key]}
        for key, name in names.items()
    } | {name: results[name] for name in PLOTTED if name in results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all; `page` runs none")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--work", type=Path)
    args = parser.parse_args()
    sections: dict[str, tuple[str, Callable[[Study], Figures]]] = {
        **{name: (name, accuracy) for name in ("ro-en", "wmt16", "en-de", "wmt18")},
        "distil-ro-en": ("ro-en", partial(distillation, labelled_rows=2_000)),
        "distil-wmt18": ("wmt18", partial(distillation, labelled_rows=7_000)),
        "cold-start": ("ro-en", cold_start),
        **{name: ("ro-en", partial(point, architecture=name)) for name in PLOTTED},
        "speed": ("ro-en", speed),
        "training-time": ("ro-en", training_time),
        "side-by-side": ("ro-en", side_by_side),
    }
    if unknown := set(args.sections) - {*sections, "page"}:
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(sections)}")
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault(CACHE_VARIABLE, str(work / "states"))
        for name in args.sections or sections:
            if name != "page":
                data_set, section = sections[name]
                save_results("encoder", **{name: section(Study(args.data.resolve(), work, data_set))})
    save_results("encoder", points=points(read_results("encoder")))
    write_page()


if __name__ == "__main__":
    main()
