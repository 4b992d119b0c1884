"""The `train` job: from post-edits to a model, in a folder and in MLflow."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from qe_spark import storage
from qe_spark.config import Choices, TrainConfig
from qe_spark.encoder.pretrained import check_encoder
from qe_spark.errors import InputError
from qe_spark.estimator import Estimator
from qe_spark.evaluation import plots
from qe_spark.evaluation.metrics import calibration_error, confusion, hter_metrics, tag_metrics
from qe_spark.features.extractor import group_names, input_columns
from qe_spark.formats.corpus import ReadOptions
from qe_spark.formats.folders import new_folder
from qe_spark.formats.output import check_replaceable
from qe_spark.models.manifest import HELD_OUT, Manifest
from qe_spark.pipelines.job import Job, JobOptions, start_job
from qe_spark.pipelines.reading import languages_of, read_logged
from qe_spark.pipelines.teaching import Teaching
from qe_spark.progress import note, progress_bar
from qe_spark.reports.triage import triage_figure, triage_points
from qe_spark.spark.horovod import check_workers, run_ranks
from qe_spark.tracking.registry import check_name, resolve_model
from qe_spark.tracking.runs import Run
from qe_spark.training.assembly import assemble
from qe_spark.training.cold_start import has_no_mt, with_made_mt
from qe_spark.training.continuation import inherit, prepare_from
from qe_spark.training.crossfit import Prepared, prepare
from qe_spark.training.loop import Fitted, fit
from qe_spark.training.ranks import Report
from qe_spark.training.sources import open_sources
from qe_spark.training.splits import make_splits, rows_of
from qe_spark.training.tuning import Judged


@dataclass(frozen=True)
class Training:
    """What to read and where the model goes."""

    data: str
    dev: str | None = None
    output: str | None = None
    name: str | None = None
    overwrite: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    # A model to go on from.
    start: str | None = None
    teacher: str | None = None
    unlabeled: str | None = None
    restart: bool = False


@dataclass(frozen=True)
class Trained:
    uri: str
    manifest: Manifest
    # On dev, by level.
    metrics: dict[str, dict[str, float]]


def train(training: Training, choices: Choices, options: JobOptions) -> Trained:
    inputs = [place for place in (training.data, training.dev, training.unlabeled) if place]
    if training.output:
        check_replaceable(training.output, training.overwrite, inputs)
    if training.name:
        check_name(training.name)
    if bool(training.teacher) != bool(training.unlabeled):
        raise InputError("--teacher and --unlabeled go together")
    with (
        start_job("train", options, beside=training.output) as job,
        tempfile.TemporaryDirectory() as scratch,
        ExitStack() as kept,
    ):
        start = teaching = None
        if training.start:
            resolved = resolve_model(training.start, options.tracking_uri)
            inherit(choices, start := Estimator(resolved.folder))
            job.run.log_params({"from": resolved.uri})
        if training.teacher and training.unlabeled:
            place = training.output or training.name or "model"
            teaching = Teaching(training.teacher, training.unlabeled, place, training.restart, options, kept)
        config, prepared = prepare_features(job, training, choices, start=start, teaching=teaching)
        folder = Path(scratch)
        manifest, metrics = fit_model(job, job.run, prepared, config, folder)
        if training.output:
            # Checked again, as something may have been put there meanwhile.
            check_replaceable(training.output, training.overwrite, inputs)
            with new_folder(storage.absolute(training.output), {"run": job.run.id}) as draft:
                storage.copy_folder(scratch, draft)
        return Trained(
            job.run.log_model(folder, training.name, saved=bool(training.output)), manifest, metrics
        )


def prepare_features(
    job: Job,
    training: Training,
    choices: Choices,
    groups: Sequence[str] = (),
    *,
    start: Estimator | None = None,
    teaching: Teaching | None = None,
) -> tuple[TrainConfig, Prepared]:
    """All that comes before the network. Name more feature `groups` to train several kinds on the result."""
    if has_no_mt(training.data):
        choices.values["synthetic_labels"] = True
    config = choices.config("", "")
    check_workers(job.runner, config.workers)
    if config.architecture == "encoder" and not start:
        check_encoder(config.encoder, config.encoder_layers)
    languages: dict[str, Any] = {name: choices.values.get(name) for name in ("source_lang", "target_lang")}
    options = replace(training.options, **languages)
    data = read_logged(
        job, "train", training.data, options, "parallel" if config.synthetic_labels else "train"
    )
    config = choices.config(*languages_of(data))
    options = replace(
        options, source_lang=config.source_lang, target_lang=config.target_lang, post_edits=None
    )
    dev = read_logged(job, "dev", training.dev, options) if training.dev else None
    job.run.log_params(_parameters(config))

    if config.synthetic_labels:
        data = with_made_mt(job.runner, data, config, job.work)
    if start:
        config = config.model_copy(update={"folds": 1})
    splits = make_splits(job.runner, data, dev, config, job.work)
    role = "in dev" if dev else "held out as dev"
    note(f"Training on {rows_of(splits.train):,} segments, with {rows_of(splits.dev):,} {role}.")
    if teaching:
        splits = teaching(job, splits, options, config)
    if start:
        return config, prepare_from(job.runner, splits, start, config, job.work)
    groups = list(dict.fromkeys([*group_names(config), *groups]))
    sources = open_sources(job.runner, splits, groups, config, job.work, job.share)
    if "sbi" in groups and config.features != "baseline" and not sources and not config.own_table:
        raise InputError("without own_table, name a source of bilingual information with --table")
    return config, prepare(job.runner, splits, sources, groups, config, job.work)


def fit_model(
    job: Job, run: Run, prepared: Prepared, config: TrainConfig, folder: Path
) -> tuple[Manifest, dict[str, dict[str, float]]]:
    """Train the best of `config.restarts` networks, write its model to `folder`, and log its dev figures."""
    columns = input_columns(config, prepared.columns)
    best: Fitted | None = None
    for restart in range(config.restarts):
        seeded = config.model_copy(update={"seed": config.seed + restart})
        nested = run.nested(f"restart {restart + 1}") if config.restarts > 1 else nullcontext(run)
        with nested as own, progress_bar("Training", config.epochs) as advance:

            def log_epoch(report: Report, own: Run = own, advance: Any = advance) -> None:
                stage, epoch = report.pop("stage"), report.pop("epoch")
                own.log_metrics({f"stage_{stage + 1}": report} if stage else report, epoch)
                advance(epoch)

            own.log_params({"seed": seeded.seed})
            work = partial(
                fit,
                config=seeded,
                columns=columns,
                moments=prepared.moments,
                train=prepared.train,
                dev=prepared.dev,
                whole=prepared.whole,
            )
            fitted = run_ranks(job.runner, work, config.workers, log_epoch)
            own.log_metrics({"best_dev_loss": fitted.dev_loss})
        best = fitted if best is None or fitted.dev_loss < best.dev_loss else best
    assert best is not None
    manifest, dev = assemble(folder, prepared, config, columns, best.weights)
    metrics = _log_dev(run, manifest, dev)
    sizes = {"parameters": best.parameters, "features": sum(map(len, columns.values()))}
    run.log_metrics(
        {"dev": metrics, "threshold": manifest.thresholds, "best_dev_loss": best.dev_loss, **sizes}
    )
    run.log_dict(manifest.thresholds, "thresholds")
    if len(held_out := storage.read_parquet(str(folder / HELD_OUT))):
        run.log_figure(triage_figure(held_out), "plots/triage")
        run.log_dict(triage_points(held_out), "triage")
    return manifest, metrics


def _parameters(config: TrainConfig) -> dict[str, Any]:
    """Without engines' commands, which may hold keys."""
    tables = [source.path or f"engine {source.name}" for source in config.tables]
    return config.model_dump(exclude={"tables", "mt_engine"}) | {"tables": tables}


def _log_dev(run: Run, manifest: Manifest, dev: Judged) -> dict[str, dict[str, float]]:
    prediction = manifest.calibration(dev.logits, dev.labels["mt_lengths"])
    metrics = {}
    for level, thresholds in manifest.thresholds.items():
        p_bad, labels = dev.known(level, prediction.p_bad[level])
        bad = labels > 0
        metrics[level] = tag_metrics(confusion(p_bad >= thresholds[manifest.threshold_metric], bad))
        metrics[level]["calibration_error"] = calibration_error(p_bad, bad)
        run.log_figure(plots.threshold_figure(p_bad, bad, thresholds), f"plots/{level}_thresholds")
        run.log_figure(plots.precision_recall_figure(p_bad, bad), f"plots/{level}_precision_recall")
        run.log_figure(plots.reliability_figure(p_bad, bad), f"plots/{level}_reliability")
        if manifest.threshold_metric == "kneedle":
            run.log_figure(plots.kneedle_figure(p_bad, bad), f"plots/{level}_kneedle")
    predicted, true = dev.known("segments", prediction.hter)
    return metrics | ({"hter": hter_metrics(predicted, true)} if len(true) else {})
