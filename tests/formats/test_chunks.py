import json

import pytest

from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.runner import LocalRunner


@pytest.mark.parametrize(("slots", "most"), [(1, 700), (2, 700), (3, 20_000)])
def test_every_row_is_in_one_chunk_however_they_are_cut(slots, most, tmp_path):
    sources = list(map(str, range(6_500)))
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"source": s, "mt": ""}) for s in sources))
    runner = LocalRunner()
    runner.slots = slots
    corpus = open_corpus(str(tmp_path / "in.jsonl"), runner, str(tmp_path), ReadOptions()).in_chunks_of(most)
    assert len(corpus.chunks) >= slots and max(chunk.rows for chunk in corpus.chunks) <= most
    assert corpus.read()["source"].to_pylist() == sources
    assert corpus.read()["id"].to_pylist() == list(range(len(sources)))
