"""Digests by which a segment is recognised in another file, however it was cased or tokenised."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from qe_spark.text.folding import fold


def segment_digests(texts: pa.Array | pa.ChunkedArray | Sequence[str]) -> np.ndarray:
    strings = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
    squeezed = ("".join(fold(text or "").split()).encode() for text in strings)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in squeezed)
    return np.frombuffer(digests, "<i8").copy()
