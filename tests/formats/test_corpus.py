import pickle
import shutil

import pytest

from qe_spark.errors import InputError
from qe_spark.runner import LocalRunner

LINE = '{"source": "a", "mt": "b"}\n'


class FourSlots(LocalRunner):
    slots = 4


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (3_000, [3_000]), (9_000, [2_250] * 4)])
def test_small_inputs_are_shared_out_only_when_that_pays(save, corpus, count, sizes):
    chunks = pickle.loads(pickle.dumps(corpus(save("in.jsonl", LINE * count), runner=FourSlots()).chunks))
    assert [len(chunk.read()) for chunk in chunks] == [chunk.rows for chunk in chunks] == sizes
    assert [chunk.first_row for chunk in chunks] == [sum(sizes[:index]) for index in range(len(sizes))]


def test_files_of_several_formats_become_one_table(save, tmp_path, corpus, rows):
    save("in/a.jsonl", '{"source": "a", "mt": "b", "seconds": 3}\n')
    save("in/b/c.csv", "Src;Translation;client\nc;d;x\n")
    assert rows(tmp_path / "in", "id source mt seconds client file") == [
        (0, "a", "b", 3, None, "a.jsonl"),
        (1, "c", "d", None, "x", "b/c.csv"),
    ]
    assert len(corpus(tmp_path / "in").chunks) == 1


def test_the_digest_follows_the_content_and_how_it_is_read(save, tmp_path, corpus):
    path = save("in.jsonl", LINE)
    digest = corpus(path).digest
    assert corpus(shutil.copy(path, tmp_path / "copy.jsonl"), runner=FourSlots()).digest == digest
    assert corpus(path, tokenized=True).digest != digest
    assert corpus(save("in.jsonl", LINE.replace("b", "c"))).digest != digest


def test_a_named_column_takes_the_place_of_the_usual_one(save, rows):
    path = save("in.jsonl", '{"source": "a", "mt": "b", "Engine 2": "c", "target": "d"}\n')
    assert rows(path, "mt target") == [("b", "d")]
    assert rows(path, "mt input_mt", columns={"mt": "engine 2"}) == [("c", "b")]
    with pytest.raises(InputError, match="no column 'fixed'"):
        rows(path, columns={"post_edit": "fixed"})


def test_training_needs_post_edits_or_tags(save, rows):
    with pytest.raises(InputError, match="in.jsonl:1: no column 'post_edit'"):
        rows(save("in.jsonl", LINE), purpose="train")
    tagged = '{"source": "a", "mt": "b c", "word_tags": "OK BAD"}\n'
    assert rows(save("in.jsonl", tagged), "word_tags", "train") == [([False, True],)]
    with pytest.raises(InputError, match="in.jsonl:2: there is neither a post_edit nor tags"):
        rows(save("in.jsonl", tagged + LINE), purpose="train")
    with pytest.raises(InputError, match="in.jsonl:1: word_tags is not all OK and BAD"):
        rows(save("in.jsonl", tagged.replace("BAD", "2")), purpose="train")


def test_spark_reads_and_writes_what_one_process_does(save, tmp_path, corpus, write, xliff, spark_runner):
    for number in range(6):
        xliff(
            f'<trans-unit id="1"><source>a</source><target>b {number}</target></trans-unit>',
            f"in/{number}.xlf",
        )
    alone, shared_out = corpus(tmp_path / "in"), corpus(tmp_path / "in", runner=spark_runner)
    assert shared_out.read() == alone.read()
    assert shared_out.digest == alone.digest
    folder = write(shared_out, "out.xlf", bad={"3"}, runner=spark_runner)
    assert [path.name for path in folder.glob("*.xlf") if b"x-its" in path.read_bytes()] == ["3.xlf"]
    mixed = corpus(
        save("in.jsonl", '{"id": 1, "source": "a", "mt": "b"}\n{"id": "x"}\n'), runner=spark_runner
    )
    assert write(mixed, "out.csv", runner=spark_runner).read_text().splitlines()[1:] == [
        "1,a,b,False",
        "x,,,False",
    ]
    with pytest.raises(InputError, match="broken.xlf:1: not well-formed"):
        corpus(save("broken.xlf", "<xliff>"), runner=spark_runner)
