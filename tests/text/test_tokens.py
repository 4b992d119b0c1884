import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe_spark.errors import QeError
from qe_spark.text.digests import segment_digests
from qe_spark.text.hashing import phrase_keys
from qe_spark.text.segmenters import segmenter
from qe_spark.text.tokens import NUMBER, PLACEHOLDER, PUNCTUATION, URL, WORD, Tokens, tokenize

TRICKY = st.text("aZé1 .,:-'’%{}<>/&;$@(w)\n\u00a0\u200d\u0301İ👩日", max_size=30)


def words(text, language="en", tokenized=False):
    return tokenize([text], language, tokenized).lists()[0].as_py()


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "", ""),
        ("en", "Don't stop, Mr. Lee.", "Don|'t|stop|,|Mr.|Lee|."),
        ("en", "It ends. Then (a.m. or so)...", "It|ends|.|Then|(|a.m.|or|so|)|..."),
        ("en", "Pay {0} or %1$s of %(sum)d, ${x}{{ n }}", "Pay|{0}|or|%1$s|of|%(sum)d|,|${x}|{{ n }}"),
        ("en", 'a<b class="x">bold</b> < c', 'a|<b class="x">|bold|</b>|<|c'),
        (
            "en",
            "See https://a.org/b?c=(1). Or www.a.org, a@b.org",
            "See|https://a.org/b?c=(1)|.|Or|www.a.org|,|a@b.org",
        ),
        ("en", "1,000.50 at 10:30 is -5 or 50% done", "1,000.50|at|10:30|is|-5|or|50|%|done"),
        ("en", "{a whole clause}", "{|a|whole|clause|}"),
        ("en", "hi👨‍👩‍👧🇩🇪!", "hi|👨‍👩‍👧|🇩🇪|!"),
        ("fr-CA", "l’homme a 1\u202f000\u00a0€", "l’|homme|a|1\u202f000|€"),
        ("de", "Am 3. Mai ein- und aus-gehen", "Am|3.|Mai|ein-|und|aus-gehen"),
        ("zh", "他于1305年投降。", "他于|1305|年|投降|。"),
        ("ja", "今日は晴れ", "今日|は|晴れ"),
        ("th", "ภาษาไทยง่ายมาก", "ภาษา|ไทย|ง่าย|มาก"),
    ],
)
def test_raw_text(language, text, expected):
    assert "|".join(words(text, language)) == expected


@given(st.lists(st.text(max_size=30) | TRICKY, max_size=5), st.sampled_from(["en", "fr", "de", "zh", "ja"]))
def test_offsets_slice_the_text_and_lose_nothing_visible(texts, language):
    tokens = tokenize(texts, language)
    for row, text in enumerate(texts):
        own = slice(*tokens.offsets[row : row + 2])
        spans = list(zip(tokens.start[own], tokens.end[own], strict=True))
        assert [text[start:end] for start, end in spans] == tokens.text().to_pylist()[own]
        covered = [place for start, end in spans for place in range(start, end)]
        assert covered == sorted(set(covered))
        assert not any(text[place].isalnum() for place in set(range(len(text))) - set(covered))
    assert len(tokens.keys) == len(tokens.kinds) == tokens.offsets[-1]


@given(st.text(max_size=30) | TRICKY)
def test_tokenised_text_is_cut_at_white_space_only(text):
    assert words(text, "zh", tokenized=True) == text.split()


def test_kinds():
    kinds = tokenize(["word 1.5 ? {0} <b> http://a.org &quot;"], "en", True).kinds
    assert kinds.tolist() == [WORD, NUMBER, PUNCTUATION, PLACEHOLDER, PLACEHOLDER, URL, PUNCTUATION]


def test_keys_ignore_case_escapes_and_normal_form():
    one, other = (
        tokenize(["Café &apos;s STRASSE"], "en", True),
        tokenize(["cafe\u0301 ’s Straße"], "en", True),
    )
    assert one.keys.tolist() == other.keys.tolist()
    assert len(set(one.keys)) == 3


def test_keys_never_change_as_stored_tables_hold_them():
    assert phrase_keys(pa.array(["the", "the house"])).tolist() == [8513870556251283390, -1984694214477458197]


def test_lists_and_take_keep_the_words():
    tokens = tokenize(["a <x y> b", None, "c"], "en")
    again = Tokens.from_lists(tokens.lists()).take(np.array([2, 0, 1]))
    assert again.lists().to_pylist() == [["c"], ["a", "<x y>", "b"], []]


def test_digests_ignore_tokenisation_and_case():
    same, spaced, other = segment_digests(["It's here.", "it &apos;s here .", "It is here."])
    assert same == spaced != other


def test_a_missing_segmenter_names_its_extra(monkeypatch):
    segmenter.cache_clear()
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(QeError, match="segmenters"):
        tokenize(["你好"], "zh")
    assert words("你 好", "zh", tokenized=True) == ["你", "好"]
