import json
import random

import numpy as np
import pyarrow as pa
import pytest

from qe_spark.errors import InputError
from qe_spark.runner import LocalRunner
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.tables import alignment, store
from qe_spark.tables.alignment import Links, align
from qe_spark.tables.build import build_table
from qe_spark.tables.extraction import extract_phrases
from qe_spark.text.tokens import tokenize


def pairs_of(table):
    return {(row["source"], row["target"]): row for row in table.to_pylist()}


@pytest.mark.parametrize("most_cells", [alignment.MAX_CELLS, 8_000])
def test_alignment_learns_a_dictionary_and_follows_moved_words(most_cells, monkeypatch):
    monkeypatch.setattr(alignment, "MAX_CELLS", most_cells)
    chance = random.Random(0)
    dictionary = {chr(0x3B1 + n) * 2: chr(0x430 + n) * 2 for n in range(17)}
    sources = [chance.sample(list(dictionary), 7) for _ in range(400)]
    targets = [[dictionary[word] for word in words] for words in sources]
    for words in targets[::2]:
        words.append(words.pop(chance.randrange(5)))
    source, target = (
        tokenize([*map(" ".join, sources), "", "y"], "xx"),
        tokenize([*map(" ".join, targets), "x", ""], "xx"),
    )
    links = align(source, target)
    left, right = source.text().take(links.source).to_pylist(), target.text().take(links.target).to_pylist()
    correct = sum(dictionary[word] == other for word, other in zip(left, right, strict=True))
    assert correct > 0.95 * max(len(left), 7 * 400)


def test_nothing_to_align():
    assert len(align(tokenize([], "xx"), tokenize([], "xx")).source) == 0
    assert len(align(tokenize([""], "xx"), tokenize([""], "xx")).source) == 0


def test_phrases_agree_with_the_links():
    source, target = tokenize(["A b"], "xx"), tokenize(["y u x"], "xx")
    found = extract_phrases(source, target, Links(np.array([0, 1]), np.array([2, 0])), 3)
    assert set(pairs_of(found)) == {
        ("<s>", "<s>"), ("</s>", "</s>"), ("a", "x"), ("a", "u x"), ("b", "y"), ("b", "y u"), ("a b", "y u x")
    }  # fmt: skip


def test_counts_add_up_and_the_best_of_each_direction_are_kept(tmp_path):
    rows = [("a", "x", 2.0), ("a", "y", 1.0), ("b", "y", 5.0), ("b", "z", 1.0)]
    part = pa.table(list(zip(*rows, strict=True)), ["source", "target", "count"])
    build_table(LocalRunner(), lambda _: [part], [0, 1], str(tmp_path), languages=("a", "b"), translations=1)
    fields = ("count", "source_total", "target_total", "forward", "backward")
    found = {
        pair: tuple(map(row.get, fields)) for pair, row in pairs_of(store.read_pairs(str(tmp_path))).items()
    }
    assert found == {
        ("a", "x"): (4, 6, 4, True, True),
        ("b", "y"): (10, 12, 12, True, True),
        ("b", "z"): (2, 12, 2, False, True),
    }


def test_spark_and_many_buckets_build_the_same_table(spark_runner, tmp_path):
    rows = synthetic_post_edits(100)
    source, target = tokenize(rows["source"], "qaa"), tokenize(rows["post_edit"], "en")
    phrases = extract_phrases(source, target, align(source, target), 3)
    built = []
    for runner, buckets in ((LocalRunner(), 1), (spark_runner, 3)):
        folder = str(tmp_path / str(buckets))
        info = build_table(
            runner,
            lambda n: [phrases[n:]],
            [0, 50],
            folder,
            languages=("a", "b"),
            buckets=buckets,
            translations=2,
        )
        built.append((info, pairs_of(store.read_pairs(folder))))
    assert built[0] == built[1]
    assert built[0][0].pairs > 100


def test_a_newer_or_unfinished_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a finished table"):
        store.read_info(str(tmp_path))
    (tmp_path / store.DESCRIPTION).write_text(json.dumps({"format_version": store.FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="newer qe-spark"):
        store.read_info(str(tmp_path))
