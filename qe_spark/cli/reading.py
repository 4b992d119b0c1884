"""The options of every command that reads segments."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qe_spark.formats.options import ReadOptions

_ROLES = ("source", "mt", "post_edit", "id")


def add_read_options(parser: argparse.ArgumentParser) -> None:
    """Adds --source-lang and --target-lang too."""
    group = parser.add_argument_group("reading the input")
    group.add_argument("--source-lang", metavar="LANG", help="such as en (default: what the input says)")
    group.add_argument("--target-lang", metavar="LANG", help="such as de (default: what the input says)")
    group.add_argument(
        "--tokenized",
        action=argparse.BooleanOptionalAction,
        help="whether spaces already separate the words (default: only in WMT files)",
    )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        type=_column,
        metavar="ROLE=NAME",
        help=f"the column that holds {', '.join(_ROLES)}; may be repeated",
    )
    group.add_argument(
        "--post-edits", metavar="PATH", help="the same job after post-editing, joined by file and id"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook (default: all with segments)")
    group.add_argument(
        "--quoted",
        action=argparse.BooleanOptionalAction,
        help="whether quotation marks enclose the cells of a CSV or TSV file (default: tell from the file)",
    )


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from qe_spark.formats.options import ReadOptions

    return ReadOptions(
        tokenized=args.tokenized,
        source_lang=args.source_lang,
        target_lang=args.target_lang,
        columns=dict(args.column),
        post_edits=args.post_edits,
        sheet=args.sheet,
        quoted=args.quoted,
    )


def _column(text: str) -> tuple[str, str]:
    role, _, name = text.partition("=")
    role = role.replace("-", "_")
    if role not in _ROLES or not name:
        raise argparse.ArgumentTypeError(f"write ROLE=NAME, where ROLE is one of {', '.join(_ROLES)}")
    return role, name
