"""From any file of bilingual information to a table."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.config import SourceKind
from qe_spark.errors import InputError
from qe_spark.formats.corpus import Chunk, Corpus, ReadOptions, open_corpus
from qe_spark.formats.glossary import read_glossary
from qe_spark.formats.inputs import find_inputs, input_size
from qe_spark.progress import note
from qe_spark.runner import Runner
from qe_spark.screening import screen
from qe_spark.tables.build import TRANSLATIONS, build_table
from qe_spark.tables.freedict import freedict_languages, freedict_stem, read_freedict
from qe_spark.tables.moses import is_moses, table_of_moses
from qe_spark.tables.parallel import SEGMENTS, Part, align_parts, table_of_aligned, write_part
from qe_spark.tables.phrases import fold_phrases
from qe_spark.tables.store import TableInfo, parts
from qe_spark.text.digests import segment_digests
from qe_spark.text.tokens import base_language, tokenize

KIND_NAMES = {"corpus": "a parallel corpus", "moses": "a Moses phrase table", "dictionary": "a dictionary"}
# A spreadsheet is a dictionary if its middling entry is this short, and it is no larger than this.
_TERM_WORDS, _DICTIONARY_BYTES = 3, 64 << 20
# Is told the location, digest and size of what was read.
Record = Callable[[str, str, int], None]


def find_kind(location: str, reading: ReadOptions) -> SourceKind:
    if freedict_stem(location):
        return "dictionary"
    if is_moses(location):
        return "moses"
    formats = {found.format for found in find_inputs(location, quiet=True)}
    if formats == {"tbx"}:
        return "dictionary"
    plain = reading == ReadOptions(None, reading.source_lang, reading.target_lang)
    if plain and formats <= {"delimited", "xlsx"} and input_size(location) <= _DICTIONARY_BYTES:
        terms = read_glossary(location, reading.source_lang, reading.target_lang)["source"]
        if np.median(tokenize(terms, reading.source_lang or "").lengths) <= _TERM_WORDS:
            return "dictionary"
    return "corpus"


def _digest(table: str) -> str:
    digests = (hashlib.sha256(storage.read_bytes(part)).digest() for part in parts(table))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


@dataclass(frozen=True)
class Import:
    """`longest` caps the phrases that are cut from a corpus or kept from a dictionary."""

    location: str
    reading: ReadOptions
    kind: SourceKind
    longest: int = 5
    translations: int = TRANSLATIONS

    def build(self, runner: Runner, output: str, work: str, record: Record | None = None) -> TableInfo:
        location, kind = storage.absolute(self.location), self.kind
        if kind == "moses":
            info = table_of_moses(runner, location, output, work, self._languages(), self.translations)
        elif kind == "dictionary":
            info = self._of_dictionary(runner, location, output)
        else:
            corpus = open_corpus(location, runner, work, self.reading, "parallel")
            if record:
                record(location, corpus.digest, corpus.rows)
            info = self._of_corpus(runner, corpus, output, work)
        if not info.pairs:
            raise InputError(f"{self.location}: it gave no phrase pairs")
        if record and kind != "corpus":
            record(location, _digest(output), info.pairs)
        return info

    def _languages(self, source: str | None = None, target: str | None = None) -> tuple[str, str]:
        """Those that the user gave, or else these, which the file declares."""
        source, target = self.reading.source_lang or source, self.reading.target_lang or target
        if not source or not target:
            raise InputError(
                f"{self.location} does not say its languages: give --source-lang and --target-lang"
            )
        return source, target

    def _of_dictionary(self, runner: Runner, location: str, output: str) -> TableInfo:
        stem = freedict_stem(location)
        declared = (freedict_languages(stem) if stem else None) or ()
        languages, longest = self._languages(*declared), self.longest
        wanted = tuple(map(base_language, languages))
        if declared and declared not in (wanted, wanted[::-1]):
            raise InputError(
                f"{location}: the dictionary is for {'-'.join(declared)}, not {'-'.join(languages)}"
            )
        sides = ["target", "source"] if declared and declared != wanted else ["source", "target"]

        def read(location: str) -> list[pa.Table]:
            entries = (read_freedict(stem) if stem else read_glossary(location, *languages)).select(sides)
            phrases = list(map(fold_phrases, entries.columns, languages))
            pairs = pa.table([*phrases, np.ones(len(entries))], ["source", "target", "count"])
            for side in sides:
                pairs = pairs.filter(
                    (pc.field(side) != "") & (pc.count_substring(pc.field(side), " ") < longest)
                )
            return [pairs]

        return build_table(
            runner,
            read,
            [location],
            output,
            languages=languages,
            has_counts=False,
            translations=self.translations,
        )

    def _of_corpus(self, runner: Runner, corpus: Corpus, output: str, work: str) -> TableInfo:
        for reason, count in corpus.left_out.items():
            note(f"Left out {count:,} segments of {self.location}: {reason}.")
        languages, tokenized = self._languages(corpus.source_lang, corpus.target_lang), corpus.tokenized

        def tokenise(chunk: Chunk) -> Part:
            rows = chunk.read()
            fit = screen(rows, *languages, tokenized)
            digests = segment_digests(rows["source"].take(fit.rows))
            segments = pa.table({"source": fit.source.lists(), "target": fit.mt.lists(), "digest": digests})
            return write_part(
                f"{output}/{SEGMENTS}/part-{chunk.index:05}.parquet", segments, fit.source, fit.mt
            )

        written = runner.map(tokenise, corpus.chunks, "Tokenising")
        if skipped := corpus.rows - sum(part.rows for part in written):
            note(f"Left out {skipped:,} segments that are too long to align.")
        aligned = align_parts(
            runner, written, lambda part: storage.read_parquet(part.location), f"{work}/aligned"
        )
        return table_of_aligned(runner, aligned, output, languages, self.longest, self.translations)
