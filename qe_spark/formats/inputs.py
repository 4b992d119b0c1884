"""From INPUT (a file, folder, glob, URI or prefix) to the files that it names and their formats."""

import re
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from pyarrow import fs

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.languages import LANGUAGE_TAG
from qe_spark.formats.options import Input
from qe_spark.progress import note

# Extension -> the module of this package that reads it.
FORMATS = {
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "parquet": "parquet",
    "csv": "delimited",
    "tsv": "delimited",
    "tab": "delimited",
    "txt": "delimited",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "tmx": "tmx",
    "xlf": "xliff",
    "xliff": "xliff",
    "sdlxliff": "xliff",
    "mqxliff": "xliff",
    "mxliff": "xliff",
    "po": "po",
    "tbx": "tbx",
}
WMT_SUFFIXES = ("src", "mt", "pe", "tags", "gap_tags", "source_tags", "src_tags", "hter")
CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}
_COMPRESSION = re.compile(rf"\.({'|'.join(CODECS)})$")
_WILDCARD = re.compile(r"[*?\[]")
# In a folder these are more often notes and settings than segments, so they have to be named.
_ONLY_WHEN_NAMED = ("txt", "json")


def child(folder: str, name: str) -> str:
    """Users' file names have spaces and accents, which a URI has to escape."""
    return f"{folder}/{quote(name, safe='/=') if '://' in folder else name}"


def _relative(location: str, folder: str) -> str:
    name = location[len(folder) + 1 :]
    return unquote(name) if "://" in location else name


def is_compressed(location: str) -> bool:
    return bool(_COMPRESSION.search(location))


def unpacked_name(location: str) -> str:
    return _COMPRESSION.sub("", location)


def split_extension(location: str) -> tuple[str, str]:
    """`a/b.jsonl.gz` gives `a/b` and `jsonl`."""
    plain = unpacked_name(location)
    stem, dot, extension = plain.rpartition(".")
    return (stem, extension) if dot and "/" not in extension else (plain, "")


def format_of(location: str) -> str | None:
    return FORMATS.get(split_extension(location)[1].lower())


def input_size(location: str) -> int:
    """About how many bytes of text the input holds, without reading it."""
    packed = ("parquet", "xlsx")
    return sum(
        found.size * (3 if found.format in packed or is_compressed(found.files[0]) else 1)
        for found in find_inputs(location, quiet=True)
    )


def find_inputs(location: str, quiet: bool = False) -> list[Input]:
    """Everything that `location` names, in the order in which it is read."""
    location = storage.absolute(location)
    system, path = storage.locate(location)
    info = system.get_file_info(path)
    if info.is_file:
        return [_named_file(location, info.size)]
    if info.type == fs.FileType.Directory:
        return _gather(location, _walk(location), location, named=False, quiet=quiet)
    if prefix := _prefix(location):
        return [prefix]
    if wildcard := _WILDCARD.search(location):
        folder = location[: wildcard.start()].rpartition("/")[0]
        files = _glob(folder, location[len(folder) + 1 :].split("/"))
        return _gather(folder, files, location, named=True, quiet=quiet)
    raise InputError(f"{location}: no such file or folder, and no files with this prefix")


def _named_file(location: str, size: int) -> Input:
    if kind := format_of(location):
        return Input(location, kind, _relative(location, location.rpartition("/")[0]), size)
    stem, extension = split_extension(location)
    prefix = _prefix(stem)
    if prefix and extension in prefix.members:
        raise InputError(f"{location}: this is one of several line-aligned files. Give their prefix, {stem}")
    raise InputError(f"{location}: the name shows no known format. Known: .{', .'.join(FORMATS)}")


def _entries(folder: str, recursive: bool) -> list[tuple[str, fs.FileInfo]]:
    """What a folder holds, by relative path."""
    system, path = storage.locate(folder or "/")
    if system.get_file_info(path).type != fs.FileType.Directory:
        return []
    found = system.get_file_info(fs.FileSelector(path, recursive=recursive))
    return [(info.path[len(path) :].lstrip("/"), info) for info in found]


def _walk(folder: str) -> dict[str, int]:
    return {
        child(folder, name): info.size
        for name, info in _entries(folder, recursive=True)
        if info.is_file and not any(map(_is_hidden, name.split("/")))
    }


def _is_hidden(name: str) -> bool:
    """Dot files, Office's lock files, and what Spark, macOS and this program leave beside data."""
    return name.startswith((".", "~$", "_SUCCESS", "_temporary", "_delta_log", "__MACOSX", "_qe_spark"))


def _glob(folder: str, pattern: list[str]) -> dict[str, int]:
    head, *rest = pattern
    files = _glob(folder, rest) if head == "**" and rest else {}
    for name, info in _entries(folder, recursive=False):
        if _is_hidden(name) or not (name == head or fnmatchcase(name, head)):
            continue
        if not rest:
            files |= {child(folder, name): info.size} if info.is_file else _walk(child(folder, name))
        elif not info.is_file:
            files |= _glob(child(folder, name), pattern if head == "**" else rest)
    return files


def _prefix(location: str) -> Input | None:
    """`data/train` for train.src, train.mt, ... or for train.en and train.de."""
    folder = location.rpartition("/")[0]
    name = _relative(location, folder)
    siblings = {
        child(folder, file): info.size
        for file, info in _entries(folder, recursive=False)
        if info.is_file and split_extension(file)[0] == name and not format_of(file)
    }
    # Where a file is there both packed and unpacked, the unpacked one sorts last and wins.
    members = {split_extension(file)[1]: file for file in sorted(siblings, reverse=True)}
    if "src" in members:
        kind, members = "wmt", {suffix: members[suffix] for suffix in WMT_SUFFIXES if suffix in members}
    else:
        kind, members = (
            "parallel",
            {k: file for k, file in sorted(members.items()) if LANGUAGE_TAG.fullmatch(k)},
        )
    size = sum(siblings[file] for file in members.values())
    return Input(location, kind, name, size, members) if members else None


def _gather(root: str, files: dict[str, int], location: str, named: bool, quiet: bool) -> list[Input]:
    inputs, skipped = [], []
    for file in sorted(files):
        kind, name = format_of(file), _relative(file, root)
        if kind and (named or split_extension(file)[1].lower() not in _ONLY_WHEN_NAMED):
            inputs.append(Input(file, kind, name, files[file]))
        else:
            skipped.append(name)
    if inputs:
        if skipped and not quiet:
            note(f"Files not read, as their names show no known format: {len(skipped)}, such as {skipped[0]}")
        return inputs
    prefixes = [stem for stem, suffix in map(split_extension, sorted(files)) if suffix == "src"]
    if len(set(prefixes)) == 1:
        return find_inputs(prefixes[0])
    # Several prefixes are usually train, dev and test, which must not be read as one.
    advice = f". Give one prefix: {', '.join(prefixes[:5])}" if prefixes else " in a known format"
    raise InputError(f"{location}: found no files to read{advice}")
