"""Training segments that a teacher has labelled, with its probabilities in place of tags."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.config import TrainConfig
from qe_spark.evaluation.tally import TAG_COLUMNS
from qe_spark.output import OK
from qe_spark.runner import Runner
from qe_spark.tables.parallel import Part, write_part
from qe_spark.text.digests import segment_digests
from qe_spark.text.tokens import Tokens, tokenize
from qe_spark.training.splits import Splits, kept_words


def soft_labelled(scored: pa.Table, source_lang: str, tokenized: bool) -> pa.Table:
    """The rows of a model's output that have scores, as training segments."""
    scored = scored.filter(pc.field("status") == OK)
    mt = _field(scored["words"], "text")
    tags = {column: _field(scored[level], "p_bad") for level, column in TAG_COLUMNS.items()}
    columns = {
        "source": tokenize(scored["source"], source_lang, tokenized).lists(),
        "mt": mt,
        "target": kept_words(mt, tags["word_tags"].flatten().to_numpy() >= 0.5),
        "digest": segment_digests(scored["source"]),
        "hter": scored["hter"],
    }
    return pa.table(columns | tags)


def _field(marks: pa.ChunkedArray, name: str) -> pa.Array:
    lists = marks.combine_chunks()
    return pa.ListArray.from_arrays(lists.offsets, lists.values.field(name), mask=lists.is_null())


def with_taught(runner: Runner, splits: Splits, taught: list[str], config: TrainConfig, work: str) -> Splits:
    """Add these files of `soft_labelled` segments, less those whose source has true labels."""

    def deal(number: int) -> Part:
        rows = storage.read_parquet(taught[number])
        rows = rows.filter(~np.isin(rows["digest"].to_numpy(), splits.digests()))
        rows = rows.append_column("fold", pa.array(rows["digest"].to_numpy() % config.folds))
        rows = rows.append_column("reserved", pa.repeat(False, len(rows)))
        sides = (Tokens.from_lists(rows[side]) for side in ("source", "target"))
        return write_part(f"{work}/segments/taught-{number}", rows, *sides)

    parts = runner.map(deal, range(len(taught)), "Adding the teacher's labels")
    parts = [part for part in parts if part.rows]
    return replace(splits, train=[*splits.train, *parts], taught=len(parts))
