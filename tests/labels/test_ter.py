import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import translation_edit_rate

from qe_spark.labels import edit_counts, hter
from qe_spark.limits import MAX_WORDS
from qe_spark.text.tokens import tokenize


def tokens(words):
    return tokenize([" ".join(words)], "en", tokenized=True)


@pytest.mark.parametrize(
    ("mt", "post_edit", "effort"),
    [
        ("a b c d", "a b c d", 0),
        ("A b c d", "a b c d", 0),
        ("a z c d", "a b c d", 0.25),
        ("c d a b", "a b c d", 0.25),
        ("v w x y z", "a", 1),
        ("", "a b", 1),
        ("a", "", 1),
        ("", "", 0),
    ],
)
def test_hter(mt, post_edit, effort):
    assert hter(tokens([mt]), tokens([post_edit]))[0] == effort


sentences = st.lists(st.sampled_from("abcde"), max_size=14)


@given(sentences, sentences)
def test_equals_sacrebleu(mt, post_edit):
    assert edit_counts(tokens(mt), tokens(post_edit))[0] == translation_edit_rate(mt, post_edit)[0]


@pytest.mark.parametrize(
    ("mt_words", "post_edit_words", "vocabulary"),
    [(40, 40, 3), (70, 90, 60), (100, 35, 40), (2, 130, 20), (130, 2, 20)],
)
def test_equals_sacrebleu_where_the_search_is_bounded(mt_words, post_edit_words, vocabulary):
    chance = random.Random(0)
    mt, post_edit = (
        [str(chance.randrange(vocabulary)) for _ in range(n)] for n in (mt_words, post_edit_words)
    )
    assert edit_counts(tokens(mt), tokens(post_edit))[0] == translation_edit_rate(mt, post_edit)[0]


def test_a_long_omission_costs_only_its_words():
    post_edit = [f"w{index}" for index in range(300)]
    assert edit_counts(tokens(post_edit[100:]), tokens(post_edit))[0] == 100


def test_finds_a_shift_in_the_longest_segment():
    post_edit = [f"w{index}" for index in range(MAX_WORDS)]
    mt = post_edit[:1000] + post_edit[1005:1020] + post_edit[1000:1005] + post_edit[1020:]
    assert edit_counts(tokens(mt), tokens(post_edit))[0] == 1
