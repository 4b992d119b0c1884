import base64
import gzip
import json
from pathlib import Path

import pytest

from qe_spark.cli import main
from qe_spark.errors import InputError
from qe_spark.formats.options import ReadOptions
from qe_spark.runner import LocalRunner
from qe_spark.tables import store
from qe_spark.tables.freedict import entry_pairs
from qe_spark.tables.importing import Import, find_kind


def imported(path, folder, languages=("de", "en"), runner=None, **settings):
    """The kind, and each pair's share in both directions, or None where it is not among the best."""
    reading = ReadOptions(None, *languages)
    kind = find_kind(str(path), reading)
    Import(str(path), reading, kind, **settings).build(
        runner or LocalRunner(), f"{folder}/table", f"{folder}/work"
    )
    return kind, {
        (row["source"], row["target"]): tuple(
            round(row["count"] / row[f"{side}_total"], 4) if row[flag] else None
            for side, flag in (("source", "forward"), ("target", "backward"))
        )
        for row in store.read_pairs(f"{folder}/table").to_pylist()
    }


@pytest.mark.parametrize(
    "line",
    [
        "Geht &apos;s ||| is it ||| 0.25 0.1 0.5 0.1",
        "geht 's ||| is it ||| 0.25 0.1 0.5 0.1 2.718",
        "geht 's ||| is it ||| 0.25 0.1 0.5 0.1 ||| 0-0 1-1 ||| 8 4 2 ||| |||",
        "geht 's ||| is it ||| 0.25 0.1 0.5 0.1 2.718 ||| ||| 8 4",
        "geht 's ||| is it ||| (0) (1) ||| (0) (1) ||| 0.25 0.1 0.5 0.1 2.718",
        "\ufeffgeht 's  |||  is it ||| 2.5e-1 0.1 0.5 0.1\r\n\r",
    ],
)
def test_every_layout_of_a_moses_table_means_the_same(tmp_path, line):
    (path := tmp_path / "phrase-table.gz").write_bytes(gzip.compress(f"{line}\n".encode()))
    assert imported(path, tmp_path) == ("moses", {("geht 's", "is it"): (0.5, 0.25)})


def test_spellings_that_fold_alike_share_their_totals(tmp_path, spark_runner):
    (path := tmp_path / "table.txt").write_text(
        "Die ||| The ||| 1 1 1 1 ||| 0-0 ||| 2 2 2\n"
        "die ||| the ||| 0.5 1 0.5 1 ||| 0-0 ||| 8 8 4\n"
        "die ||| that ||| 1 1 0.25 1 ||| 0-0 ||| 2 8 2\n"
    )
    expected = {("die", "the"): (0.6, 0.6), ("die", "that"): (0.2, 1)}
    assert imported(path, tmp_path, runner=spark_runner)[1] == expected


def test_each_direction_keeps_its_own_likeliest(tmp_path):
    (path := tmp_path / "t").write_text(
        "a ||| x ||| 0.1 1 0.9 1\nb ||| x ||| 0.8 1 0.2 1\nb ||| y ||| 1 1 0.7 1\n"
    )
    expected = {("a", "x"): (0.9, None), ("b", "x"): (None, 0.8), ("b", "y"): (0.7, 1)}
    assert imported(path, tmp_path, translations=1)[1] == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b y", "source ||| target"),
        ("b ||| y ||| 1 1", "4 or 5 scores"),
        ("b ||| y ||| 1 1 one 1", "not a number"),
        ("b ||| y ||| -2 -1 -3 -1", "logarithms"),
        ("b ||| y ||| 1 1 nan 1", "probabilities"),
        ("b ||| y ||| 1 1 1 1 ||| ||| 0 0", "counts"),
    ],
)
def test_a_bad_moses_line_is_named(tmp_path, line, cause):
    (path := tmp_path / "phrases").write_text(f"a ||| x ||| 1 1 1 1\n{line}\n")
    with pytest.raises(InputError, match="phrases:2: ") as raised:
        imported(path, tmp_path)
    assert cause in str(raised.value)


