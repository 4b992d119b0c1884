import pyarrow as pa
import pytest

from qe_spark.reports.summary import MOST_LINES, Summary, keep_worst, sums_of, within_page, worst_of


def summarise(scored, cuts, columns=(), most=3):
    parts = [(start, scored[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    worst = pa.concat_tables(worst_of(rows, start, columns, most) for start, rows in reversed(parts))
    sums = [sums_of(rows, columns) for _, rows in parts]
    return Summary.of(sums, columns, keep_worst(worst, most))


@pytest.mark.parametrize("cuts", [[], [1, 1, 3]])
def test_the_sums_do_not_depend_on_the_parts(scores_for, cuts):
    mts = ["Rasp , a", "a rasp", None, "a rasp", "a"]
    chances = {"Rasp": 0.9, "rasp": 0.9, ",": 0.9}
    scored = scores_for(["s"] * 5, mts, [0.35, 1, None, 1, 0], chances, gaps=[0], engine=[7, 7, 8, None, 8])
    summary = summarise(scored, cuts, ["engine"])
    assert [summary.total[name] for name in ("segments", "scored", "words", "flagged", "gaps")] == [
        5,
        4,
        8,
        4,
        1,
    ]
    assert {number: count for number, count in enumerate(summary.efforts) if count} == {0: 1, 7: 1, 19: 2}
    assert [(line["value"], line["flagged"], line["words"]) for line in summary.words] == [("rasp", 3, 3)]
    assert [(line["value"], line["segments"]) for line in summary.groups["engine"]] == [
        ("7", 2),
        ("", 1),
        ("8", 2),
    ]
    assert summary.worst["row"].to_pylist() == [1, 0, 4]


def test_a_column_of_many_values_ends_in_one_line_for_the_rest(scores_for):
    rows = MOST_LINES + 50
    lines = summarise(scores_for(["s"] * rows, ["t"] * rows, [0.5] * rows), [99], ["id"]).groups["id"]
    assert len(lines) == MOST_LINES + 1
    assert (lines[-1]["value"], lines[-1]["segments"], lines[-1]["hter"]) == (None, 50, 25)


def test_huge_segments_do_not_swell_the_page(scores_for):
    mts = [letter * 45_000 for letter in "abcd"] + ["short"]
    worst = worst_of(scores_for(["s"] * 5, mts, [0.9, 0.8, 0.7, 0.6, 0.5]), 0, [], 5)
    assert within_page(worst, 5)["row"].to_pylist() == [0, 1, 4]
