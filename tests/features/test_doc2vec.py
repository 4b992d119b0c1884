import os
import random
import subprocess
import sys

import numpy as np
import pytest

from qe_spark.features.doc2vec import Doc2Vec
from qe_spark.features.group import Batch
from qe_spark.text.tokens import tokenize
from tests.features.views import learn

TOPICS = {"Ufer": "river boat fish reed swim", "Konto": "money loan credit savings debt"}
SOURCES = ["river fish boat", "loan money debt", "the", ""]


def train(folder):
    draw = random.Random(0)
    rows = [
        (" ".join(draw.sample(words.split(), 3)), word) for word, words in TOPICS.items() for _ in range(40)
    ]
    return Doc2Vec(folder, learn("doc2vec", rows, folder), {})


def similarities(group, sources):
    batch = Batch(tokenize(sources, "en"), tokenize(["Ufer Konto das Boot"] * len(sources), "de"))
    return group.compute(batch)["doc2vec.words"].reshape(len(sources), 5, 2)[:, 1:]


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    return train(tmp_path_factory.mktemp("doc2vec"))


def test_a_word_is_most_like_the_sources_that_it_was_kept_for(group):
    river, money, *unknown = similarities(group, SOURCES)
    assert river[0, 0] > river[1, 0] + 0.3 and money[1, 0] > money[0, 0] + 0.3
    assert river[:, 1].tolist() == [1, 1, 0, 0]
    assert not np.any(unknown)


def test_the_same_in_any_batch(group):
    alone = np.concatenate([similarities(group, [source]) for source in SOURCES[::-1]])[::-1]
    assert np.array_equal(alone, similarities(group, SOURCES))


def test_the_same_when_another_process_trains_and_scores(group, tmp_path, request):
    script = (
        "import pathlib, sys; from tests.features.test_doc2vec import *\n"
        "print(similarities(train(pathlib.Path(sys.argv[1])), SOURCES).tolist())"
    )
    env = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], env=env, cwd=request.config.rootpath
    )
    assert printed.decode().strip() == str(similarities(group, SOURCES).tolist())


def test_with_no_kept_word_nothing_is_judged(tmp_path):
    empty = Doc2Vec(tmp_path, learn("doc2vec", [("river", "Ufer*")], tmp_path), {})
    assert not similarities(empty, SOURCES).any()
