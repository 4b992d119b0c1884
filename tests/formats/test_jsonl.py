import gzip
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qe_spark.errors import InputError
from qe_spark.formats import corpus as corpus_module
from qe_spark.formats import jsonl

GOOD = b'{"source": "a", "mt": "b", "post_edit": "c"}\n'


def lines(records):
    return "".join(json.dumps({"source": "a", "mt": "b"} | record) + "\n" for record in records)


def loaded(path, name):
    return [json.loads(line)[name] for line in path.read_text().split("\n")[:-1]]


@pytest.mark.parametrize("block", [1, 1 << 20], ids=["a block for each line", "one block"])
@pytest.mark.parametrize(
    "values",
    [
        ["2024-01-02", "2024-01-02T03:04:05Z"],
        [{"on": "2024-01-02", "list": ["2024-01-02"]}, None],
        [2**63 - 1, 2**64, -(10**30)],
        [2**53 + 1, 0.5],
        [1, "1", None, True, [1], "007"],
        [None, None],
        [json.loads("[" * 70 + "]" * 70)],
        [None, 1.0, 2.5],
        [{"a": 1}, {"b": 2}, {}],
        [{"a": None}, {"a": "x"}],
        [[], [2**53 + 1], [0.5]],
        ["\ud800", 'a\u2028\x00"\\'],
    ],
    ids=ascii,
)
def test_other_columns_come_out_as_given(save, corpus, write, monkeypatch, block, values):
    monkeypatch.setattr(jsonl, "_BLOCK_BYTES", block)
    read = corpus(save("in.jsonl", lines({"id": value, "_id": value} for value in values)))
    again = write(corpus(write(read, "out.parquet")), "out.jsonl")
    assert repr(loaded(again, "id")) == repr(loaded(again, "_id")) == repr(values)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(VALUES, min_size=1, max_size=3), st.sampled_from([1, 1 << 20]))
def test_any_json_survives(save, corpus, write, monkeypatch, values, block):
    monkeypatch.setattr(jsonl, "_BLOCK_BYTES", block)
    read = corpus(save("in.jsonl", lines({"x": value} for value in values)))
    assert loaded(write(read, "out.jsonl", overwrite=True), "x") == values


def test_a_field_may_appear_late_and_one_with_no_values_is_text(save, corpus, write, monkeypatch):
    monkeypatch.setattr(jsonl, "_BLOCK_BYTES", 100)
    read = corpus(save("in.jsonl", lines([{"none": None}] * 20 + [{"late": 3, "_line": "mine"}])))
    table = pq.read_table(write(read, "out.parquet"))
    assert table["late"].to_pylist() == [None] * 20 + [3]
    assert table["input__line"][-1].as_py() == "mine"
    assert table["none"].type == "string"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (b'{"source": "a", "mt": ', "not a JSON object"),
        (b"null", "not a JSON object"),
        pytest.param(b'{"x": %s}' % (b"[" * 10**5 + b"]" * 10**5), "not a JSON object", id="deep"),
        (b"[1]", "not a JSON object"),
        (GOOD.strip() * 2, "not a JSON object"),
        (b'{"source": "\xff", "mt": "b"}', "not valid UTF-8"),
        (b'{"source": "a", "mt": "\\ud800"}', "not valid UTF-8"),
        (b'{"source": "a", "mt": 3}', "mt is not text"),
        (b'{"source": ["a"], "mt": "b"}', "source is not text"),
        (b'{"source": "a", "mt": null}', "mt is missing"),
        (b'{"mt": "b"}', "source is missing"),
    ],
)
def test_a_bad_row_is_kept_for_scoring_and_stops_training(save, rows, line, status):
    path = save("in.jsonl", b"\xef\xbb\xbf" + GOOD + b" \n" + line + b"\r\n" + GOOD.strip())
    assert rows(path, "id _line _status") == [(0, 1, None), (1, 3, status), (2, 4, None)]
    with pytest.raises(InputError, match=f"in.jsonl:3: {status}"):
        rows(path, purpose="train")


@pytest.mark.parametrize("piece", [7, len(GOOD) - 1, len(GOOD), len(GOOD) + 1, 200])
def test_byte_ranges_give_each_line_once_with_its_number(save, rows, monkeypatch, piece):
    monkeypatch.setattr(corpus_module, "PIECE_BYTES", piece)
    path = save("in.jsonl", GOOD * 4 + b"\n" + GOOD * 3 + b"oops\n")
    assert rows(path, "id _line") == list(enumerate([1, 2, 3, 4, 6, 7, 8, 9]))
    with pytest.raises(InputError, match="in.jsonl:9: "):
        rows(path, purpose="train")


def test_one_gzipped_file_gives_many_chunks(save, corpus):
    read = corpus(save("in.jsonl.gz", gzip.compress(GOOD * 50_000, 1)))
    assert len(read.chunks) > 2
    assert read.read()["id"].to_pylist() == list(range(50_000))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "in.jsonl",
            b'{"source": "a", "text": "b"}\n',
            r"in.jsonl:1: no column 'mt' \(found: 'source', 'text'\)",
        ),
        ("in.jsonl", b'{"src": "a", "tgt": "b", "target": "c"}\n', "could each be the mt column"),
        ("in.jsonl", b"a\tb\n", "no line of this file is a JSON object"),
        ("in.json", b'[\n {"source": "a", "mt": "b"}\n]', "one JSON document"),
        ("in.jsonl", GOOD.decode().encode("utf-16"), "UTF-8"),
        ("in.jsonl.gz", gzip.compress(GOOD * 99)[:-20], "in.jsonl.gz: cannot be read"),
    ],
)
def test_a_file_that_is_wrong_as_a_whole_is_refused(save, corpus, name, content, message):
    with pytest.raises(InputError, match=message):
        corpus(save(name, content))
