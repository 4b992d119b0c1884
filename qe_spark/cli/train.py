from argparse import ArgumentParser, Namespace
from typing import get_args

from qe_spark.cli.engines import add_engine_options, engine_sources
from qe_spark.cli.options import add_job_options, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options
from qe_spark.config import Choices, TrainConfig
from qe_spark.evaluation.names import TAG_METRICS

_CHOICES = {
    "architecture": "the kind of model",
    "features": "what the papers' networks read",
    "threshold_metric": "what the model's default thresholds are best for",
    "scheme": "how gaps are labelled; naming one derives them again from the post-edits",
    "recipe": "`paper` takes the best of 10 restarts, with a patience of 10 epochs",
}
_NUMBERS = {
    "workers": "Horovod ranks; one trains in this process",
    "seed": "of the first restart",
    "epochs": "at most",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="TRAIN", help="sources and MT, with post-edits or tags")
    parser.add_argument("--dev", help="more of the same, to stop and tune on (default: some of TRAIN)")
    add_output_options(parser, "a folder for the model, which MLflow gets in any case", required=False)
    parser.add_argument("--name", help="register the model in MLflow under this name")
    for name, purpose in (_CHOICES | _NUMBERS).items():
        setting = TrainConfig.model_fields[name]
        kind = (
            {"choices": get_args(setting.annotation)} if name in _CHOICES else {"type": int, "metavar": "N"}
        )
        parser.add_argument(
            f"--{name.replace('_', '-')}", help=f"{purpose} (default: {setting.default})", **kind
        )
    parser.add_argument(
        "--table",
        action="append",
        default=[],
        metavar="PATH",
        help="a source of bilingual information to add; may be repeated",
    )
    parser.add_argument("--config", metavar="FILE", help="more settings, in YAML or JSON")
    _add_encoder_options(parser)
    add_engine_options(parser)
    add_read_options(parser)
    add_job_options(parser)


def _add_encoder_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("with --architecture encoder").add_argument
    add("--encoder", metavar="ID|FOLDER", help=f"default: {TrainConfig.model_fields['encoder'].default}")
    add("--tuned-layers", type=int, metavar="N", help="fine-tune its top N layers (default: 0, frozen)")
    add = parser.add_argument_group("with few post-edits, or none").add_argument
    add("--teacher", metavar="MODEL", help="learn also from this model's scores for --unlabeled")
    add("--unlabeled", metavar="INPUT", help="sources and MT that nobody has post-edited")
    add("--restart", action="store_true", help="discard the teacher's scores from an unfinished run")
    add(
        "--cold-start", dest="synthetic_labels", action="store_const", const=True,
        help="make mistakes in TRAIN's human translations (a TMX or parallel corpus implies it)",
    )  # fmt: skip
    add("--mt-engine", metavar="COMMAND", help="cold start by labelling this engine's output against TRAIN")
    add("--from", dest="start", metavar="MODEL", help="go on from this model, keeping its tables")


def run(args: Namespace) -> None:
    given = {
        name: getattr(args, name)
        for name in ("source_lang", "target_lang", "engine_cache", "engine_timeout", *_CHOICES, *_NUMBERS)
    }
    given |= {
        name: getattr(args, name) for name in ("encoder", "tuned_layers", "synthetic_labels", "mt_engine")
    }
    choices = Choices(
        args.config, given | {"tables": [*({"path": path} for path in args.table), *engine_sources(args)]}
    )

    from qe_spark.pipelines.train import Training, train

    training = Training(
        args.data,
        args.dev,
        args.output,
        args.name,
        args.overwrite,
        read_options(args),
        args.start,
        args.teacher,
        args.unlabeled,
        args.restart,
    )
    trained = train(training, choices, job_options(args))
    manifest = trained.manifest
    caveat = " (synthetic labels)" if manifest.synthetic_labels and not args.dev else ""
    print(f"Trained `{manifest.architecture}` on {manifest.training_segments:,} segments. On dev{caveat}:")
    for level, scores in trained.metrics.items():
        shown = ("pearson", "mae") if level == "hter" else TAG_METRICS
        print(f"  {level:<13}" + "  ".join(f"{name} {scores[name]:.3f}" for name in shown))
    print(f"Model: {' and '.join(filter(None, [args.output, trained.uri]))}")
