"""Measure the default model on public test sets, and write docs/results.md.

python benchmarks/accuracy.py [SECTION...] [--data ../shared/data] [--models DIR]

A section is a set's name, `ablation`, `sizes`, `tables` or `page`. All run by default.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from accuracy_page import write_page
from pages import DATA, save_results
from sacremoses import MosesDetokenizer

import qe_spark
from qe_spark.config import Choices, TrainConfig
from qe_spark.estimator import Estimator
from qe_spark.evaluation.metrics import confusion, mcc
from qe_spark.evaluation.tally import HTER, TAG_COLUMNS, Tally
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.formats.output import describe
from qe_spark.labels import labelled
from qe_spark.pipelines.job import Job, JobOptions, start_job
from qe_spark.pipelines.table import table as build_table
from qe_spark.pipelines.train import Training, fit_model, prepare_features
from qe_spark.runner import LocalRunner
from qe_spark.tables.importing import Import
from qe_spark.training.corruption import FAILURES, LOOKALIKES, Triple
from qe_spark.training.crossfit import Prepared

Figures = dict[str, Any]
OPTIONS = JobOptions(master="none")
SEEDS = (0, 1, 2)
SIZES = (500, 1_000, 2_000, 4_000)
GROUPS = ("sbi", "lexical", "fluency", "memory")


class DataSet(NamedTuple):
    folder: str
    pair: str
    dev: str | None = "dev"
    test: str = "test20"
    metric: str = "mcc"
    scheme: str | None = None


SETS = {
    **{pair: DataSet(f"mlqe-pe/{pair}", pair) for pair in ("ro-en", "et-en", "en-de", "en-zh")},
    "wmt16": DataSet("wmt16-en-de", "en-de", test="test", metric="f1-mult", scheme="lcs"),
    "wmt18": DataSet("wmt18-en-de-smt", "en-de", dev=None, test="dev", metric="f1-mult"),
}


@dataclass
class Experiment:
    """One set's features, on which several networks are trained, each in a nested MLflow run."""

    job: Job
    prefix: Path
    config: TrainConfig
    prepared: Prepared

    def train(self, **changes: Any) -> Estimator:
        folder = Path(tempfile.mkdtemp(dir=self.job.work))
        with self.job.run.nested(str(changes)) as run:
            fit_model(self.job, run, self.prepared, self.config.model_copy(update=changes), folder)
        return qe_spark.load(folder)

    def truth(self, split: str) -> pa.Table:
        config = self.config
        settings = config.source_lang, config.target_lang, True, config.scheme
        return labelled(
            read(self.prefix / split), *settings, use_given=True, rederive_gaps=config.rederives_gaps
        )


def read(prefix: Path) -> pa.Table:
    with tempfile.TemporaryDirectory() as work:
        return open_corpus(str(prefix), LocalRunner(), work, ReadOptions(), "train").read()


@contextmanager
def experiment(data: Path, name: str, rows: int | None = None, **settings: Any) -> Iterator[Experiment]:
    chosen = SETS[name]
    prefix, (source_lang, target_lang) = data / chosen.folder, chosen.pair.split("-")
    settings |= {
        "source_lang": source_lang,
        "target_lang": target_lang,
        "threshold_metric": chosen.metric,
        "scheme": chosen.scheme,
    }
    with start_job(f"accuracy {name}", OPTIONS) as job:
        train = f"{job.work}/first.parquet" if rows else str(prefix / "train")
        if rows:
            pq.write_table(describe(read(prefix / "train")[:rows], True), train)
        training = Training(train, chosen.dev and str(prefix / chosen.dev))
        yield Experiment(job, prefix, *prepare_features(job, training, Choices(None, settings)))


def measure(model: Estimator, truth: pa.Table) -> Figures:
    tally = Tally.of(model.score(truth, tokenized=True), truth)
    kept = ("mcc", "f1_mult", "calibration_error", "pearson", "mae")
    results = {level: tally.results(level) or {} for level in (*TAG_COLUMNS, HTER)}
    return {level: {name: found[name] for name in kept if name in found} for level, found in results.items()}


def detokenised(model: Estimator, truth: pa.Table) -> dict[str, float]:
    """Word MCC on the published tokens, and on raw text. There a token takes its first letter's tag."""
    raw = {}
    for side, language in (("source", model.manifest.source_lang), ("mt", model.manifest.target_lang)):
        joiner = MosesDetokenizer(language)
        raw[side] = [joiner.detokenize(text.split(), unescape=False) for text in truth[side].to_pylist()]
    predicted = []
    for tokens, row in zip(truth["mt"].to_pylist(), model.score(raw["source"], raw["mt"]), strict=True):
        by_character = [word["bad"] for word in row["words"] for _ in "".join(word["text"].split())]
        starts = np.cumsum([0, *map(len, tokens.split())])[:-1]
        predicted += [by_character[min(start, len(by_character) - 1)] for start in starts]
    on_raw = mcc(confusion(np.array(predicted), np.concatenate(truth["word_tags"].to_pylist())))
    return {"tokenised": measure(model, truth)["words"]["mcc"], "raw": float(on_raw)}


