"""Post-edits out of a parallel corpus: its translations stand for them, and MT is made to go with them."""

import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.config import TrainConfig
from qe_spark.errors import InputError
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions, open_corpus
from qe_spark.formats.inputs import find_inputs
from qe_spark.limits import MAX_CHARACTERS, MAX_WORDS
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.screening import screen
from qe_spark.tables.engine_calls import EngineError, call_engine
from qe_spark.text.digests import segment_digests
from qe_spark.text.tokens import Tokens, tokenize
from qe_spark.training.corruption import Words
from qe_spark.training.mistakes import Mistakes

_ENGINE_SEGMENTS = 200


def has_no_mt(location: str) -> bool:
    """Other formats cannot tell human translations from MT that nobody has edited."""
    return all(found.format in ("tmx", "parallel") for found in find_inputs(location, quiet=True))


def with_made_mt(runner: Runner, parallel: Corpus, config: TrainConfig, work: str) -> Corpus:
    """The MT is that of `config.mt_engine`, or else the translation with mistakes put in."""
    languages, tokenized = (config.source_lang, config.target_lang), parallel.tokenized

    def make(chunk: Chunk) -> int:
        rows = chunk.read()
        fit = screen(rows, *languages, tokenized)
        texts, sources, targets = rows["source"].take(fit.rows), _words(fit.source), _words(fit.mt)
        if config.mt_engine:
            mts = _words(tokenize(_translate(texts.to_pylist(), config), languages[1], tokenized))
        else:
            spoil, seeds = Mistakes(targets), (segment_digests(texts) ^ config.seed).tolist()
            mts = list(map(spoil, sources, targets, map(random.Random, seeds)))
        triples = [
            dict(zip(("source", "mt", "post_edit"), map(" ".join, sides), strict=True))
            for sides in zip(sources, mts, targets, strict=True)
            if all(map(_is_usable, sides))
        ]
        if triples:
            storage.write_parquet(f"{work}/made/part-{chunk.index:06}.parquet", pa.Table.from_pylist(triples))
        return len(triples)

    made = sum(runner.map(make, parallel.chunks, "Translating" if config.mt_engine else "Making mistakes"))
    if not made:
        raise InputError(f"{parallel.location}: every segment has a side that is empty or too long")
    if made < parallel.rows:
        note(f"Left out {parallel.rows - made:,} segments with a side that is empty or too long.")
    note(
        "There are no post-edits, so the labels are synthetic. Triage and quotes will claim no risk or range."
    )
    corpus = open_corpus(f"{work}/made", runner, work, ReadOptions(True, *languages), "train")
    return replace(corpus, location=parallel.location)


def _words(tokens: Tokens) -> list[Words]:
    """Without the spaces inside tags, at which tokenised text would be cut."""
    words = pc.replace_substring_regex(tokens.text(), r"[\s\pZ]", "_")
    return pa.ListArray.from_arrays(tokens.offsets.astype(np.int32), words).to_pylist()


def _is_usable(words: Words) -> bool:
    return 0 < len(words) <= MAX_WORDS and sum(map(len, words)) + len(words) <= MAX_CHARACTERS


def _translate(sources: list[str], config: TrainConfig) -> list[str]:
    # An engine reads a segment a line.
    lines = [" ".join(source.split()) or "." for source in sources]
    batches = (lines[start : start + _ENGINE_SEGMENTS] for start in range(0, len(lines), _ENGINE_SEGMENTS))
    try:
        return [
            mt for batch in batches for mt in call_engine(str(config.mt_engine), batch, config.engine_timeout)
        ]
    except EngineError as error:
        raise EngineError(f"The MT engine {error}") from None
