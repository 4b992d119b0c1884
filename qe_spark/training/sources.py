"""The sources of bilingual information that a user names, each as a table that has not seen the training data."""

import re
from collections.abc import Callable

import numpy as np

from qe_spark import storage
from qe_spark.config import OWN_TABLE, TableSource, TrainConfig
from qe_spark.errors import InputError
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.tables import store
from qe_spark.tables.parallel import overlap, rebuild_without
from qe_spark.text.tokens import base_language
from qe_spark.training.splits import Splits


def named_sources(config: TrainConfig) -> dict[str, TableSource]:
    """Each source under its own name or its file's, made distinct."""
    named: dict[str, TableSource] = {}
    for source in config.tables:
        file = (source.path or "engine").rstrip("/").rpartition("/")[2]
        name = source.name or re.sub(r"\W+", "_", file.partition(".")[0]).strip("_") or "table"
        while name in named or name == OWN_TABLE:
            name += "_2"
        named[name] = source
    return named


def open_table(
    runner: Runner, table: str, config: TrainConfig, digests: Callable[[], np.ndarray], work: str
) -> str:
    """A table that `qe-spark table` built, or a copy of it without the segments that have these sources."""
    table, info = storage.absolute(table), store.read_info(table)
    languages = [base_language(tag) for tag in (info.source_lang, info.target_lang)]
    if languages != [base_language(tag) for tag in (config.source_lang, config.target_lang)]:
        raise InputError(
            f"{table}: the table is for {'-'.join(languages)}, not {config.source_lang}-{config.target_lang}"
        )
    if not (shared := overlap(runner, table, digests)):
        return table
    note(
        f"{table} was built from {shared:,} of the training or dev segments. They are taken out of the model's copy."
    )
    rebuild_without(runner, table, digests, f"{work}/table", f"{work}/parts")
    return f"{work}/table"


def open_sources(runner: Runner, splits: Splits, config: TrainConfig, work: str) -> dict[str, str]:
    """Where the table of each source is."""
    return {
        name: open_table(runner, source.path or "", config, splits.digests, f"{work}/sources/{name}")
        for name, source in named_sources(config).items()
    }
