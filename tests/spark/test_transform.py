import datetime

import pyarrow as pa
import pyarrow.json
import pytest

from qe_spark.errors import InputError
from qe_spark.estimator import Estimator
from tests.pipelines.scores import assert_same_scores


def test_transform_equals_scoring_in_process(spark_runner, toy_model, toy_data):
    segments = pyarrow.json.read_json(toy_data / "test.jsonl").select(["source", "mt"])
    segments = pa.concat_tables([segments, pa.table({"source": ["a", "b"], "mt": [None, ""]})])
    day = datetime.date(2024, 5, 1)
    extras = {"status": ["draft"] * len(segments), "due.date": [day] * len(segments)}
    table = pa.table({**segments.to_pydict(), **extras})
    estimator = Estimator(toy_model)

    scored = estimator.transform(
        spark_runner.session.createDataFrame(table.to_pylist()), threshold=0.3
    ).toArrow()

    expected = estimator.score(table, threshold=0.3)
    assert sorted(scored.column_names) == sorted(expected.column_names)
    assert scored["input_status"].unique().to_pylist() == ["draft"]
    assert scored["due.date"].unique().to_pylist() == [day]
    assert_same_scores(scored, expected)


def test_a_missing_column_is_refused_at_once(spark_runner, toy_model):
    with pytest.raises(InputError, match="no `source` column, only: id"):
        Estimator(toy_model).transform(spark_runner.session.range(1))
