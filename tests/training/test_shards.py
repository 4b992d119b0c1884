import numpy as np
import pytest

from qe_spark.features.blocks import Features
from qe_spark.training import shards
from qe_spark.training.shards import Shard, Stream


def numbered_shards(folder, sizes):
    """Every row of a segment holds the segment's number."""
    written, first = [], 0
    for size in sizes:
        numbers = np.arange(first, first := first + size)
        lengths = numbers % 4
        blocks = {
            "n.segments": numbers,
            "n.words": np.repeat(numbers, lengths + 1),
            "n.source_words": np.repeat(numbers, 2),
        }
        written.append(Shard.write(str(folder / str(first)), Features(lengths, np.full(size, 2), blocks)))
    return written


@pytest.mark.parametrize("window", [shards.WINDOW_BYTES, 3_000])
@pytest.mark.parametrize(("sizes", "ranks"), [((40, 7, 100, 33), 1), ((40, 7, 100, 33), 3), ((1,), 2)])
def test_ranks_take_equal_steps_and_see_each_segment_once(tmp_path, monkeypatch, window, sizes, ranks):
    monkeypatch.setattr(shards, "WINDOW_BYTES", window)
    written = numbered_shards(tmp_path, sizes)
    epochs = [list(Stream(written, 4, rank, ranks).batches([1])) for rank in range(ranks)]
    assert len(set(map(len, epochs))) == 1
    seen = Features.join([batch for epoch in epochs for batch in epoch if batch is not None])
    numbers = seen.blocks["n.segments"]
    assert sorted(numbers) == list(range(sum(sizes)))
    assert np.array_equal(seen.blocks["n.words"], np.repeat(numbers, numbers % 4 + 1))
    assert np.array_equal(seen.blocks["n.source_words"], np.repeat(numbers, 2))


def test_the_order_follows_the_seed(tmp_path):
    stream = Stream(numbered_shards(tmp_path, (200,)), 4)
    first, again, other = (next(stream.batches([seed])).blocks["n.segments"].tolist() for seed in (1, 1, 2))
    assert first == again != other
