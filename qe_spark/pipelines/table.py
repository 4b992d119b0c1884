"""The `table` job: from a parallel corpus, a Moses phrase table or a dictionary to a translation table."""

from functools import partial

from qe_spark import storage
from qe_spark.formats.folders import new_folder
from qe_spark.formats.output import check_replaceable
from qe_spark.pipelines.job import JobOptions, start_job
from qe_spark.tables.importing import Import
from qe_spark.tables.store import TableInfo


def table(source: Import, output: str, options: JobOptions, *, overwrite: bool = False) -> TableInfo:
    kind = source.kind
    # Anything else in an output folder is refused in any case, as no earlier output.
    check_replaceable(output, overwrite, [source.location] if kind == "corpus" else [])
    with start_job("table", options, small=kind == "dictionary", beside=output) as job:
        details = {"input": storage.absolute(source.location), "kind": kind}
        job.run.log_params(
            {"kind": kind, "phrase_length": source.longest, "translations": source.translations}
        )
        with new_folder(storage.absolute(output), details) as draft:
            info = source.build(job.runner, draft, job.work, partial(job.run.log_data, "input"))
        job.run.log_metrics({"pairs": info.pairs})
    return info
