"""A parallel corpus as two line-aligned files, such as news.en and news.de."""

import re
from collections.abc import Iterator

import pyarrow as pa

from qe_spark.formats.languages import LanguagePair
from qe_spark.formats.options import Piece, ReadOptions
from qe_spark.formats.wmt import aligned_lines


def read(piece: Piece, options: ReadOptions) -> Iterator[pa.Table]:
    found = piece.input
    pair = LanguagePair(options.source_lang, options.target_lang, found.location)
    named = re.search(r"\b([a-z]{2,3})-[a-z]{2,3}$", found.name)
    pair.declared = named[1] if named and named[1] in found.members else None
    source, target = map(str, pair.pick(tuple(found.members)))
    pair.check_found()
    for table in aligned_lines({"source": found.members[source], "mt": found.members[target]}):
        table = table.append_column("source_lang", pa.repeat(source, len(table)))
        yield table.append_column("target_lang", pa.repeat(target, len(table)))
