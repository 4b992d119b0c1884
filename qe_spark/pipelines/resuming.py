"""The finished parts of an output, kept until it is published so that a failed job can go on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from qe_spark import __version__, storage
from qe_spark.errors import QeError
from qe_spark.formats.corpus import Chunk
from qe_spark.pipelines.job import hidden_beside
from qe_spark.progress import note

RECORD = "_job.json"
TALLY_KEY = b"qe_spark.tally"

# Figures that add up over parts.
Totals = Counter[str]


@dataclass(frozen=True)
class Parts:
    folder: str
    # Of all that they are made from, so that a rival job on this output never takes them for its own.
    digest: str

    def location(self, chunk: Chunk) -> str:
        # Named by its rows, as a run with more cores may cut the input differently.
        return f"{self.folder}/rows-{chunk.first_row:012}-{chunk.rows}-{self.digest}.parquet"

    def write(
        self, chunk: Chunk, table: pa.Table, tally: Totals, dictionaries: list[str] | bool = True
    ) -> Totals:
        """A part appears whole or not at all, and holds its own tally."""
        with (
            storage.create(self.location(chunk)) as stream,
            pq.ParquetWriter(stream, table.schema, use_dictionary=dictionaries) as writer,
        ):
            writer.write_table(table)
            writer.add_key_value_metadata({TALLY_KEY: json.dumps(tally)})
        return tally

    def progress(self, chunks: Sequence[Chunk]) -> tuple[list[Totals], list[Chunk]]:
        """The tallies of the finished parts, and the chunks that still lack theirs."""
        present = set(storage.list_files(self.folder, ".parquet"))
        tallies = [self._tally(chunk) if self.location(chunk) in present else None for chunk in chunks]
        finished = [tally for tally in tallies if tally is not None]
        if finished:
            note(f"Resuming: {len(finished):,} of {len(chunks):,} parts are already finished.")
        return finished, [chunk for chunk, tally in zip(chunks, tallies, strict=True) if tally is None]

    def _tally(self, chunk: Chunk) -> Totals | None:
        system, path = storage.locate(self.location(chunk))
        try:
            return Totals(json.loads(pq.read_metadata(path, filesystem=system).metadata[TALLY_KEY]))
        except pa.ArrowInvalid:  # Cut short when its host lost power.
            return None


def tally_rows(table: pa.Table, *columns: str) -> Totals:
    """The rows, and how many have each value of `status` and of these columns."""
    tally = Totals(rows=len(table))
    for column in ("status", *columns):
        for entry in pc.value_counts(table[column].drop_null()).to_pylist():
            tally[f"{column}.{entry['values']}"] = entry["counts"]
    return tally


def counts_of(tally: Totals, column: str) -> dict[str, int]:
    """What `tally_rows` counted for a column, the commonest value first."""
    named = ((name.partition("."), count) for name, count in tally.most_common())
    return {value: count for (prefix, _, value), count in named if prefix == column}


def add_up(tallies: Sequence[Totals]) -> Totals:
    total = Totals()
    for tally in tallies:
        total.update(tally)
    return total


@contextmanager
def resumable(
    output: str, work_dir: str | None, made_from: Mapping[str, str], restart: bool = False
) -> Iterator[Parts]:
    """Parts for `output`. Earlier ones are kept only if everything that they were `made_from` is the same."""
    made_from = {**made_from, "qe-spark version": __version__}
    if work_dir is None:
        folder = hidden_beside(output, "parts")
    else:
        folder = f"{storage.absolute(work_dir)}/qe-spark-parts-{_digest(storage.absolute(output))}"
    if restart or not _has_parts(folder):
        storage.remove(folder)
        storage.write_bytes(f"{folder}/{RECORD}", json.dumps(made_from).encode())
    earlier = json.loads(storage.read_bytes(f"{folder}/{RECORD}"))
    if changed := [name for name in {**made_from, **earlier} if earlier.get(name) != made_from.get(name)]:
        raise QeError(
            f"{output}: cannot resume the unfinished job, as its {' and '.join(changed)} changed. "
            f"Run it as before, or add --restart to discard its parts in {folder}"
        )
    try:
        yield Parts(folder, _digest(json.dumps(made_from)))
    except BaseException as error:
        if _has_parts(folder):
            error.add_note(f"The finished parts are kept in {folder}. The same command resumes from them.")
        else:
            storage.remove(folder)
        raise
    storage.remove(folder)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _has_parts(folder: str) -> bool:
    return storage.exists(f"{folder}/{RECORD}") and bool(storage.list_files(folder, ".parquet"))
