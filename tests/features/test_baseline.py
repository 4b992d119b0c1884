import gzip

import numpy as np
import pytest

from qe_spark.errors import InputError
from qe_spark.features.arpa import read_arpa
from qe_spark.features.baseline import Baseline
from qe_spark.features.group import Batch
from qe_spark.features.language_model import backoff_behaviour
from qe_spark.features.lexical import Lexical
from qe_spark.tables import store
from qe_spark.tables.index import TableIndex
from qe_spark.text.tokens import tokenize
from tests.features.test_bilingual import table_of
from tests.features.views import learn

ROWS = [("open the file", "öffne die Datei"), ("the file is open", "die Datei ist offen")]
ARPA = (
    "\n\\data\\\nngram 1=2\nngram 2=1\n\n"
    "\\1-grams:\n-1\tIst\t-0.5\n-1\tneu\n\n\\2-grams:\n-0.2\tist neu\n\n\\end\\\n"
)


def described(folder, source, mt, links=None, table=None, fold=None, **settings):
    """Each feature's values for the words of one segment."""
    config = learn("baseline", ROWS, folder, fold, **settings)
    indexes = {"t": TableIndex.from_pairs(table_of(table, folder / "t"))} if table else {}
    group = Baseline(folder, config, {name: store.read_info(str(folder / name)) for name in indexes})
    links = np.array([-1, *(links or [-1] * len(mt.split()))])
    weights = np.outer(links >= 0, np.ones(len(Lexical.columns["lexical.words"]), np.float32))
    given = {"links.words": links, "lexical.words": weights}
    blocks = group.compute(Batch(tokenize([source], "en", True), tokenize([mt], "de", True), indexes, given))
    return {
        f"{'source_' * ('.source_' in block)}{name}": values[1:].tolist()
        for block, names in group.columns.items()
        for name, values in zip(names, blocks[block].T, strict=True)
    }


def test_token_classes_lengths_and_ngrams(tmp_path):
    found = described(tmp_path, "close the file", "Schließe die Datei 2 .", [0, 1, 2, -1, -1])
    assert found["stop_word"] == [0, 1, 0, 0, 0] and found["proper_noun"] == [1, 0, 1, 0, 0]
    assert found["digit"] == [0, 0, 0, 1, 0] and found["punctuation"] == [0, 0, 0, 0, 1]
    assert (found["source_length"], found["length"]) == ([3] * 5, [5] * 5)
    assert found["longest_ending"] == [0, 1, 2, 0, 0] and found["longest_starting"] == [0, 2, 1, 0, 0]
    assert found["backoff_last"] == pytest.approx([0.1, 0.2, 0.6, 0.1, 0.1])
    assert found["backoff_middle"][:2] == found["backoff_last"][1:3]
    assert found["unaligned"] == [0, 0, 0, 1, 1] and found["source_longest_starting"] == [0, 3, 2, 0, 0]


def test_a_fold_does_not_find_its_own_ngrams(tmp_path):
    assert described(tmp_path, *ROWS[1], fold=1)["longest_ending"] == [1, 2, 0, 0]


def test_senses_and_the_pseudo_reference_come_from_each_table(tmp_path):
    table = {("open", "offen"): 5, ("open", "öffne"): 1, ("open the", "öffne die"): 1, ("file", "datei"): 2}
    table[("file", "feile")] = 1
    found = described(tmp_path, "open the file", "öffne offen Datei Feile", [0, 0, 2, -1], table)
    assert found["pseudo_reference"] == [1, 0, 1, 0]
    assert (found["senses"], found["source_senses"]) == ([1, 1, 1, 1], [2, 2, 2, 0])


def test_parts_of_speech_of_the_word_and_of_its_source_word(tmp_path):
    found = described(tmp_path, "the house is old", "das Haus ist alt", [0, 1, 2, -1], part_of_speech=True)
    assert (found["ART"], found["NN"], found["VA(FIN)"]) == ([1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0])
    assert found["source_NN1"] == [0, 1, 0, 0] and found["source_AJ0"] == [0, 0, 0, 0]


def test_an_arpa_file_takes_the_place_of_the_counts(tmp_path):
    (arpa := tmp_path / "de.arpa").write_text(ARPA.replace("\n", "\r\n"), "utf-8-sig")
    assert described(tmp_path, "x", "Datei ist neu", target_arpa=str(arpa))["longest_ending"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", ":1: not an ARPA file"),
        (ARPA.replace("-1\tneu", "neu"), ":8: expected a probability"),
        (ARPA.replace("1=2", "1=1"), r":8: expected \\2-grams"),
        (ARPA.partition("-0.2")[0], "cut short"),
        (ARPA.replace("2=1", "2=9000000000"), "can be used"),
    ],
)
def test_a_damaged_arpa_file_is_named(tmp_path, text, message):
    (arpa := tmp_path / "lm.arpa").write_text(text)
    with pytest.raises(InputError, match=f"lm.arpa.*{message}"):
        read_arpa(str(arpa))


def test_a_real_arpa_file(shared):
    keys, order = read_arpa(str(shared / "data/moses/lm.en.arpa.gz"))
    assert (len(keys), order) == (10_605 + 61_672 + 24_317, 3)


def test_back_off_values_are_the_organisers(shared):
    segments = gzip.decompress((shared / "data/wmt16-en-de/baseline/dev.features.gz").read_bytes()).decode()
    rows = [[line.split("\t") for line in segment.split("\n")] for segment in segments.strip().split("\n\n")]
    ours = np.concatenate(
        [backoff_behaviour(np.array([int(row[13]) for row in words]))[2:] for words in rows]
    )
    theirs = [float(row[15]) for words in rows for row in words[2:]]
    assert len(theirs) > 17_000 and np.isclose(ours, theirs).mean() > 0.99
