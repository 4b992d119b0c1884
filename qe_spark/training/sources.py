"""The user's sources of bilingual information, each as a table that has not seen the training data."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from qe_spark import storage
from qe_spark.config import OWN_TABLE, TableSource, TrainConfig
from qe_spark.errors import InputError
from qe_spark.features.arpa import read_arpa
from qe_spark.features.doc2vec import load_gensim
from qe_spark.features.group import Labelled
from qe_spark.features.word_classes import TAGGED_LANGUAGES, has_tagger, load_tagger
from qe_spark.formats.options import ReadOptions
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.tables import store
from qe_spark.tables.engines import Engine, EngineTable
from qe_spark.tables.importing import KIND_NAMES, Import, find_kind
from qe_spark.tables.parallel import SEGMENTS, Part, overlap, rebuild_without
from qe_spark.text.tokens import Tokens, base_language
from qe_spark.training import leaks
from qe_spark.training.splits import Splits, rows_of


def named_sources(config: TrainConfig) -> dict[str, TableSource]:
    """Each source under its own name or its file's, made distinct."""
    named: dict[str, TableSource] = {}
    for source in config.tables:
        file = (source.path or "engine").rstrip("/").rpartition("/")[2]
        name = source.name or re.sub(r"\W+", "_", file.partition(".")[0]).strip("_") or "table"
        if source.name and (name in named or name == OWN_TABLE):
            raise InputError(f"tables: the name {name} is taken")
        while name in named or name == OWN_TABLE:
            name += "_2"
        named[name] = source
    return named


def open_sources(
    runner: Runner,
    splits: Splits,
    groups: Sequence[str],
    config: TrainConfig,
    work: str,
    share: Callable[[str], str] = storage.absolute,
) -> dict[str, str]:
    """Where the table of each source is. All else that these feature groups need is checked first."""
    _check_resources(splits, groups, config)
    if "sbi" not in groups and config.tables:
        raise InputError(f"this {config.architecture} model reads no tables or engines, so name none")
    return {
        name: _open_file(runner, source, splits, config, f"{work}/sources/{name}", share)
        if source.path
        else _open_engine(runner, name, source, splits, config, f"{work}/sources/{name}")
        for name, source in named_sources(config).items()
    }


def _check_resources(splits: Splits, groups: Sequence[str], config: TrainConfig) -> None:
    if "doc2vec" in groups:
        load_gensim()
    for setting in ("part_of_speech", "source_arpa", "target_arpa"):
        if getattr(config, setting) and "baseline" not in groups:
            raise InputError(
                f"{setting} is for the baseline features of the papers' networks, such as single"
            )
    if config.part_of_speech:
        languages = config.source_lang, config.target_lang
        if not any(map(has_tagger, languages)):
            raise InputError(f"part_of_speech: the tagger knows only {', '.join(TAGGED_LANGUAGES)}")
        for language in languages:
            if has_tagger(language):
                load_tagger(language)
            else:
                note(f"There is no tagger for {language}, whose words are classed only by their spelling.")
    if config.source_arpa:
        read_arpa(config.source_arpa)
    if config.target_arpa and config.check_leaks:
        leaks.check_arpa(config.target_arpa, splits)


def _open_file(
    runner: Runner,
    source: TableSource,
    splits: Splits,
    config: TrainConfig,
    work: str,
    share: Callable[[str], str],
) -> str:
    """The file as a table, or a copy of that without the training and dev segments."""
    path, languages = str(source.path), (config.source_lang, config.target_lang)
    if store.is_table(path):
        table = share(path)
    else:
        table, longest = f"{work}/whole", source.phrase_length or config.phrase_length
        reading = ReadOptions(None, *languages)
        kind = source.kind or find_kind(path, reading)
        note(f"Reading {path} as {KIND_NAMES[kind]}.")
        Import(path, reading, kind, longest, config.translations).build(runner, table, work)
    info = store.read_info(table)
    if list(map(base_language, (info.source_lang, info.target_lang))) != list(map(base_language, languages)):
        raise InputError(
            f"{path}: the table is for {info.source_lang}-{info.target_lang}, not {'-'.join(languages)}"
        )
    if not storage.exists(f"{table}/{SEGMENTS}"):
        _check_direction(runner, table, path, splits)
        if config.check_leaks:
            leaks.check_table(runner, table, path, splits)
    elif shared := overlap(runner, table, splits.digests):
        note(
            f"{path} has {shared:,} of the training or dev segments. They are taken out of the model's copy."
        )
        rebuild_without(runner, table, splits.digests, f"{work}/table", f"{work}/parts")
        return f"{work}/table"
    return table


def _check_direction(runner: Runner, table: str, shown: str, splits: Splits) -> None:
    """A Moses table or two bare columns cannot say which language comes first."""
    sample = Labelled(storage.read_parquet(splits.train[0].location, ["source", "mt"]))
    words = np.setdiff1d(sample.source.keys, sample.mt.keys), np.setdiff1d(sample.mt.keys, sample.source.keys)

    def matches(part: str) -> list[int]:
        pairs = storage.read_parquet(part, ["source_key", "target_key"]).columns
        return [int((np.isin(pairs[0], a) & np.isin(pairs[1], b)).sum()) for a, b in (words, words[::-1])]

    straight, swapped = np.sum(runner.map(matches, store.parts(table), "Checking languages"), axis=0)
    if swapped > 3 + 3 * straight:
        raise InputError(
            f"{shown}: it seems to run from the target language to the source language. Swap its two sides "
            "or, in a glossary, head them with their language codes"
        )


def _open_engine(
    runner: Runner, name: str, source: TableSource, splits: Splits, config: TrainConfig, table: str
) -> str:
    longest = min(source.phrase_length or config.phrase_length, config.phrase_length)
    info = store.TableInfo(
        source_lang=config.source_lang, target_lang=config.target_lang, pairs=0, has_counts=False,
        longest_source=longest, longest_target=longest, translations=1,
        forward=bool(source.engine), backward=bool(source.reverse_engine), engine=True,
    )  # fmt: skip

    def read(part: Part) -> tuple[Tokens, Tokens]:
        segments = Labelled(storage.read_parquet(part.location, ["source", "mt"]))
        return segments.source, segments.mt

    engine = Engine(source.engine, source.reverse_engine, config.engine_cache, config.engine_timeout)
    parts = [*splits.train, *splits.dev]
    EngineTable(name, info, {name: engine}).translate(runner, read, parts, rows_of(parts), table)
    return table
