"""The `features` job: the evidence that translation tables give for each word and gap."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from qe_spark import storage
from qe_spark.compiled import offsets_of
from qe_spark.config import TableSource, TrainConfig
from qe_spark.errors import InputError, QeError
from qe_spark.features.blocks import word_rows
from qe_spark.features.extractor import Extractor, ngram_keys
from qe_spark.formats.corpus import Chunk, ReadOptions, open_corpus
from qe_spark.formats.inputs import split_extension
from qe_spark.formats.output import check_output, publish
from qe_spark.output import RESULTS, with_results
from qe_spark.pipelines.job import Job, JobOptions, is_small, start_job
from qe_spark.pipelines.resuming import Totals, add_up, counts_of, resumable, tally_rows
from qe_spark.pipelines.scoring import Join, choose_join, with_languages
from qe_spark.runner import NgramKeys
from qe_spark.screening import Screened, screen
from qe_spark.tables import store
from qe_spark.tables.index import MAX_INDEXED_PAIRS, TableIndex, index_table
from qe_spark.text.tokens import base_language
from qe_spark.training.sources import named_sources


@dataclass(frozen=True)
class FeaturesSummary:
    join: str
    columns: int
    tally: Totals


@dataclass(frozen=True)
class Describer:
    """All that a task needs, but for the tables' pairs."""

    settings: TrainConfig
    tables: Mapping[str, store.TableInfo]
    tokenized: bool

    @property
    def extractor(self) -> Extractor:
        return Extractor(["sbi"], Path, self.settings, self.tables)

    def keys(self, chunk: Chunk) -> NgramKeys:
        rows = self._screen(chunk.read())
        return ngram_keys(rows.source, rows.mt, self.tables, self.settings.phrase_length)

    def __call__(self, table: pa.Table, indexes: Mapping[str, TableIndex]) -> pa.Table:
        """A list for each feature, such as `word_news_keep_forward_2`: of N words or N+1 gaps."""
        rows, extractor = self._screen(table), self.extractor
        blocks = extractor(rows.source, rows.mt, indexes).blocks
        columns = {"tokens": rows.mt.lists()}
        for block, names in extractor.columns.items():
            _, source, level = block.split(".")
            is_gap = level == "gaps"
            values = blocks[block] if is_gap else blocks[block][word_rows(rows.mt)]
            bounds = offsets_of(rows.mt.lengths + is_gap).astype(np.int32)
            for name, column in zip(names, np.ascontiguousarray(values.T), strict=True):
                columns[f"{level[:-1]}_{source}_{name}"] = pa.ListArray.from_arrays(bounds, column)
        described = with_results(table, {"status": rows.status}).drop_columns(RESULTS.names[1:])
        given = (f"input_{name}" if name in columns else name for name in described.column_names)
        return pa.table([*described.columns, *map(rows.spread, columns.values())], [*given, *columns])

    def _screen(self, table: pa.Table) -> Screened:
        return screen(table, self.settings.source_lang, self.settings.target_lang, self.tokenized)


def features(
    location: str,
    tables: Sequence[str],
    output: str,
    reading: ReadOptions,
    options: JobOptions,
    *,
    join: Join = "auto",
    phrase_length: int = 5,
    overwrite: bool = False,
    restart: bool = False,
) -> FeaturesSummary:
    if split_extension(output.rstrip("/"))[1].lower() not in ("parquet", "jsonl"):
        raise QeError(f"{output}: features are lists of numbers. End the name in .parquet or .jsonl")
    check_output(output, overwrite, [location])
    settings = _settings(tables, reading, phrase_length)
    places = {name: storage.absolute(source.path or "") for name, source in named_sources(settings).items()}
    infos = {name: store.read_info(place) for name, place in places.items()}
    join = choose_join(join, [name for name, info in infos.items() if info.pairs > MAX_INDEXED_PAIRS])
    with start_job("features", options, small=is_small(location), beside=output) as job:
        job.run.log_params({"tables": places, "join": join, "phrase_length": phrase_length})
        reading = with_languages(reading, settings)
        corpus = open_corpus(location, job.runner, job.work, reading, "score")
        job.run.log_data("input", location, corpus.digest, corpus.rows)
        describe = Describer(settings, infos, corpus.tokenized)
        made_from = {"input": corpus.digest, "tables": _fingerprint(places), "settings": str(phrase_length)}
        with resumable(output, options.work_dir, made_from, restart) as parts:

            def save(chunk: Chunk, indexes: Mapping[str, TableIndex]) -> Totals:
                described = describe(chunk.read(), indexes)
                return parts.write(chunk, described, tally_rows(described))

            earlier, remaining = parts.progress(corpus.chunks)
            tally = add_up([*earlier, *_join(job, join, describe, places, remaining, save)])
            details = {"tables": places, "run_id": job.run.id}
            publish([*map(parts.location, corpus.chunks)], output, corpus, overwrite, job.runner, details)
        job.run.log_metrics({"rows": corpus.rows, "status": counts_of(tally, "status")})
    return FeaturesSummary(join, sum(map(len, describe.extractor.columns.values())), tally)


def _join(
    job: Job,
    join: Join,
    describe: Describer,
    tables: Mapping[str, str],
    chunks: Sequence[Chunk],
    work: Callable[[Chunk, Mapping[str, TableIndex]], Totals],
) -> list[Totals]:
    longest = describe.settings.phrase_length

    def on_slices(chunk: Chunk, slices: dict[str, pa.Table]) -> Totals:
        return work(chunk, {name: TableIndex.from_pairs(pairs, longest) for name, pairs in slices.items()})

    if join == "shuffle":
        shared = {name: job.share(table) for name, table in tables.items()}
        return job.runner.join(describe.keys, chunks, shared, on_slices, "Features")
    with tempfile.TemporaryDirectory(prefix="qe-spark-") as indexes:
        for name, table in tables.items():
            index_table(table, f"{indexes}/{name}", longest)
        shipped = job.runner.ship(Path(indexes))

        def on_whole_tables(chunk: Chunk) -> Totals:
            return work(chunk, {name: TableIndex.open(shipped() / name) for name in tables})

        return job.runner.map(on_whole_tables, chunks, "Features")


def _settings(tables: Sequence[str], reading: ReadOptions, phrase_length: int) -> TrainConfig:
    """The languages are the tables', which must agree with each other and with any that were named."""
    first = store.read_info(tables[0])
    wanted = reading.source_lang or first.source_lang, reading.target_lang or first.target_lang
    for table in tables:
        info = store.read_info(table)
        found = info.source_lang, info.target_lang
        if [*map(base_language, found)] != [*map(base_language, wanted)]:
            raise InputError(f"{table}: the table is for {'-'.join(found)}, not {'-'.join(wanted)}")
    sources = tuple(TableSource(path=table) for table in tables)
    return TrainConfig(
        source_lang=wanted[0], target_lang=wanted[1], tables=sources, phrase_length=phrase_length
    )


def _fingerprint(tables: Mapping[str, str]) -> str:
    """By sizes and times, as reading a large table would cost as much as a part of the job."""
    digest = hashlib.sha256()
    for name, table in tables.items():
        for part in store.parts(table):
            system, path = storage.locate(part)
            found = system.get_file_info(path)
            digest.update(f"{name} {path} {found.size} {found.mtime_ns}\n".encode())
    return digest.hexdigest()
