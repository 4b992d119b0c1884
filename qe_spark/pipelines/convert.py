"""`convert`: the segments of any input, as they are read, in another format."""

from dataclasses import dataclass

import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.formats.columns import put
from qe_spark.formats.corpus import Chunk, ReadOptions, open_corpus
from qe_spark.formats.marks import has_marks
from qe_spark.formats.output import check_output, describe, publish
from qe_spark.pipelines.job import JobOptions, is_small, start_job


@dataclass(frozen=True)
class Conversion:
    rows: int
    # Reason -> rows, for those that are written with it as their `status` and for those not written.
    problems: dict[str, int]
    left_out: dict[str, int]


def convert(
    location: str, output: str, reading: ReadOptions, options: JobOptions, overwrite: bool = False
) -> Conversion:
    check_output(output, overwrite, [location, *filter(None, [reading.post_edits])])
    with start_job("convert", options, small=is_small(location), beside=output) as job:
        corpus = open_corpus(location, job.runner, job.work, reading, "convert")
        job.run.log_data("input", location, corpus.digest, corpus.rows)
        work, tokenized = job.work, corpus.tokenized
        # The output of `score` has a status of its own.
        with_status = bool(corpus.problems) and not has_marks(corpus.schema)

        def write_part(chunk: Chunk) -> str:
            table, part = chunk.read(), f"{work}/part-{chunk.index}.parquet"
            if with_status:
                names = [f"input_{name}" if name == "status" else name for name in table.column_names]
                table = put(table.rename_columns(names), "status", pc.fill_null(table["_status"], "ok"))
            storage.write_parquet(part, describe(table, tokenized))
            return part

        publish(
            job.runner.map(write_part, corpus.chunks, "Converting"), output, corpus, overwrite, job.runner
        )
        counts = {"rows_with_problems": corpus.problems, "rows_left_out": corpus.left_out}
        job.run.log_metrics({"rows": corpus.rows} | {name: sum(by.values()) for name, by in counts.items()})
    return Conversion(corpus.rows, corpus.problems, corpus.left_out)
