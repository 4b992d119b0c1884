"""Reproduce the tables of both papers on public data, and write docs/papers.md.

python benchmarks/papers.py [SECTION...] [--data ../shared/data] [--recipe quick|paper]

Each section keeps its figures in benchmarks/results/papers.json, so it can run alone. `page` runs none.
"""

import argparse
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pages import DATA, ROOT, read_results, save_results
from papers_page import write_page

import qe_spark
from qe_spark.config import PAPER_NETWORKS, Choices, make_config
from qe_spark.evaluation.metrics import METRICS, tag_metrics
from qe_spark.evaluation.significance import null_hypothesis, randomisation_test
from qe_spark.evaluation.tally import Tally
from qe_spark.features.blocks import on_word_rows
from qe_spark.features.extractor import input_columns
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.labels import edits, labelled
from qe_spark.pipelines.job import Job, JobOptions, start_job
from qe_spark.pipelines.train import Training, prepare_features
from qe_spark.tables.engines import Engine
from qe_spark.text.tokens import tokenize
from qe_spark.training.assembly import assemble
from qe_spark.training.crossfit import Prepared
from qe_spark.training.loop import fit
from qe_spark.training.ranks import Ranks

APERTIUM = Engine("apertium -u eng-spa", "apertium -u spa-eng")
FREEDICT = "/usr/share/dictd/freedict-eng-deu"
SYSTEMS = {
    "baseline": {"architecture": "independent", "features": "baseline", "similarities": []},
    "sbi": {"architecture": "independent", "features": "sbi", "similarities": []},
    **{name: {"architecture": name} for name in ("independent", "cascade", "cascade-joint", "single")},
}
SIMILARITIES = {
    f"{name}, {metric}": {"architecture": name, "threshold_metric": metric}
    for name in ("bow", "doc2vec")
    for metric in ("kneedle", "f1-mult")
}
Figures = dict[str, Any]


@dataclass
class Task:
    """One data set, whose features are prepared once for all systems."""

    job: Job
    training: Training
    test: str
    settings: dict[str, Any]
    groups: tuple[str, ...] = ()

    @cached_property
    def prepared(self) -> Prepared:
        return prepare_features(self.job, self.training, Choices(None, self.settings), self.groups)[1]

    @cached_property
    def truth(self) -> pa.Table:
        rows = open_corpus(self.test, self.job.runner, self.job.work, ReadOptions(), "train").read()
        config = make_config(**self.settings)
        return labelled(
            rows, config.source_lang, config.target_lang, True, config.scheme,
            use_given=True, rederive_gaps=True, with_source=False,
        )  # fmt: skip

    def train(self, longest: int = 5, **changes: Any) -> tuple[pa.Table, Figures]:
        """A system's scores for the test set, and its costs. Features of longer phrases are silenced."""
        config, prepared = make_config(**self.settings | changes), self.prepared
        moments = dict(prepared.moments)
        for block in (block for block in prepared.columns if block.startswith("sbi.")):
            moments[block] = moments[block] * [int(name[-1]) <= longest for name in prepared.columns[block]]
        columns, epochs, started = input_columns(config, prepared.columns), [], time.process_time()
        seeded = (config.model_copy(update={"seed": seed}) for seed in range(config.restarts))
        fits = [fit(Ranks(epochs.append), c, columns, moments, prepared.train, prepared.dev) for c in seeded]
        best = min(fits, key=lambda fitted: fitted.dev_loss)
        costs = {
            "parameters": best.parameters,
            "epochs": len(epochs),
            "cpu_seconds": time.process_time() - started,
        }
        for level in ("words", "gaps"):
            costs[f"{level}_features"] = 1 + sum(
                len(v) for k, v in columns.items() if k.endswith(f".{level}")
            )
        with tempfile.TemporaryDirectory() as folder:
            assemble(Path(folder), prepared, config, columns, best.weights)
            scored = qe_spark.load(folder, engines={"apertium": APERTIUM}).score(self.truth, tokenized=True)
        return scored, costs

    def compare(self, systems: dict[str, dict[str, Any]], metric: str) -> Figures:
        """Each system's figures on the test set, and the p-value of each difference in `metric`."""
        figures: Figures = {}
        counts: dict[str, dict[str, np.ndarray]] = {"words": {}, "gaps": {}}
        for name, changes in systems.items():
            scored, figures[name] = self.train(**changes)
            for level, tally in Tally.of(scored, self.truth).counts.items():
                if tally.any():
                    counts[level][name], counts[level]["null"] = tally, null_hypothesis(tally)
                    figures[name][level] = tag_metrics(tally.sum(axis=0))
            if name in counts["gaps"]:
                figures[name]["recall"] = self.recall_by_kind(scored)
            print(name, json.dumps(figures[name]), flush=True)
        figures["null"] = {level: tag_metrics(of["null"].sum(axis=0)) for level, of in counts.items() if of}
        p_values = {
            level: {
                f"{a}|{b}": randomisation_test(METRICS[metric], of[a], of[b]) for a, b in combinations(of, 2)
            }
            for level, of in counts.items()
        }
        return {"systems": figures, "p": p_values, "metric": metric, "recipe": self.settings["recipe"]}

    def recall_by_kind(self, scored: pa.Table) -> dict[str, float]:
        """An insertion replaces something if the word before it is deleted."""
        mt, post_edit = (tokenize(self.truth[name], "", True) for name in ("mt", "post_edit"))
        deleted, inserted, _ = edits(mt, post_edit, "lcs")
        marked = pc.struct_field(pc.list_flatten(scored["gaps"]), "bad").to_numpy()
        replaces = on_word_rows(mt, deleted)
        return {
            "independent": marked[inserted & ~replaces].mean(),
            "replacing": marked[inserted & replaces].mean(),
        }

    def time_epochs(self) -> Figures:
        """One epoch of each stage, at the paper's widths, on all the threads that torch has."""
        figures: Figures = {"threads": torch.get_num_threads(), "load": os.getloadavg()[0]}
        prepared = self.prepared
        for name in PAPER_NETWORKS:
            config = make_config(**self.settings | {"architecture": name, "recipe": "paper", "epochs": 1})
            columns, reports = input_columns(config, prepared.columns), []
            started = time.process_time()
            fitted = fit(
                Ranks(reports.append), config, columns, prepared.moments, prepared.train, prepared.dev
            )
            figures[name] = {
                "seconds": sum(report["epoch_seconds"] for report in reports),
                "cpu_seconds": time.process_time() - started,
                "parameters": fitted.parameters,
            }
        return figures


