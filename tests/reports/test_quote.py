from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from qe_spark.reports.efforts import count_words, segment_efforts
from qe_spark.reports.quote import held_out_errors, make_quote, tally_efforts
from qe_spark.reports.rates import RateCard
from qe_spark.text.digests import segment_digests
from qe_spark.text.tokens import tokenize

CARD = RateCard(word_rate=0.5, repetitions=0.1, bands={90: 0.4, 50: 0.8})


def quote_of(scored, trained_on=()):
    efforts = segment_efforts(scored, ("en", "en"), False, segment_digests(trained_on))
    return make_quote(tally_efforts(efforts, CARD), CARD, {})


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("Don't pay 1,200 now, please!", "en", 5),
        ('Click <g id="1">Save</g> {0}', "en", 2),
        ("l'eau est là", "fr", 3),
        ("我们喜欢音乐。", "zh", 3),
        ("", "en", 0),
    ],
)
def test_words_are_counted_as_in_a_cat_tool(text, language, words):
    assert count_words(tokenize([text], language), language, False).tolist() == [words]


def test_a_quote_worked_out_by_hand(scores_for):
    sources = ["a b c d .", "a b c d .", "A b", "e f g", "h i", "j k l", "j k l"]
    mts = ["w x y z", "w x y z", "w x", "w x y z", None, "w", "w"]
    locked = [False] * 5 + [True, False]
    quote = quote_of(scores_for(sources, mts, [0.1, 0.1, 0.5, 0.75, None, 0.0, 0.0], locked=locked))
    assert [(band["band"], band["words"], band["weighted_words"]) for band in quote["bands"]] == [
        ("repetitions", 4, 0.4),
        ("90-100%", 7, 2.8),
        ("50-89%", 2, 1.6),
        ("0-49%", 3, 3.0),
        ("not scored", 2, 2.0),
        ("locked", 3, 0.0),
    ]
    assert quote["price"] == {"value": 4.9, "low": None, "high": None}
    assert quote["edits"]["value"] == 4.4
    assert quote["back_test"] is None


def test_the_back_test_covers_the_segments_with_post_edits(scores_for):
    post_edits = ["w x y new", "w x y z", None, " ", "long " * 2_001]
    scored = scores_for(list("abcde"), ["w x y z"] * 5, [0.25, 0.25, 1, 1, 1], post_edit=post_edits)
    test = quote_of(scored, trained_on=["b", "c"])["back_test"]
    assert (test["segments"], test["trained_on"]) == (2, 1)
    assert (test["edits"]["value"], test["edits"]["actual"], test["edits"]["error"]) == (2, 1, 1)
    assert (test["weighted_words"]["value"], test["weighted_words"]["actual"]) == (1.6, 1.2)


def biased_sample(chance, rows):
    words, hter = chance.integers(3, 40, rows), chance.uniform(0, 0.6, rows)
    true_hter = np.clip(1.2 * hter + chance.normal(0, 0.2, rows), 0, 1)
    lengths = dict.fromkeys(("words", "source_words", "post_edit_words", "length"), words)
    flags = dict.fromkeys(("locked", "other_language", "trained_on"), np.zeros(rows, bool))
    truth = {"true_hter": true_hter, "true_edits": true_hter * words}
    return pa.table({"key": np.arange(rows), "hter": hter} | truth | lengths | flags)


@pytest.mark.parametrize("rows", [20, 2_000])
def test_the_range_holds_the_truth_for_small_and_large_jobs(rows):
    chance, held, widths = np.random.default_rng(0), Counter(), []
    for _ in range(200):
        errors = held_out_errors(biased_sample(chance, 200), CARD)
        test = make_quote(tally_efforts(biased_sample(chance, rows), CARD), CARD, errors)["back_test"]
        held.update(name for name in errors if test[name]["in_range"])
        widths.append((test["edits"]["high"] - test["edits"]["low"]) / test["edits"]["actual"])
    assert min(held["edits"], held["weighted_words"]) >= 182
    assert np.mean(widths) < (0.7 if rows == 20 else 0.3)


@pytest.mark.parametrize("rows", [0, 29])
def test_too_few_held_out_segments_give_no_range(rows):
    assert held_out_errors(biased_sample(np.random.default_rng(0), rows), CARD) == {}
