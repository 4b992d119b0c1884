import numpy as np
import pytest

from qe_spark.features.bow import BagOfWords
from qe_spark.features.group import Batch
from qe_spark.text.tokens import tokenize
from tests.features.views import learn

ROWS = [
    ("the river bank", "das Ufer ."),
    ("a steep river", "ein steiles Ufer"),
    ("the savings bank", "das Ufer*"),
]


def judged(folder, source, mt, fold=None):
    group = BagOfWords(folder, learn("bow", ROWS, folder, fold), {})
    return group.compute(Batch(tokenize([source], "en"), tokenize([mt], "de")))["bow.words"][1:]


def test_the_cosine_of_the_source_and_the_bag_of_the_segments_that_kept_the_word(tmp_path):
    # The bag is river 2, bank 1, steep 1, and the source is river 2, boat 1.
    assert judged(tmp_path, "the River river boat", "Ufer")[0] == pytest.approx([4 / np.sqrt(6 * 5), 1])
    assert judged(tmp_path, "savings", "Ufer").tolist() == [[0, 1]]


def test_stop_words_and_unseen_words_are_not_judged(tmp_path):
    assert judged(tmp_path, "the river", "das Boot Ufer .")[:, 1].tolist() == [0, 0, 1, 0]
    assert judged(tmp_path, "the", "Ufer").tolist() == [[0, 0]]


def test_a_fold_is_not_in_its_own_bags(tmp_path):
    assert judged(tmp_path, "a steep river", "steiles Ufer", fold=1).tolist() == [[0, 0], [0.5, 1]]