@contextmanager
def open_tasks(data: Path, recipe: str) -> Iterator[dict[str, Task]]:
    common = {"source_lang": "en", "recipe": recipe, "reserved_share": 0}
    networks = common | {"architecture": "single", "scheme": "lcs"}
    networks |= {"epochs": 16} if recipe == "quick" else {}
    tables = [{"path": f"{data}/parallel/news.en-de"}, {"path": FREEDICT}]
    german = {"target_lang": "de", "threshold_metric": "f1-mult", "tables": tables}
    german |= {"part_of_speech": True, "similarities": ["bow"]}
    apertium = {"name": "apertium", "engine": APERTIUM.forward, "reverse_engine": APERTIUM.reverse}
    spanish = {"target_lang": "es", "threshold_metric": "f1-bad", "tables": [apertium | {"phrase_length": 3}]}
    basu = {"target_lang": "de", "architecture": "bow", "restarts": 1}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        job = stack.enter_context(start_job("papers", JobOptions("none", f"sqlite:///{scratch}/mlflow.db")))

        def task(name: str, test: str, *arguments: Any) -> Task:
            """Where dev is the test set, a slice of train stands in for it."""
            own = replace(job, work=f"{job.work}/{name}", run=stack.enter_context(job.run.nested(name)))
            training = Training(f"{data}/{name}/train", None if test == "dev" else f"{data}/{name}/dev")
            return Task(own, training, f"{data}/{name}/{test}", *arguments)

        yield {
            "wmt16": task("wmt16-en-de", "test", networks | german),
            "wmt15": task("wmt15-en-es", "dev", networks | spanish),
            "wmt18": task("wmt18-en-de-smt", "dev", common | basu, ("doc2vec",)),
        }


def side_results(task: Task) -> Figures:
    """C and the kind of context for a narrow single network, and L for the independent ones."""
    brief = SYSTEMS["sbi"] | {"epochs": 6}
    narrow = brief | {"architecture": "single", "hidden": 64}
    systems = {f"C={context}": narrow | {"context": context} for context in range(4)}
    systems |= {f"{level} alone": narrow | {"context_of": level} for level in ("words", "gaps")}
    systems |= {f"L={longest}": brief | {"longest": longest} for longest in range(1, 6)}
    return task.compare(systems, "f1-mult")


SECTIONS = {
    "wmt16": lambda tasks: tasks["wmt16"].compare(SYSTEMS, "f1-mult"),
    "wmt15": lambda tasks: tasks["wmt15"].compare(SYSTEMS, "f1-bad"),
    "times": lambda tasks: tasks["wmt15"].time_epochs(),
    "side": lambda tasks: side_results(tasks["wmt16"]),
    "basu": lambda tasks: tasks["wmt18"].compare(SIMILARITIES, "f1-mult"),
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else 'a CPU'} with {os.cpu_count()} cores"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} or page (default: all)"
    )
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--recipe", choices=("quick", "paper"), default="quick")
    args = parser.parse_args()
    if unknown := set(args.sections) - {*SECTIONS, "page"}:
        parser.error(f"no section is called {unknown.pop()}")
    if sections := [name for name in args.sections or SECTIONS if name != "page"]:
        with open_tasks(args.data.absolute(), args.recipe) as tasks:
            for name in sections:
                save_results("papers", **{name: SECTIONS[name](tasks) | {"machine": machine()}})
    write_page(read_results("papers"), ROOT / "docs/papers.md")


if __name__ == "__main__":
    main()
