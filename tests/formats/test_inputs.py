import pytest

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.inputs import find_inputs, input_size


def names(location):
    return [found.name for found in find_inputs(str(location))]


def test_a_folder_gives_its_known_files_in_order_at_any_depth(save, tmp_path, capsys):
    for name in ("b.JSONL", "a/c.xlf.gz", "_a.csv", "notes.txt", ".hidden.csv", "~$open.xlsx", "_SUCCESS"):
        save(f"in/{name}", "")
    assert names(tmp_path / "in") == ["_a.csv", "a/c.xlf.gz", "b.JSONL"]
    assert "1, such as notes.txt" in capsys.readouterr().err


def test_globs_and_uris(save, tmp_path):
    for name in ("a.jsonl", "b.csv", "x/c.jsonl", "x/y/d.jsonl", "job [1].csv"):
        save(f"in/{name}", "12345")
    assert names(tmp_path / "in/*.jsonl") == ["a.jsonl"]
    assert names(f"file://{tmp_path}/in/*/*.jsonl") == ["x/c.jsonl"]
    assert names(tmp_path / "in/**/*.jsonl") == ["a.jsonl", "x/c.jsonl", "x/y/d.jsonl"]
    assert names(tmp_path / "in/job [1].csv") == ["job [1].csv"]
    assert names(f"file://{tmp_path}/in/j*") == ["job [1].csv"]
    assert storage.read_bytes(find_inputs(f"file://{tmp_path}/in/j*")[0].location) == b"12345"
    assert input_size(str(tmp_path / "in")) == 25


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nothing", "no such file"),
        ("*.tmx", "found no files"),
        ("a.docx", "no known format"),
        ("train.mt", "Give their prefix"),
        (".", "Give one prefix: .*test, .*train"),
    ],
)
def test_what_names_no_input_is_refused(save, tmp_path, given, message):
    for name in ("a.docx", "train.src", "train.mt", "test.src", "test.mt"):
        save(name, "a\n")
    with pytest.raises(InputError, match=message):
        names(tmp_path / given)
