import numpy as np
import pyarrow as pa
import pytest

from qe_spark import output
from qe_spark.text.tokens import tokenize


@pytest.fixture(scope="session")
def scores_for():
    """Scored rows without a model: a word or gap is as suspect as `chances` says, and else not at all."""

    def scored(sources, mts, hter, chances=None, gaps=None, **columns):
        source, mt = tokenize(sources, "en", True), tokenize(mts, "en", True)
        results = {"status": pa.array(["mt is missing" if value is None else "ok" for value in hter])}
        for level, tokens in (("words", mt), ("source_words", source)):
            p_bad = np.array([(chances or {}).get(word, 0.0) for word in tokens.text().to_pylist()])
            results[level] = output.marks(source, mt, level, p_bad, p_bad >= 0.5)
        p_gap = np.zeros(len(mt.types) + len(mt))
        p_gap[list(gaps or ())] = 0.9
        results["gaps"] = output.marks(source, mt, "gaps", p_gap, p_gap >= 0.5)
        results["hter"] = pa.array(hter, pa.float32())
        texts = {"source": pa.array(sources, pa.string()), "mt": pa.array(mts, pa.string())}
        return output.with_results(pa.table(texts | columns), results)

    return scored
