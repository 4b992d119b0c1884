import random

import numpy as np
import pyarrow as pa
import pytest

from qe_spark.features.bilingual import bilingual_features, gap_feature_names, word_feature_names
from qe_spark.features.extractor import ngram_keys
from qe_spark.runner import LocalRunner
from qe_spark.tables import store
from qe_spark.tables.build import build_table
from qe_spark.tables.index import TableIndex
from qe_spark.text.tokens import tokenize
from tests.features import equations

SOURCE, MT = "ens van demanar que baixàrem el volum", "they asked to make the volume go down"
PAPER = """ens=us van=did demanar=ask que=that baixàrem=lower el=the volum=volume ens_van=they_going_us
van_demanar=they_asked demanar_que=ask_that que_baixàrem=to_lower baixàrem_el=lower_the el_volum=the_volume
ens_van_demanar=they_asked_us van_demanar_que=they_asked_to demanar_que_baixàrem=ask_to_lower
que_baixàrem_el=to_lower_the baixàrem_el_volum=to_turn_the_volume_down"""


def table_of(counts, folder, translations=20):
    rows = pa.Table.from_pylist(
        [{"source": s, "target": t, "count": float(c)} for (s, t), c in counts.items()]
    )
    build_table(
        LocalRunner(), lambda _: [rows], [0], str(folder), languages=("a", "b"), translations=translations
    )
    return store.read_pairs(str(folder))


def computed(sources, mts, pairs, longest=5):
    """For each segment, its features that are not zero."""
    source, mt = tokenize(sources, "a", True), tokenize(mts, "b", True)
    values = bilingual_features(source, mt, TableIndex.from_pairs(pairs, longest), 7)
    names = word_feature_names(longest) + gap_feature_names(longest)
    segments = np.split(values, np.cumsum(mt.lengths + 1)[:-1])
    return [{(j, names[k]): rows[j, k] for j, k in zip(*np.nonzero(rows), strict=True)} for rows in segments]


@pytest.fixture
def paper_counts():
    return {tuple(pair.replace("_", " ").split("=")): 1 for pair in PAPER.split()}


def test_the_papers_worked_examples(paper_counts, tmp_path):
    [values] = computed([SOURCE], [MT], table_of(paper_counts, tmp_path))
    printed = {
        (2, "keep_forward_1"): 0,
        (2, "keep_forward_2"): 1 / 2,
        (2, "keep_forward_3"): 1 / 2,
        (2, "align_keep_match_1"): 0,
        (2, "align_keep_match_2"): 2 / 2,
        (2, "align_keep_match_3"): 5 / 3,
        (2, "align_keep_delete_1"): 0,
        (2, "align_keep_delete_2"): 0,
        (2, "align_keep_delete_3"): 2 / 3,
        (1, "noinsert_forward_2"): 1,
        (1, "noinsert_forward_3"): 1,
        (1, "align_noinsert_match_2"): 2 / 2,
        (1, "align_noinsert_match_3"): 5 / 3,
        (4, "align_noinsert_insert_5"): 4 / 5,
        (7, "align_keep_delete_5"): 4 / 5,
    }
    assert {name: values.get(name, 0) for name in printed} == pytest.approx(printed)


def test_frequencies_divide_by_totals_taken_before_pruning(tmp_path):
    counts = {
        ("van demanar", f"they {verb}"): n for verb, n in (("asked", 99), ("demanded", 11), ("inquired", 10))
    }
    [values] = computed([SOURCE], [MT], table_of(counts, tmp_path, translations=1))
    assert values[2, "freq_keep_forward_2"] == values[1, "freq_noinsert_forward_2"] == pytest.approx(33 / 40)
    assert values[2, "freq_keep_backward_2"] == 1


@pytest.mark.parametrize("seed", range(12))
def test_the_kernel_equals_the_equations(seed, tmp_path):
    chance, longest = random.Random(seed), (5, 3, 1, 5)[seed % 4]

    def text(letters, size):
        return chance.choices(letters, k=size)

    def phrase(letters):
        start, end = ["<s>"] * (chance.random() < 0.15), ["</s>"] * (chance.random() < 0.15)
        return " ".join([*start, *text(letters, chance.randint(1, 4)), *end])

    counts = {(phrase("uvw"), phrase("abcdz")): chance.randint(1, 9) for _ in range(250)}
    pairs = table_of(counts, tmp_path, translations=3)
    sources = [text("uvwx", size) for size in (5, 0, 1, 4, 9, 70, 6)]
    mts = [text("abcd", size) for size in (0, 3, 1, 2, 10)] + [text("abcdefghijkl", 70), text("aaab", 9)]
    found = computed(
        [" ".join(words) for words in sources], [" ".join(words) for words in mts], pairs, longest
    )
    for source, mt, values in zip(sources, mts, found, strict=True):
        assert values == pytest.approx(equations.features(source, mt, pairs.to_pylist(), longest), rel=1e-5)
    assert found[4]


def test_a_slice_gives_the_values_of_the_whole_table(paper_counts, tmp_path):
    pairs = table_of(paper_counts | {("un altre", "another"): 1}, tmp_path)
    keys = ngram_keys(
        tokenize([SOURCE], "ca"), tokenize([MT], "en"), {"t": store.read_info(str(tmp_path))}, 5
    )
    part = store.read_slice(str(tmp_path), *keys)
    assert len(part) < len(pairs)
    assert computed([SOURCE], [MT], part[::-1]) == computed([SOURCE], [MT], pairs)
