"""What a quote needs to know of each scored segment. There is no text in it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.purposes import OTHER_LANGUAGE, is_locked
from qe_spark.labels import hter
from qe_spark.models.prediction import segment_sums
from qe_spark.screening import screen
from qe_spark.text.digests import segment_digests
from qe_spark.text.hashing import phrase_keys
from qe_spark.text.segmenters import segmenter
from qe_spark.text.tokens import PLACEHOLDER, PUNCTUATION, Tokens, base_language, tokenize


def count_words(tokens: Tokens, language: str, tokenized: bool) -> np.ndarray:
    """As a CAT tool counts: punctuation and inline codes are no words, and `don't` is one."""
    is_word = ~np.isin(tokens.kinds, (PUNCTUATION, PLACEHOLDER))
    if not tokenized and not segmenter(base_language(language)):
        touches = (tokens.start[1:] == tokens.end[:-1]) & (tokens.segments[1:] == tokens.segments[:-1])
        is_word[1:] &= ~(touches & is_word[:-1])
    return segment_sums(is_word, tokens.lengths).astype(np.int64)


def expected_length(mt_tokens: np.ndarray, source_tokens: np.ndarray) -> np.ndarray:
    """Of the post-edit, by which HTER becomes a number of edits."""
    return np.where(mt_tokens > 0, mt_tokens, source_tokens)


def segment_efforts(
    scored: pa.Table, languages: tuple[str, str], tokenized: bool, trained_on: np.ndarray
) -> pa.Table:
    """`trained_on` holds the digests of the model's training sources. An unknown value is NaN."""
    source, mt = (
        tokenize(scored[name], language, tokenized)
        for name, language in zip(("source", "mt"), languages, strict=True)
    )
    true_hter, true_edits = np.full((2, len(scored)), np.nan)
    seen = np.zeros(len(scored), bool)
    if "post_edit" in scored.column_names:
        # Screened like a translation, so that one over the limits is passed over.
        pairs = pa.table({"source": scored["mt"], "mt": scored["post_edit"]})
        edited = screen(pairs, languages[1], languages[1], tokenized)
        rows, written = edited.rows, edited.mt.lengths > 0
        true_hter[rows[written]] = hter(edited.source, edited.mt)[written]
        true_edits[rows] = true_hter[rows] * edited.mt.lengths
        seen[rows] = np.isin(segment_digests(scored["source"].take(rows)), trained_on)
    columns = {
        "key": phrase_keys(pc.utf8_trim_whitespace(scored["source"].fill_null(""))),
        "locked": is_locked(scored),
        "other_language": pc.equal(scored["status"], OTHER_LANGUAGE).fill_null(False),
        "words": count_words(source, languages[0], tokenized),
        "length": expected_length(mt.lengths, source.lengths),
        "hter": scored["hter"].fill_null(np.nan),
        "true_hter": true_hter,
        "true_edits": true_edits,
        "trained_on": seen,
    }
    return pa.table(columns)
