import json

import numpy as np
import pytest

from qe_spark import storage
from qe_spark.config import make_config
from qe_spark.errors import InputError
from qe_spark.features.blocks import Features
from qe_spark.features.extractor import group_names
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.runner import LocalRunner
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.tables import index
from qe_spark.text.digests import segment_digests
from qe_spark.training import crossfit
from qe_spark.training.crossfit import prepare
from qe_spark.training.splits import make_splits, rows_of

CONFIG = make_config(source_lang="qaa", target_lang="en", folds=3, corrupted_share=0, reserved_share=0)
ROWS = synthetic_post_edits(150).to_pylist()


def corpus(folder, name, rows):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return open_corpus(str(folder / name), LocalRunner(), str(folder), ReadOptions(), "train")


def splits_of(folder, train, dev=None, config=CONFIG):
    return make_splits(
        LocalRunner(),
        corpus(folder, "train.jsonl", train),
        dev and corpus(folder, "dev.jsonl", dev),
        config,
        str(folder),
    )


def features_by_fold(folder, rows, runner=None):
    splits = splits_of(folder, rows[:130], rows[130:])
    prepared = prepare(runner or LocalRunner(), splits, {}, group_names(CONFIG), CONFIG, str(folder))
    return [shard.read() for shard in prepared.train], prepared.columns


def same(one: Features, other: Features, blocks):
    return all(np.array_equal(one.blocks[block], other.blocks[block]) for block in blocks)


def test_post_edits_change_the_features_of_other_folds_only(tmp_path):
    folds = segment_digests([row["source"] for row in ROWS]) % CONFIG.folds
    changed = [
        row | {"post_edit": "Quite another text."} if fold == 0 else row
        for row, fold in zip(ROWS, folds, strict=True)
    ]
    (before, columns), (after, _) = (
        features_by_fold(tmp_path / "a", ROWS),
        features_by_fold(tmp_path / "b", changed),
    )
    # Source tags are derived by an aligner that reads all the rows, so other folds' labels may move.
    del columns["memory.source_words"]
    assert not same(before[0], after[0], ["labels.words"])
    assert [same(one, other, columns) for one, other in zip(before, after, strict=True)] == [
        True,
        False,
        False,
    ]


def test_a_table_too_large_to_index_gives_the_same_features(tmp_path, monkeypatch):
    indexed, columns = features_by_fold(tmp_path / "a", ROWS)
    monkeypatch.setattr(index, "MAX_INDEXED_PAIRS", 0)
    joined, _ = features_by_fold(tmp_path / "b", ROWS)
    assert not list((tmp_path / "b").rglob("indexes"))
    assert all(same(one, other, columns) for one, other in zip(indexed, joined, strict=True))


def test_a_corpus_too_large_for_one_task_gives_the_same_features(tmp_path, monkeypatch, spark_runner):
    small, columns = features_by_fold(tmp_path / "a", ROWS)
    monkeypatch.setattr(crossfit, "MAX_CELLS", 0)
    large, _ = features_by_fold(tmp_path / "b", ROWS, spark_runner)
    assert all(same(one, other, columns) for one, other in zip(small, large, strict=True))


def digests(parts):
    return {digest for part in parts for digest in storage.read_parquet(part.location)["digest"].to_pylist()}


def test_without_dev_some_sources_are_held_out_with_their_repeats(tmp_path):
    splits = splits_of(tmp_path, ROWS * 2)
    assert rows_of(splits.train) + rows_of(splits.dev) == 2 * len(ROWS)
    assert 10 <= len(digests(splits.dev)) <= 15
    assert not digests(splits.dev) & digests(splits.train)


def test_training_segments_that_dev_repeats_are_left_out(tmp_path):
    splits = splits_of(tmp_path, ROWS, ROWS[:20])
    assert rows_of(splits.dev) == 20
    assert not digests(splits.dev) & digests(splits.train)


def test_too_little_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="train.jsonl: training needs 10 different sources"):
        splits_of(tmp_path, ROWS[:3])
