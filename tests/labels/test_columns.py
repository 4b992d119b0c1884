import pyarrow as pa
import pytest

from qe_spark.errors import InputError
from qe_spark.labels import labelled
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.text.tokens import tokenize

TAGGED = {"source": "s", "mt": "a b", "word_tags": [True, True], "gap_tags": [True] * 3, "hter": 0.9}


def label(rows, scheme="ter", **options):
    table = pa.Table.from_pylist([{"_file": "f.jsonl", "_line": 7 + i, **row} for i, row in enumerate(rows)])
    return labelled(table, "xx", "en", True, scheme, **{"use_given": True, **options}).to_pylist()


def test_given_labels_are_kept_and_the_rest_derived_row_by_row():
    given, derived = label([TAGGED | {"post_edit": None}, {"source": "s", "mt": "a b", "post_edit": "a c"}])
    assert (given["word_tags"], given["hter"], given["source_tags"]) == ([True, True], 0.9, None)
    assert (derived["word_tags"], derived["gap_tags"], derived["hter"]) == ([False, True], [False] * 3, 0.5)
    assert len(derived["source_tags"]) == 1


def test_given_labels_can_be_ignored():
    (row,) = label([TAGGED | {"post_edit": "a b"}], use_given=False)
    assert (row["word_tags"], row["gap_tags"], row["hter"]) == ([False] * 2, [False] * 3, 0)


@pytest.mark.parametrize(
    ("scheme", "post_edit", "gaps"),
    [("lcs", "a c", [False, False, True]), ("lcs", None, None), ("ter", None, [True] * 3)],
)
def test_rederived_gaps_never_mix_schemes(scheme, post_edit, gaps):
    (row,) = label([TAGGED | {"post_edit": post_edit}], scheme, rederive_gaps=True)
    assert (row["word_tags"], row["gap_tags"]) == ([True, True], gaps)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"word_tags": [True]}, "f.jsonl:8: 1 word tags, where the text needs 2"),
        ({"mt": "a " * 2001}, "f.jsonl:8: mt has 2,001 words; the limit is 2,000"),
        ({"source": "a" * 50_001}, "f.jsonl:8: source has 50,001 characters"),
    ],
)
def test_a_bad_row_is_named(change, message):
    with pytest.raises(InputError, match=message):
        label([TAGGED, TAGGED | change])


def test_source_words_are_bad_where_their_translation_was_wrong_or_left_out():
    table = labelled(synthetic_post_edits(400), "qaa", "en", False, "ter", use_given=False)
    words, tags = tokenize(table["source"], "qaa").text(), table["source_tags"].combine_chunks().flatten()
    rates = pa.table({"word": words, "bad": tags}).group_by("word").aggregate([("bad", "mean")])
    rate = dict(zip(rates["word"].to_pylist(), rates["bad_mean"].to_pylist(), strict=True))
    assert min(rate["zorna"], rate["skure"]) > 0.7
    assert max(rate["karta"], rate["vesu"]) < 0.15


def test_no_rows():
    table = labelled(synthetic_post_edits(0), "qaa", "en", False, "ter", use_given=True)
    assert table.num_rows == 0 and "gap_tags" in table.column_names
