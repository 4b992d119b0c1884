"""TBX term bases, of the 2008 and 2019 editions: a row for each pair of terms of one concept."""

from collections.abc import Iterator

import pyarrow as pa

from qe_spark.formats.inline import plain_text
from qe_spark.formats.languages import LanguagePair
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.records import to_tables
from qe_spark.formats.tmx import COLUMNS, pair_rows
from qe_spark.formats.xml_files import Element, language_of, local_name, stream_elements
from qe_spark.text.languages import normal_tag

_FORBIDDEN = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    return to_tables(_rows(piece.input.location, options), COLUMNS)


def _rows(location: str, options: ReadOptions) -> Iterator[tuple]:
    pair = LanguagePair(options.source_lang, options.target_lang, location)
    for number, entry in enumerate(
        stream_elements(location, ("martif", "tbx"), ("termEntry", "conceptEntry"))
    ):
        pair.declared = language_of(entry.getroottree().getroot())
        terms: dict[str, list[str | None]] = {}
        for section in entry.iterchildren("{*}langSet", "{*}langSec"):
            allowed = [term for term in section.iter("{*}term") if not _is_forbidden(term)]
            texts = [" ".join(plain_text(term).split()) or None for term in allowed]
            terms.setdefault(normal_tag(language_of(section)), []).extend(texts or [None])
        yield from pair_rows(entry.get("id", str(number)), terms, pair, entry.sourceline)
    pair.check_found()


def _is_forbidden(term: Element) -> bool:
    """Term bases also list what translators must not write."""
    notes = (note for note in term.itersiblings() if local_name(note) in ("termNote", "administrativeStatus"))
    return any((note.text or "").strip().lower().startswith(_FORBIDDEN) for note in notes)
