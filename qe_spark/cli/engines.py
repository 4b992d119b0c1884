"""The options that name MT engines, for training and for every command that applies a model."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qe_spark.tables.engines import Engine


def add_engine_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("MT engines as sources of bilingual information")
    for option, direction in (("--engine", "from"), ("--reverse-engine", "into")):
        group.add_argument(
            option,
            action="append",
            default=[],
            type=_named_command,
            metavar="NAME=COMMAND",
            help=f"a command that translates lines {direction} the source language; may be repeated",
        )
    group.add_argument(
        "--engine-cache", metavar="PATH", help="where their translations are kept (default: in ~/.cache)"
    )
    group.add_argument(
        "--engine-timeout", type=float, metavar="SECONDS", help="for one batch of phrases (default: 300)"
    )


def engine_sources(args: Namespace) -> list[dict[str, str | None]]:
    """As the `tables` setting lists them."""
    forward, reverse = dict(args.engine), dict(args.reverse_engine)
    return [
        {"name": name, "engine": forward.get(name), "reverse_engine": reverse.get(name)}
        for name in forward | reverse
    ]


def engines(args: Namespace) -> dict[str, "Engine"]:
    from qe_spark import storage
    from qe_spark.tables.engines import TIMEOUT, Engine

    cache, timeout = args.engine_cache and storage.absolute(args.engine_cache), args.engine_timeout or TIMEOUT
    return {
        str(source["name"]): Engine(source["engine"], source["reverse_engine"], cache, timeout)
        for source in engine_sources(args)
    }


def _named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not command.strip() or not name or " " in name:
        raise ArgumentTypeError("write NAME=COMMAND, as in apertium='apertium -u eng-spa'")
    return name, command
