import datetime
import decimal
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qe_spark.errors import InputError
from qe_spark.formats import corpus as corpus_module
from qe_spark.formats.options import BLOCK_ROWS


@pytest.mark.parametrize(("group_rows", "is_staged"), [(45_000, True), (5_000, False), (300, True)])
def test_row_groups_of_any_size_give_bounded_chunks(tmp_path, corpus, monkeypatch, group_rows, is_staged):
    monkeypatch.setattr(corpus_module, "PIECE_BYTES", 100_000)
    texts = [str(number) for number in range(45_000)]
    pq.write_table(pa.table({"src": texts, "mt": texts}), tmp_path / "in.parquet", row_group_size=group_rows)
    read = corpus(tmp_path / "in.parquet")
    assert max(chunk.rows for chunk in read.chunks) <= BLOCK_ROWS
    table = read.read()
    assert table["source"].to_pylist() == texts
    assert table["_line"].to_pylist() == list(range(1, 45_001))
    assert (tmp_path / ".work").exists() == is_staged


def test_texts_of_any_string_type_and_other_columns_of_any_type(tmp_path, corpus, write, rows):
    columns = {
        "source": pa.array(["a", "a"]).dictionary_encode(),
        "mt": pa.array([b"b", b"\xff"], pa.large_binary()),
        "day": [datetime.date(2024, 1, 2), None],
        "price": [decimal.Decimal("1.10"), None],
        "score": [float("nan"), 1.0],
        "labels": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    assert rows(tmp_path / "in.parquet", "source mt _status") == [
        ("a", "b", None),
        ("a", "\ufffd", "not valid UTF-8"),
    ]
    first = json.loads(write(corpus(tmp_path / "in.parquet"), "out.jsonl").read_text().splitlines()[0])
    assert [first[name] for name in ("day", "price", "score", "labels")] == [
        "2024-01-02",
        1.1,
        None,
        {"k": 1},
    ]


def test_a_partitioned_folder_keeps_its_partition_columns(tmp_path, rows):
    table = pa.table({"source": ["a", "b"], "mt": ["x", "y"], "engine": ["new one", "old"]})
    pq.write_to_dataset(table, tmp_path / "in.parquet", partition_cols=["engine"])
    assert rows(tmp_path / "in.parquet", "id mt engine") == [(0, "x", "new one"), (1, "y", "old")]


def test_a_damaged_file_is_named(save, corpus):
    with pytest.raises(InputError, match="in.parquet: cannot be read as Parquet"):
        corpus(save("in.parquet", "PAR1 and no more"))
