import gzip

import pytest

from qe_spark.errors import InputError


@pytest.fixture
def prefix(save, tmp_path):
    def prefix(**files):
        for suffix, text in ({"src": "a b\nc\n", "mt": "x y\n\n"} | files).items():
            save(f"train.{suffix}.gz", gzip.compress(text if isinstance(text, bytes) else text.encode()))
        return tmp_path / "train"

    return prefix


def test_interleaved_tags_are_split(prefix, rows, corpus):
    location = prefix(tags="OK BAD OK OK BAD\nBAD\n", src_tags="BAD OK\nOK\n", hter="0.5\n1.2\n")
    assert rows(location, "id word_tags gap_tags source_tags hter", "train") == [
        (0, [True, False], [False, False, True], [True, False], 0.5),
        (1, [], [True], [False], 1.0),
    ]
    assert corpus(location).tokenized
    assert not corpus(location, tokenized=False).tokenized


def test_word_tags_alone(prefix, corpus):
    table = corpus(prefix(tags="0 1\n\n"), "train").read()
    assert table["word_tags"].to_pylist() == [[False, True], []]
    assert "gap_tags" not in table.column_names


def test_only_a_line_feed_ends_a_line(prefix, rows):
    location = prefix(src="\ufeffa\u2028b\x85c\rd\r\ne\r\n \n", mt="x\x0cy\nz")
    assert rows(location) == [("a\u2028b\x85c\rd", "x\x0cy"), ("e", "z")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pe": "x\n"}, r"train.src.gz has 2|train.pe.gz:2: the file ends after 1 lines"),
        ({"tags": "OK OK\nOK\n"}, "train.tags.gz:2: 1 tags for 0 words"),
        ({"tags": "OK OK OK OK\n\n"}, "train.tags.gz:1: 4 tags for 2 words"),
        ({"tags": "OK WRONG\n\n"}, "train.tags.gz:1: a tag is OK or BAD"),
        ({"pe": "x\ny\n", "source_tags": "OK OK\nOK OK\n"}, "train.source_tags.gz:2"),
        ({"pe": "x\ny\n", "hter": "0\nnan\n"}, "train.hter.gz:2"),
        ({"pe": b"x\n\xff\n"}, "train:2: not valid UTF-8"),
        ({}, "no .pe or .tags file"),
    ],
)
def test_bad_files_name_the_place(prefix, corpus, files, message):
    with pytest.raises(InputError, match=message):
        corpus(prefix(**files), "train")


def test_a_parallel_corpus_takes_its_direction_from_its_name_or_the_options(save, tmp_path, rows):
    for stem in ("news.en-de", "news"):
        save(f"{stem}.en", "house\n"), save(f"{stem}.de", "Haus\n")
    assert rows(tmp_path / "news.en-de", purpose="parallel") == [("house", "Haus")]
    assert rows(tmp_path / "news.en-de", purpose="parallel", source_lang="de") == [("Haus", "house")]
    assert rows(tmp_path / "news.en-de", purpose="parallel", target_lang="en") == [("Haus", "house")]
    with pytest.raises(InputError, match="--source-lang"):
        rows(tmp_path / "news", purpose="parallel")


def test_a_table_is_built_from_post_edits_rather_than_mt(prefix, rows):
    assert rows(prefix(pe="p\nq\n"), purpose="parallel") == [("a b", "p"), ("c", "q")]


@pytest.mark.parametrize(
    ("name", "count"),
    [("mlqe-pe/en-zh/dev", 1000), ("wmt16-en-de/test", 2000), ("wmt18-en-de-smt/dev", 1000)],
)
def test_published_tags_are_written_back_unchanged(shared, corpus, write, name, count):
    read = corpus(shared / "data" / name, "convert")
    assert read.rows == count
    published = gzip.decompress((shared / "data" / f"{name}.tags.gz").read_bytes()).decode()
    written = write(read, "out.tags").read_text()
    assert [line.split() for line in written.splitlines()] == [
        line.split() for line in published.splitlines()
    ]
