"""Other people's phrases, in the form that tables hold."""

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.text.tokens import tokenize


def fold_phrases(texts: pa.Array | pa.ChunkedArray, language: str, tokenized: bool = False) -> pa.Array:
    """Folded words joined by single spaces."""
    return pc.binary_join(tokenize(texts, language, tokenized).lists(folded=True), " ")
