"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qe_spark.pipelines.job import JobOptions

MODEL_HELP = "a model's folder, models:/NAME@ALIAS, models:/NAME/VERSION or runs:/ID/model"


def add_tracking_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tracking-uri",
        metavar="URI",
        help="the MLflow store (default: MLFLOW_TRACKING_URI, else mlflow.db in the working directory)",
    )


def add_job_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--master",
        metavar="URL",
        help="the Spark master, or `none` to run without Spark (default: spark-submit's, else this machine)",
    )
    parser.add_argument(
        "--work-dir",
        metavar="PATH",
        help="where to keep files while the job runs; on a cluster, a place that every executor reaches",
    )
    add_tracking_option(parser)


def job_options(args: Namespace) -> "JobOptions":
    from qe_spark.pipelines.job import JobOptions

    return JobOptions(master=args.master, tracking_uri=args.tracking_uri, work_dir=args.work_dir)


def add_output_options(
    parser: ArgumentParser, help: str = "where to write; the name gives the format", required: bool = True
) -> None:
    parser.add_argument("--output", required=required, metavar="PATH", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def add_model_option(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--model", required=required, help=MODEL_HELP)


def add_scheme_option(parser: ArgumentParser, default: str) -> None:
    """`default` only describes what happens when `args.scheme` is None."""
    parser.add_argument(
        "--scheme",
        choices=("ter", "lcs"),
        help=f"how edits become tags: under lcs, a replacement also marks a gap (default: {default})",
    )
