import gzip
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe_spark.errors import QeError
from qe_spark.labels import edits, hter
from qe_spark.text.tokens import tokenize


def tokens(*texts):
    return tokenize(texts, "en", tokenized=True)


def marks(flags):
    return "".join("x" if bad else "." for bad in flags)


@pytest.mark.parametrize(
    ("scheme", "mt", "post_edit", "words", "gaps"),
    [
        ("ter", "a b c", "a b c", "...", "...."),
        ("ter", "a b c", "a z c", ".x.", "...."),
        ("lcs", "a b c", "a z c", ".x.", "..x."),
        ("ter", "a c", "a y z c", "..", ".x."),
        ("lcs", "a c", "a y z c", "..", ".x."),
        ("ter", "a b c", "a c", ".x.", "...."),
        ("lcs", "a b c", "a c", ".x.", "...."),
        ("ter", "the cat", "The cat", "x.", "..."),
        ("lcs", "the cat", "The cat", "x.", ".x."),
        ("ter", "daß", "dass", "x", ".."),
        ("ter", "é", unicodedata.normalize("NFD", "é"), ".", ".."),
        ("ter", "", "a", "", "x"),
        ("lcs", "", "a", "", "x"),
        ("ter", "a", "", "x", ".."),
        ("ter", "", "", "", "."),
    ],
)
def test_marks(scheme, mt, post_edit, words, gaps):
    found = edits(tokens(mt), tokens(post_edit), scheme)
    assert (marks(found.word_bad), marks(found.gap_bad)) == (words, gaps)


def test_unknown_scheme():
    with pytest.raises(QeError, match="ter or lcs"):
        edits(tokens("a"), tokens("a"), "wer")


def longest_common(first, second):
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for j, other in enumerate(second):
            row.append(above[j] + 1 if word == other else max(above[j + 1], row[j]))
    return row[-1]


sentences = st.lists(st.sampled_from("abcA"), max_size=12)


@given(sentences, sentences)
def test_lcs_keeps_a_longest_common_subsequence(mt, post_edit):
    found = edits(tokens(" ".join(mt)), tokens(" ".join(post_edit)), "lcs")
    kept = [word for word, bad in zip(mt, found.word_bad, strict=True) if not bad]
    assert kept == [word for word, bad in zip(post_edit, found.post_edit_bad, strict=True) if not bad]
    assert len(kept) == longest_common(mt, post_edit)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5), st.sampled_from(["ter", "lcs"]))
def test_a_batch_equals_its_segments(pairs, scheme):
    mts, post_edits = ([" ".join(side) for side in sides] for sides in zip(*pairs, strict=True))
    alone = [edits(tokens(mt), tokens(edit), scheme) for mt, edit in zip(mts, post_edits, strict=True)]
    for level, flags in enumerate(edits(tokens(*mts), tokens(*post_edits), scheme)):
        assert marks(flags) == "".join(marks(found[level]) for found in alone)


@pytest.mark.parametrize("pair", ["ro-en", "et-en", "en-de", "en-zh"])
def test_mlqe_pe_dev_labels_are_reproduced(shared, pair):
    def lines(suffix):
        return (
            gzip.decompress((shared / f"data/mlqe-pe/{pair}/dev.{suffix}.gz").read_bytes())
            .decode()
            .splitlines()
        )

    mt, post_edit = tokens(*lines("mt")), tokens(*lines("pe"))
    found, efforts = edits(mt, post_edit, "ter"), hter(mt, post_edit)
    words = np.split(found.word_bad, mt.offsets[1:-1])
    gaps = np.split(found.gap_bad, np.cumsum(mt.lengths + 1)[:-1])
    equal = 0
    for row, (tags, effort) in enumerate(zip(lines("tags"), lines("hter"), strict=True)):
        published = marks(tag == "BAD" for tag in tags.split())
        same_tags = (published[1::2], published[::2]) == (marks(words[row]), marks(gaps[row]))
        equal += same_tags and abs(efforts[row] - float(effort)) < 1e-5
    assert equal >= 995
