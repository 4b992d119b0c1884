"""A FreeDict dictionary as Debian installs it: `freedict-eng-deu.index` beside `freedict-eng-deu.dict.dz`."""

import base64
import gzip
import re
import zlib
from collections.abc import Iterator

import pyarrow as pa

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.lines import text_lines

_SUFFIX = re.compile(r"\.(index|dict|dict\.dz)$")
_PAIR = re.compile(r"([a-z]{3})-([a-z]{3})$")
# Grammar, subject fields, glosses, pronunciations, and stand-ins for an object.
_ANNOTATION = re.compile(
    r"<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|(?<!\S)/[^/]+/(?![^\s,])|\b(?:(?:sth|sb|etw|jd[mns]?)\.(?:'s)?/?)+|…"
)
_SENSE = re.compile(r"\s*\d+\.\s+")
_REMARK = re.compile(r'\s+("|\w[\w ]*:)')


def freedict_stem(location: str) -> str | None:
    """The name that the two files share, if `location` is either of them or that name."""
    stem = _SUFFIX.sub("", location)
    return stem if location.endswith(".dict.dz") or storage.exists(f"{stem}.index") else None


def freedict_languages(stem: str) -> tuple[str, str] | None:
    from langcodes import standardize_tag

    named = _PAIR.search(stem)
    return (standardize_tag(named[1]), standardize_tag(named[2])) if named else None


def _number(digits: str) -> int:
    return int.from_bytes(base64.b64decode(digits.rjust(12, "A"), validate=True))


def _entries(stem: str) -> Iterator[str]:
    packed = f"{stem}.dict.dz"
    try:
        content = gzip.decompress(storage.read_bytes(packed))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{packed}: cannot be read: {error}") from None
    seen = set()
    for number, line in enumerate(text_lines(f"{stem}.index"), 1):
        if not line.strip() or line.startswith(("00database", "00-database")):
            continue
        try:
            start, size = map(_number, line.rstrip().split("\t")[1:3])
            if start + size > len(content):
                raise ValueError
            if start not in seen:
                seen.add(start)
                yield content[start : start + size].decode()
        except ValueError:
            raise InputError(f"{stem}.index:{number}: not a headword and its place in {packed}") from None


def entry_pairs(entry: str) -> Iterator[tuple[str, str]]:
    """The translations stand on the line after the headword, or on one numbered line for each sense."""
    head, *lines = entry.split("\n")
    headword = _ANNOTATION.sub(" ", head).strip(" ,")
    for number, line in enumerate(lines):
        if (sense := _SENSE.match(line)) or not (number or _REMARK.match(line)):
            for translation in re.split("[,;]", _ANNOTATION.sub(" ", line[sense.end() if sense else 0 :])):
                yield headword, translation


def read_freedict(stem: str) -> pa.Table:
    """Headwords as `source`, and their translations as `target`."""
    pairs = [pair for entry in _entries(stem) for pair in entry_pairs(entry)]
    return pa.table(
        [pa.array([pair[side] for pair in pairs], pa.string()) for side in (0, 1)], ["source", "target"]
    )
