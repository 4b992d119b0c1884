"""The `evaluate` job: a model against post-edits or tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from qe_spark import __version__
from qe_spark.estimator import Estimator
from qe_spark.evaluation.significance import RESAMPLES
from qe_spark.evaluation.tally import HTER, TAG_COLUMNS, Tally
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions
from qe_spark.labels import labelled
from qe_spark.pipelines.job import Job, JobOptions, is_small, start_job
from qe_spark.pipelines.reading import languages_of, read_logged
from qe_spark.pipelines.scoring import ScoringOptions, score_chunks, with_languages
from qe_spark.progress import note
from qe_spark.tracking.registry import resolve_model


@dataclass(frozen=True)
class Benchmark:
    """A test set, with the one reading of its truth that every model is held to."""

    job: Job
    corpus: Corpus
    scoring: ScoringOptions
    scheme: str
    rederive_gaps: bool

    @classmethod
    def open(
        cls,
        job: Job,
        location: str,
        models: Sequence[Estimator],
        reading: ReadOptions,
        scoring: ScoringOptions,
        scheme: str | None,
    ) -> "Benchmark":
        """Without a `scheme`, that of the first model holds."""
        corpus = read_logged(job, "test", location, with_languages(reading, models[0].manifest))
        for model in models:
            model.check_languages(languages_of(corpus))
        chosen = scheme or models[0].manifest.scheme
        # Gap tags that come with data follow `ter`.
        return cls(job, corpus, scoring, chosen, rederive_gaps=scheme is not None or chosen != "ter")

    def measure(self, estimator: Estimator) -> Tally:
        """Also log how far the test set is from the model's training data."""
        estimator.verify()
        manifest, tokenized, rederive_gaps = estimator.manifest, self.corpus.tokenized, self.rederive_gaps
        settings = (manifest.source_lang, manifest.target_lang, tokenized, self.scheme)
        with_source = "source_words" in manifest.levels

        def count(model: Estimator, _: Chunk, rows: pa.Table, scored: pa.Table) -> tuple[Tally, np.ndarray]:
            truth = labelled(
                rows, *settings, use_given=True, rederive_gaps=rederive_gaps, with_source=with_source
            )
            return Tally.of(scored, truth), model.familiar_words(rows, tokenized)

        parts = score_chunks(
            self.job, estimator, self.corpus.chunks, tokenized, count, self.scoring, "Measuring"
        )
        tallies, familiar = zip(*parts, strict=True)
        drift, warning = estimator.drift(np.sum(familiar, axis=0))
        self.job.run.log_metrics({"drift": drift})
        if warning:
            note(warning)
        return Tally.join(tallies)

    def signature(self, **more: object) -> str:
        """The settings that two figures must share to be comparable."""
        settings = {
            "data": self.corpus.digest[:8],
            "tokenized": "yes" if self.corpus.tokenized else "no",
            "scheme": self.scheme,
            "gaps": "derived"
            if self.rederive_gaps or "gap_tags" not in self.corpus.schema.names
            else "given",
            **more,
            "version": __version__,
        }
        return "|".join(f"{name}:{value}" for name, value in settings.items())


def evaluate(
    location: str,
    model: str,
    reading: ReadOptions,
    scoring: ScoringOptions,
    options: JobOptions,
    scheme: str | None = None,
) -> dict[str, Any]:
    """The figures, as JSON. A level that has none is None, with the reason under `unmeasured`."""
    with start_job("evaluate", options, small=is_small(location)) as job:
        resolved = resolve_model(model, options.tracking_uri)
        estimator = Estimator(resolved.folder)
        benchmark = Benchmark.open(job, location, [estimator], reading, scoring, scheme)
        tally = benchmark.measure(estimator)

        manifest = estimator.manifest
        threshold = manifest.threshold_metric if scoring.threshold is None else scoring.threshold
        signature = benchmark.signature(model=manifest.digest[:8], threshold=threshold, resamples=RESAMPLES)
        levels = {level: tally.results(level) for level in (*TAG_COLUMNS, HTER)}
        counts = {"segments": len(tally), "trained_on": int(trained_on(estimator, tally).sum())}
        unmeasured = {
            level: "no truth in the input"
            if level in (*manifest.levels, HTER)
            else "not predicted by this model"
            for level, figures in levels.items()
            if figures is None
        }
        results = {"model": resolved.uri, "signature": signature, **counts, **levels}
        results |= {"unmeasured": unmeasured, "left_out": benchmark.corpus.left_out}

        job.run.log_params({"model": resolved.uri, "model_digest": manifest.digest, "signature": signature})
        job.run.log_metrics(counts)
        job.run.log_dict(results, "evaluation.json")
        for level, figures in levels.items():
            job.run.log_metrics({level: {**(figures or {}), "intervals": None}})
        if levels["words"]:
            from qe_spark.evaluation.plots import binned_reliability_figure

            job.run.log_figure(binned_reliability_figure(tally.calibration["words"]), "reliability")
    return results


def trained_on(estimator: Estimator, tally: Tally) -> np.ndarray:
    """For each segment, whether the model met its source in training or tuning."""
    return np.isin(tally.sources, estimator.training_digests())
