"""`qe-spark score`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING

from qe_spark.cli.engines import add_engine_options, engines
from qe_spark.cli.options import add_job_options, add_model_option, add_output_options, job_options
from qe_spark.cli.reading import add_read_options, read_options
from qe_spark.evaluation.names import THRESHOLD_METRICS

if TYPE_CHECKING:
    from qe_spark.pipelines.score import ScoreSummary
    from qe_spark.pipelines.scoring import ScoringOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a file, folder, glob, URI or WMT prefix")
    add_model_option(parser)
    add_output_options(parser)
    parser.add_argument("--second-model", metavar="MODEL", help="a slower one, for the least certain rows")
    parser.add_argument(
        "--second-share", type=float, metavar="SHARE", help="of all rows, from 0 to 1 (default: 0.2)"
    )
    add_restart_option(parser)
    parser.add_argument(
        "--risk",
        type=float,
        metavar="SHARE",
        help="add a `triage` column: accept, post-edit or retranslate, "
        "where at most this share (such as 0.1) of accepted segments need edits",
    )
    parser.add_argument(
        "--show", type=int, default=0, metavar="N", help="print the N worst segments, marked up"
    )
    add_scoring_options(parser)
    add_read_options(parser)
    add_job_options(parser)


def run(args: Namespace) -> None:
    from qe_spark.pipelines.score import score

    summary = score(
        args.input,
        args.model,
        args.output,
        read_options(args),
        scoring_options(args),
        job_options(args),
        overwrite=args.overwrite,
        restart=args.restart,
        risk=args.risk,
        show=args.show,
        second_model=args.second_model,
        second_share=args.second_share,
    )
    print(describe(summary, args.output))
    if summary.worst is not None:
        from qe_spark.reports.terminal import show_segments

        print()
        show_segments(summary.worst)


def add_restart_option(parser: ArgumentParser) -> None:
    parser.add_argument("--restart", action="store_true", help="discard the parts of an unfinished job")


def add_join_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--join",
        choices=("auto", "broadcast", "shuffle"),
        default="auto",
        help="give each worker whole tables, or each batch its slice (default: by the tables' size)",
    )


def add_scoring_options(parser: ArgumentParser) -> None:
    """For every command that applies a model."""
    add_engine_options(parser)
    add_join_option(parser)
    parser.add_argument(
        "--threshold",
        type=_threshold,
        metavar="METRIC|NUMBER",
        help=f"mark BAD from the probability tuned for one of {', '.join(THRESHOLD_METRICS)}, "
        "or from this one (default: the metric chosen in training)",
    )


def scoring_options(args: Namespace) -> "ScoringOptions":
    from qe_spark.pipelines.scoring import ScoringOptions

    return ScoringOptions(join=args.join, threshold=args.threshold, engines=engines(args))


def describe(summary: "ScoreSummary", output: str) -> str:
    from qe_spark.pipelines.resuming import counts_of

    shares, hter = summary.bad_shares().items(), summary.mean_hter()
    facts = {
        "model": summary.model,
        "join": summary.join,
        "status": list_counts(counts_of(summary.tally, "status")),
        "scored by": list_counts(counts_of(summary.tally, "scored_by")),
        "left out": list_counts(summary.left_out),
        "marked BAD": ", ".join(f"{share:.1%} of {level.replace('_', ' ')}" for level, share in shares),
        "mean HTER": "" if hter is None else f"{hter:.3f}",
        "triage": list_counts(counts_of(summary.tally, "triage")),
        "": summary.triage,
    }
    headline = f"Wrote {summary.tally['rows']:,} segments to {output} in {summary.seconds:.0f} s."
    return "\n".join([headline, *(f"  {name:<11} {fact}" for name, fact in facts.items() if fact)])


def list_counts(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{name}: {count:,}" for name, count in counts.items())


def _threshold(text: str) -> str | float:
    try:
        if text in THRESHOLD_METRICS or 0 <= float(text) <= 1:
            return text if text in THRESHOLD_METRICS else float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"give one of {', '.join(THRESHOLD_METRICS)}, or a number from 0 to 1")
