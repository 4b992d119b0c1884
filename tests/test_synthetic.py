from qe_spark.synthetic import synthetic_post_edits


def test_rows_are_distinct_repeatable_and_partly_edited():
    table = synthetic_post_edits(2000, seed=1)
    assert table == synthetic_post_edits(2000, seed=1) != synthetic_post_edits(2000, seed=2)
    assert len(table["source"].unique()) == 2000
    assert 0.1 < sum(row["mt"] == row["post_edit"] for row in table.to_pylist()) / 2000 < 0.6
