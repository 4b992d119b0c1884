"""The `label` job: true tags and HTER from post-edits, in the shape of `score`'s output."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.evaluation.tally import TAG_COLUMNS
from qe_spark.formats.corpus import Chunk, ReadOptions
from qe_spark.formats.output import check_output, describe, publish
from qe_spark.labels.columns import labelled, place_of
from qe_spark.output import OK, marks, with_results
from qe_spark.pipelines.job import JobOptions, is_small, start_job
from qe_spark.pipelines.reading import read_logged
from qe_spark.text.tokens import tokenize

UNKNOWN_LANGUAGE = "und"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}"
_UNSPACED_SHARE = 0.1


@dataclass(frozen=True)
class LabelSummary:
    rows: int
    bad_shares: dict[str, float]
    mean_hter: float


def label(
    location: str,
    output: str,
    scheme: str,
    reading: ReadOptions,
    options: JobOptions,
    overwrite: bool = False,
) -> LabelSummary:
    check_output(output, overwrite, [location, *filter(None, [reading.post_edits])])
    with start_job("label", options, small=is_small(location), beside=output) as job:
        corpus = read_logged(job, "input", location, reading)
        job.run.log_params(
            {"scheme": scheme, "tokenized": corpus.tokenized, "output": storage.absolute(output)}
        )
        parts = [f"{job.work}/part-{chunk.index}.parquet" for chunk in corpus.chunks]
        source_lang, target_lang, tokenized = corpus.source_lang, corpus.target_lang, corpus.tokenized

        def write_part(chunk: Chunk) -> np.ndarray:
            table = true_marks(chunk.read(), source_lang, target_lang, tokenized, scheme)
            storage.write_parquet(parts[chunk.index], describe(table, tokenized))
            flags = [pc.struct_field(pc.list_flatten(table[level]), "bad") for level in TAG_COLUMNS]
            return np.array([(column.to_numpy().sum(), len(column)) for column in (*flags, table["hter"])])

        sums, counts = np.sum(job.runner.map(write_part, corpus.chunks, "Labelling"), axis=0).T
        publish(parts, output, corpus, overwrite, job.runner, {"scheme": scheme})
        *means, mean_hter = (sums / np.maximum(counts, 1)).tolist()
        shares = dict(zip(TAG_COLUMNS, means, strict=True))
        summary = LabelSummary(corpus.rows, shares, mean_hter)
        job.run.log_metrics({"rows": summary.rows, "bad_share": shares, "mean_hter": summary.mean_hter})
    return summary


def true_marks(
    rows: pa.Table, source_lang: str | None, target_lang: str | None, tokenized: bool, scheme: str
) -> pa.Table:
    """The rows with their marks, whose `p_bad` is 0 or 1. Tags that they came with play no part."""
    unedited = pc.index(rows["post_edit"].is_null(), True).as_py() if "post_edit" in rows.column_names else 0
    if unedited >= 0:
        raise InputError(f"{place_of(rows, unedited)}: there is no post_edit to derive labels from")
    source_lang = source_lang or unnamed_language(rows, "source", tokenized, "--source-lang")
    target_lang = target_lang or unnamed_language(rows, "mt", tokenized, "--target-lang")
    truth = labelled(rows, source_lang, target_lang, tokenized, scheme, use_given=False)
    source, mt = (
        tokenize(rows["source"], source_lang, tokenized),
        tokenize(rows["mt"], target_lang, tokenized),
    )
    results = {"status": pa.repeat(OK, len(rows)), "hter": truth["hter"].cast(pa.float32())}
    for level, tags in TAG_COLUMNS.items():
        bad = pc.list_flatten(truth[tags]).to_numpy()
        results[level] = marks(source, mt, level, bad, bad)
    return with_results(rows, results)


def unnamed_language(rows: pa.Table, column: str, tokenized: bool, option: str) -> str:
    """Most text can be cut into words without knowing its language."""
    if not tokenized:
        unspaced = pc.match_substring_regex(rows[column], _UNSPACED)
        if pc.mean(unspaced).as_py() > _UNSPACED_SHARE:
            place = place_of(rows, pc.index(unspaced, True).as_py())
            raise InputError(f"{place}: finding the words of this script takes its language: give {option}")
    return UNKNOWN_LANGUAGE