def is_flagged(kind: str, row: Figures, whole: Triple, broken: Triple) -> bool:
    """Whether the scores show this kind of failure. `row` is for either version of the segment."""
    words = [word["bad"] for word in row["words"]]
    if kind == "truncated":
        return row["gaps"][-1]["bad"]
    if kind == "looping":
        return sum(words) >= (len(broken.mt) - len(whole.mt)) / 2 and row["hter"] >= 0.3
    if kind in ("changed number", "lost placeholder"):
        literals = {*broken.mt} ^ {*whole.mt}
        return any(
            word["bad"] and word["text"] in literals
            for word in row["words" if kind == "changed number" else "source_words"]
        )
    return row["hter"] >= 0.5


def gross_failures(model: Estimator, truth: pa.Table) -> Figures:
    """On test segments that needed next to no edits, the share flagged with and without each failure."""
    clean = [row for row in truth.to_pylist() if row["hter"] <= 0.1]
    triples, chance = (
        [Triple(row["source"].split(), *[row["mt"].split()] * 2) for row in clean],
        random.Random(0),
    )
    figures = {}
    for kind, corrupt in (FAILURES | {"name or code": LOOKALIKES["name or code"]}).items():
        made = [corrupt(triple, triples[number - 1].mt, chance) for number, triple in enumerate(triples)]
        broken = [triple for triple in made if triple]
        whole = [triple._replace(mt=triple.target) for triple in broken]
        shares = []
        for version in (broken, whole):
            rows = model.score(
                *([" ".join(triple[side]) for triple in version] for side in (0, 1)), tokenized=True
            )
            shares.append(
                np.mean([is_flagged(kind, *case) for case in zip(rows, whole, broken, strict=True)])
            )
        figures[kind] = {"segments": len(broken), "caught": shares[0], "false_alarms": shares[1]}
    return figures


def main_results(data: Path, name: str, models: Path | None) -> Figures:
    with experiment(data, name) as run:
        trained, test = [run.train(seed=seed) for seed in SEEDS], run.truth(SETS[name].test)
        if models:
            shutil.rmtree(models / name, ignore_errors=True)
            shutil.copytree(trained[0].folder, models / name)
        figures = {
            "seeds": [measure(model, test) for model in trained],
            "failures": gross_failures(trained[0], test),
        }
        return figures | {
            "dev": measure(trained[0], dev := run.truth("dev")),
            "detokenised": detokenised(trained[0], dev),
        }


def ablation(data: Path) -> Figures:
    figures: Figures = {}
    for name in ("ro-en", "wmt16"):
        with experiment(data, name) as run:
            dev = run.truth("dev")
            figures[name] = {group: measure(run.train(without=(group,)), dev) for group in GROUPS}
    return figures


def sizes(data: Path) -> Figures:
    figures: Figures = {}
    for name in ("ro-en", "et-en"):
        for rows in SIZES:
            with experiment(data, name, rows) as run:
                figures.setdefault(name, {})[f"{rows:05}"] = measure(run.train(), run.truth("test20"))
    return figures


def added_tables(data: Path) -> Figures:
    figures = {}
    for name, corpus in (("ro-en", "parliament.ro-en"), ("en-de", "news.en-de")):
        with tempfile.TemporaryDirectory() as folder:
            reading = ReadOptions(source_lang=name[:2], target_lang=name[3:])
            build_table(
                Import(str(data / "parallel" / corpus), reading, "corpus"), f"{folder}/corpus", OPTIONS
            )
            with experiment(data, name, tables=[{"path": f"{folder}/corpus"}]) as run:
                figures[name] = measure(run.train(), run.truth("dev"))
    return figures


def main() -> None:
    studies = {"ablation": ablation, "sizes": sizes, "tables": added_tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=[*SETS, *studies])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--models", type=Path, help="keep each set's first model in this folder")
    args = parser.parse_args()
    for section in args.sections:
        if section in SETS:
            save_results("accuracy", **{section: main_results(args.data, section, args.models)})
        elif section != "page":
            save_results("accuracy", **{section: studies[section](args.data)})
    write_page()


if __name__ == "__main__":
    main()
