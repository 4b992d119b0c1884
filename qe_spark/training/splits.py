"""From input rows to labelled, tokenised parts: training folds, dev and the reserved segments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.compiled import offsets_of
from qe_spark.config import TrainConfig
from qe_spark.errors import InputError
from qe_spark.formats.corpus import Chunk, Corpus
from qe_spark.labels import labelled
from qe_spark.labels.columns import LABEL_TYPES
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.tables.parallel import Part, write_part
from qe_spark.text.digests import segment_digests
from qe_spark.text.tokens import Tokens, tokenize

MOST_HELD_OUT = 2_000
FEWEST_SOURCES = 10
# A smaller dev set is all needed for tuning.
FEWEST_TO_HALVE = 200


@dataclass(frozen=True)
class Splits:
    """Parts have token lists `source`, `mt` and `target`, the labels, `digest`, `fold` and `reserved`."""

    train: list[Part]
    dev: list[Part]
    # So many parts at the end of `train` have a teacher's labels.
    taught: int = 0

    def digests(self) -> np.ndarray:
        parts = (storage.read_parquet(part.location, ["digest"]) for part in (*self.train, *self.dev))
        return np.concatenate([part["digest"].to_numpy() for part in parts])


def make_splits(runner: Runner, train: Corpus, dev: Corpus | None, config: TrainConfig, work: str) -> Splits:
    """Segments are dealt by the digest of their source, so that repeats stay together."""

    def digests(chunk: Chunk) -> np.ndarray:
        return np.unique(segment_digests(chunk.read()["source"]))

    given_dev = (
        np.concatenate(runner.map(digests, dev.chunks, "Reading dev")) if dev else np.empty(0, np.int64)
    )

    def census(chunk: Chunk) -> tuple[int, np.ndarray]:
        usable = np.setdiff1d(digests(chunk), given_dev)
        return len(usable), usable[: 2 * MOST_HELD_OUT]

    counts, lowest = zip(*runner.map(census, train.chunks, "Reading sources"), strict=True)
    ranked = np.unique(np.concatenate(lowest))
    sources = len(ranked) if max(counts) < 2 * MOST_HELD_OUT else sum(counts)
    if sources < FEWEST_SOURCES:
        others = " that are not in dev too (without --dev, some are held out)" if dev else ""
        raise InputError(
            f"{train.location}: training needs {FEWEST_SOURCES} different sources{others}, and has {sources}"
        )
    dev_size = 0 if dev else min(MOST_HELD_OUT, max(1, int(config.dev_share * sources)))
    reserved_size = min(MOST_HELD_OUT, int(config.reserved_share * (sources - dev_size)))
    held_out, reserved = ranked[:dev_size], ranked[dev_size : dev_size + reserved_size]
    if config.reserved_share and len(dev_sources := np.unique(given_dev)) >= FEWEST_TO_HALVE:
        # A model is calibrated for text like dev, which may have been edited to another standard than train.
        reserved = dev_sources[: min(MOST_HELD_OUT, len(dev_sources) // 2)]

    def deal(item: tuple[bool, Chunk]) -> tuple[Part, Part]:
        is_dev, chunk = item
        rows = _segments(chunk.read(), (dev if dev and is_dev else train).tokenized, config)
        digest = rows["digest"].to_numpy()
        rows = rows.append_column("fold", pa.array(digest % config.folds))
        rows = rows.append_column("reserved", pa.array(np.isin(digest, reserved)))
        to_dev = np.isin(digest, held_out) | is_dev
        name = f"{work}/segments/{'dev' if is_dev else 'train'}-{chunk.index}"
        return _write(f"{name}.train", rows.filter(~to_dev & ~np.isin(digest, given_dev))), _write(
            f"{name}.dev", rows.filter(to_dev)
        )

    items = [(False, chunk) for chunk in train.chunks] + [
        (True, chunk) for chunk in (dev.chunks if dev else ())
    ]
    train_parts, dev_parts = zip(*runner.map(deal, items, "Labelling"), strict=True)
    splits = Splits([part for part in train_parts if part.rows], [part for part in dev_parts if part.rows])
    if dev and (repeats := train.rows - rows_of(splits.train)):
        note(f"Left out {repeats:,} training segments whose source is in dev too.")
    return splits


def rows_of(parts: Sequence[Part]) -> int:
    return sum(part.rows for part in parts)


def kept_words(mt: pa.ListArray, is_bad: np.ndarray) -> pa.ListArray:
    """Where there is no post-edit, tables and counts learn from the MT's words that are not BAD."""
    lengths = np.bincount(pc.list_parent_indices(mt).to_numpy()[~is_bad], minlength=len(mt))
    return pa.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), mt.flatten().filter(~is_bad))


def _write(location: str, rows: pa.Table) -> Part:
    return write_part(location, rows, Tokens.from_lists(rows["source"]), Tokens.from_lists(rows["target"]))


def _segments(table: pa.Table, tokenized: bool, config: TrainConfig) -> pa.Table:
    languages = config.source_lang, config.target_lang
    table = labelled(
        table, *languages, tokenized, config.scheme, use_given=True, rederive_gaps=config.rederives_gaps,
        with_source=config.is_compact,
    )  # fmt: skip
    source, mt = (
        tokenize(table["source"], languages[0], tokenized),
        tokenize(table["mt"], languages[1], tokenized),
    )
    target = kept_words(mt.lists(), pc.list_flatten(table["word_tags"]).to_numpy())
    if "post_edit" in table.column_names:
        post_edit = tokenize(table["post_edit"], languages[1], tokenized)
        target = pc.if_else(table["post_edit"].is_valid(), post_edit.lists(), target)
    columns = {
        "source": source.lists(),
        "mt": mt.lists(),
        "target": target,
        "digest": segment_digests(table["source"]),
    }
    return pa.table(columns | {name: table[name] for name in LABEL_TYPES})
