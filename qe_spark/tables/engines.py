"""A black-box MT engine as a source of bilingual information: the table of its translations of n-grams."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark import storage
from qe_spark.errors import ModelError
from qe_spark.runner import Item, Runner, buckets_by_key
from qe_spark.tables import store
from qe_spark.tables.build import with_keys
from qe_spark.tables.engine_cache import cached_translations, default_cache
from qe_spark.tables.engine_calls import EngineError, Translator, call_engine
from qe_spark.tables.ngrams import distinct_ngrams, phrase_text
from qe_spark.tables.phrases import fold_phrases
from qe_spark.text.hashing import BOS, EOS, phrase_keys
from qe_spark.text.tokens import Tokens, base_language

TIMEOUT = 300.0
_SEGMENTS_PER_BUCKET = 20_000


@dataclass(frozen=True)
class Engine:
    """`forward` translates from the source language, and `reverse` into it. `timeout` is for one batch."""

    forward: Translator | None = None
    reverse: Translator | None = None
    cache: str | None = None
    timeout: float = TIMEOUT


# By the names that they had in training. A bare translator stands for `Engine(forward=...)`.
Engines = Mapping[str, Engine | Translator]


@dataclass(frozen=True)
class _Direction:
    name: str
    translator: Translator
    is_forward: bool
    languages: tuple[str, str]
    longest: int
    engine: Engine

    def ngrams(self, source: Tokens, mt: Tokens) -> pa.Table:
        """Each distinct n-gram as its `phrase` without boundary words, and whether it has each of them."""
        tokens = source if self.is_forward else mt
        texts = phrase_text(tokens, *distinct_ngrams(tokens, self.longest)[1:])
        phrases = pc.replace_substring_regex(texts, f"^{BOS}( |$)|(^| ){EOS}$", "")
        ends = {"opens": pc.starts_with(texts, f"{BOS} "), "closes": pc.ends_with(texts, f" {EOS}")}
        rows = pa.table({"phrase": phrases, **ends}).filter(~pc.field("phrase").isin(["", EOS]))
        return rows.append_column("key", pa.array(phrase_keys(rows["phrase"])))

    def pairs(self, ngrams: pa.Table) -> pa.Table:
        """In `store.SCHEMA`. Boundary words are carried over to the translation."""
        phrases = ngrams["phrase"].combine_chunks().dictionary_encode()
        translations = cached_translations(self.folder(), phrases.dictionary, self._translate)
        translations = fold_phrases(translations, self.languages[1]).take(phrases.indices)
        opening, closing = (
            pc.if_else(ngrams["opens"], f"{BOS} ", ""),
            pc.if_else(ngrams["closes"], f" {EOS}", ""),
        )
        sides = [
            pc.binary_join_element_wise(opening, text, closing, "")
            for text in (ngrams["phrase"], translations)
        ]
        pairs = pa.table(sides, ["source", "target"] if self.is_forward else ["target", "source"])
        pairs = with_keys(pairs.filter(pc.not_equal(translations, "")))
        constants = dict.fromkeys(("count", "source_total", "target_total"), 1.0)
        for name, value in (
            constants | {"forward": self.is_forward, "backward": not self.is_forward}
        ).items():
            pairs = pairs.append_column(name, pa.repeat(value, len(pairs)))
        return pairs.select(store.SCHEMA.names).cast(store.SCHEMA)

    def folder(self) -> str:
        """Another command, or a function of another name, gets another cache."""
        translator = self.translator
        named = translator if hasattr(translator, "__qualname__") else type(translator)
        identity = translator if isinstance(translator, str) else f"{named.__module__}.{named.__qualname__}"
        parts = [
            self.name,
            *map(base_language, self.languages),
            hashlib.sha256(identity.encode()).hexdigest()[:12],
        ]
        return f"{storage.absolute(str(self.engine.cache or default_cache()))}/{'-'.join(parts)}"

    def _translate(self, phrases: list[str]) -> list[str]:
        try:
            return call_engine(self.translator, phrases, self.engine.timeout)
        except EngineError as error:
            raise EngineError(
                f"The MT engine '{self.name}' ({' to '.join(self.languages)}) {error}. "
                f"What it translated before is kept in {self.folder()}"
            ) from error.__cause__


class EngineTable:
    """The table that `info` describes, from the engine that the user named for it."""

    def __init__(self, name: str, info: store.TableInfo, engines: Engines | None) -> None:
        given = (engines or {}).get(name)
        engine = given if isinstance(given, Engine) else Engine(given)
        self.name, self.info = name, info

        def direction(translator: Translator | None, is_forward: bool) -> _Direction:
            start, end = (info.source_lang, info.target_lang)[:: 1 if is_forward else -1]
            if not translator:
                raise ModelError(
                    f"The model needs the MT engine '{name}' from {start} to {end}, and stores no command. "
                    f"Name one with --{'' if is_forward else 'reverse-'}engine {name}=COMMAND, "
                    "or in Python with `engines`"
                )
            longest = info.longest_source if is_forward else info.longest_target
            return _Direction(name, translator, is_forward, (start, end), longest, engine)

        self._directions = [direction(engine.forward, True)] if info.forward else []
        self._directions += [direction(engine.reverse, False)] if info.backward else []

    def pairs(self, source: Tokens, mt: Tokens) -> pa.Table:
        """The slice for these segments."""
        return pa.concat_tables(
            direction.pairs(direction.ngrams(source, mt)) for direction in self._directions
        )

    def identity(self) -> list[str]:
        """Tells one engine from another, without giving away a command."""
        return [direction.folder().rpartition("/")[2] for direction in self._directions]

    def translate(
        self,
        runner: Runner,
        read: Callable[[Item], tuple[Tokens, Tokens]],
        items: Sequence[Item],
        segments: int,
        output: str | None = None,
    ) -> None:
        """Fill the cache for all items, asking for no phrase twice. Also write their table to `output`."""
        buckets, pairs = max(runner.slots, segments // _SEGMENTS_PER_BUCKET), 0
        for number, direction in enumerate(self._directions):

            def emit(item: Item, direction: _Direction = direction) -> Iterator[tuple[int, pa.Table]]:
                return buckets_by_key(direction.ngrams(*read(item)), "key", buckets)

            def reduce(
                bucket: int, ngrams: pa.Table, direction: _Direction = direction, number: int = number
            ) -> int:
                table = direction.pairs(ngrams.group_by(ngrams.column_names, use_threads=False).aggregate([]))
                if output:
                    storage.write_parquet(f"{output}/part-{number}-{bucket:05}.parquet", table)
                return len(table)

            pairs += sum(runner.shuffle(emit, items, reduce, f"Translating with {self.name}"))
        if output:
            store.write_info(output, self.info.model_copy(update={"pairs": pairs}))


def engine_tables(tables: Mapping[str, store.TableInfo], engines: Engines | None) -> list[EngineTable]:
    """Refuses a model that needs an engine which was not named."""
    return [EngineTable(name, info, engines) for name, info in tables.items() if info.engine]
