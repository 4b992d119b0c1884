"""TMX translation memories, streamed a unit at a time."""

from collections.abc import Iterator

import pyarrow as pa

from qe_spark.formats.inline import plain_text
from qe_spark.formats.languages import LANGUAGE_TAG, LanguagePair
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.records import to_tables, visible_text
from qe_spark.formats.xml_files import language_of, stream_elements
from qe_spark.text.languages import normal_tag

COLUMNS = ("id", "source", "mt", "source_lang", "target_lang", "_line")


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    return to_tables(_rows(piece.input.location, options), COLUMNS)


def _rows(location: str, options: ReadOptions) -> Iterator[tuple]:
    pair, number = LanguagePair(options.source_lang, options.target_lang, location), 0
    for unit in stream_elements(location, ("tmx",), ("header", "tu")):
        # `*all*` says that any language may be the source.
        if not pair.declared and LANGUAGE_TAG.fullmatch(declared := unit.get("srclang", "")):
            pair.declared = declared
        if unit.tag.endswith("header"):
            continue
        texts: dict[str, list[str | None]] = {}
        for variant in unit.iterchildren("{*}tuv"):
            text = plain_text(next(variant.iterchildren("{*}seg"), None))
            texts.setdefault(normal_tag(language_of(variant)), []).append(visible_text(text))
        yield from pair_rows(unit.get("tuid", str(number)), texts, pair, unit.sourceline)
        number += 1
    pair.check_found()


def pair_rows(name: str, texts: dict[str, list[str | None]], pair: LanguagePair, line: int) -> list[tuple]:
    """A row for each source of a unit with each of its targets. A side that the unit lacks is null."""
    source, target = pair.pick(tuple(texts))
    if source is None or target is None:
        return [(name, None, None, None, None, line)]
    return [
        (name, text, translation, source, target, line)
        for text in texts[source]
        for translation in texts[target]
    ]