def test_real_moses_tables(shared, tmp_path):
    folder = shared / "data/moses"
    assert imported(folder / "de-en.model1.phrase-table.gz", tmp_path / "1")[1]["! als", "as"] == (1, 0.0064)
    with pytest.raises(InputError, match="old-format.phrase-table.gz:2019: not valid UTF-8"):
        imported(old := folder / "de-en.old-format.phrase-table.gz", tmp_path / "2")
    (converted := tmp_path / "old").write_text(gzip.decompress(old.read_bytes()).decode("latin-1"), "utf-8")
    assert imported(converted, tmp_path / "3")[1]["% aller", "% of all"] == (0.6303, 0.782)


def test_the_table_job_takes_a_glossary(tmp_path, capsys):
    (path := tmp_path / "terms.csv").write_text("en;de\nSave as…;Speichern unter…\nfile;Datei\n")
    languages = ["--source-lang", "de", "--target-lang", "en"]
    assert main(["table", str(path), "--output", str(tmp_path / "out"), *languages]) == 0
    assert "2 de-en phrase pairs from a dictionary" in capsys.readouterr().out
    assert not store.read_info(str(tmp_path / "out")).has_counts
    assert sorted(store.read_pairs(str(tmp_path / "out"))["source"].to_pylist()) == [
        "datei",
        "speichern unter …",
    ]


def test_two_columns_of_sentences_are_a_corpus(tmp_path):
    rows = [
        ("das haus ist sehr alt", "the house is very old"),
        ("das boot ist sehr neu", "the boat is very new"),
    ]
    (tmp_path / "a.tsv").write_text("de\ten\n" + "".join(f"{source}\t{target}\n" for source, target in rows))
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"source": s, "mt": t}) + "\n" for s, t in rows))
    kind, pairs = imported(tmp_path / "a.tsv", tmp_path / "1")
    assert kind == "corpus" and ("ist sehr", "is very") in pairs
    assert imported(tmp_path / "a.jsonl", tmp_path / "2") == (kind, pairs)


@pytest.fixture
def freedict(tmp_path):
    entries = [
        "00-database-info\nA test\n",
        "bank /bˈaŋk/ <n>\nUfer <neut>, Bank <fem> [fin.]\n see: {banks}\n",
    ]
    start, size = (
        base64.b64encode(len(entry.encode()).to_bytes(3)).decode().lstrip("A") for entry in entries
    )
    (tmp_path / "freedict-eng-deu.index").write_text(f"00databaseinfo\tA\t{start}\nbank\t{start}\t{size}\n")
    (tmp_path / "freedict-eng-deu.dict.dz").write_bytes(gzip.compress("".join(entries).encode()))
    return tmp_path / "freedict-eng-deu"


@pytest.mark.parametrize("suffix", ["", ".index", ".dict.dz"])
def test_freedict_by_any_of_its_names_and_in_either_direction(freedict, tmp_path, suffix):
    kind, pairs = imported(f"{freedict}{suffix}", tmp_path / "1", (None, None))
    assert (kind, set(pairs)) == ("dictionary", {("bank", "ufer"), ("bank", "bank")})
    assert ("ufer", "bank") in imported(f"{freedict}{suffix}", tmp_path / "2", ("de-DE", "en"))[1]


def test_freedict_for_other_languages_or_damaged(freedict, tmp_path):
    with pytest.raises(InputError, match="is for en-de, not en-es"):
        imported(freedict, tmp_path, ("en", "es"))
    Path(f"{freedict}.index").write_text("bank\tzzzz\tB\n")
    with pytest.raises(InputError, match=r"index:1: not a headword"):
        imported(freedict, tmp_path)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("house /haʊs/\n1. casa, hogar\na building\n2. cámara (política)\n", "house: casa hogar cámara"),
        (
            'save sth. /seɪv/ <v>\n [comp.] etw. speichern <v, trans>\n      "save it"  - speichere es\n',
            "save: speichern",
        ),
        ("aa /a/\n         Note: lava\n   Synonym: {block lava}\n", ""),
    ],
)
def test_freedict_entries_lose_their_annotations(entry, expected):
    head, _, translations = expected.partition(": ")
    assert [(a, b.strip()) for a, b in entry_pairs(entry)] == [(head, word) for word in translations.split()]
