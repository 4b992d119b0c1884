"""From a job's Parquet parts to the format that the output's name asks for, whole or not at all."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import fs

from qe_spark import storage
from qe_spark.errors import QeError
from qe_spark.formats import folders, jsonl, spreadsheet_writer, wmt_writer
from qe_spark.formats.columns import put, visible
from qe_spark.formats.corpus import Corpus, read_scored
from qe_spark.formats.inputs import CODECS, FORMATS, child, find_inputs, split_extension, unpacked_name
from qe_spark.formats.marks import Mark, bad_marks, is_predicted
from qe_spark.formats.options import Input
from qe_spark.runner import LocalRunner, Runner

__all__ = ["check_output", "check_replaceable", "describe", "publish", "read_scored"]

# Tasks encode these a part at a time, so they can be of any size, and be packed.
_LINE_FORMATS = ("jsonl", "ndjson", "csv", "tsv", *wmt_writer.LINE_FILES)
_XLIFF = tuple(extension for extension, kind in FORMATS.items() if kind == "xliff")


def describe(table: pa.Table, corpus: Corpus | bool) -> pa.Table:
    """Drop the hidden columns and add `tokenized`, so that the output can be read again as it was."""
    tokenized = corpus if isinstance(corpus, bool) else corpus.tokenized
    return put(visible(table), "tokenized", pa.repeat(tokenized, len(table)))


def check_output(location: str, overwrite: bool, inputs: Sequence[str] = (), rows: int = 0) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy something.

    The first of `inputs` is the job's INPUT, and `rows` its length once that is known.
    """
    location = storage.absolute(location)
    extension = _extension(location)
    found = find_inputs(inputs[0], quiet=True) if inputs and extension in _XLIFF else []
    if other := [one for one in found if one.format != "xliff"]:
        raise QeError(f"XLIFF output is the input with marks added, and {other[0].location} is not XLIFF")
    if extension == "xlsx" and rows > spreadsheet_writer.EXCEL_ROWS:
        raise QeError(f"{location}: {rows:,} rows do not fit on a sheet. Write .csv, .jsonl or .parquet")
    is_folder = _is_folder(extension, found)
    # Whether XLIFF comes back as a file or a folder depends on the input.
    check_replaceable(location, overwrite, inputs, None if extension in _XLIFF and not inputs else is_folder)


def check_replaceable(
    location: str, overwrite: bool, inputs: Sequence[str] = (), is_folder: bool | None = True
) -> None:
    """Refuse a place where a file, or a folder from `folders.new_folder`, of any name may not go."""
    location = storage.absolute(location)
    system, path = storage.locate(location)
    info = system.get_file_info(path)
    if info.type == fs.FileType.NotFound:
        return
    files = (file for given in inputs for found in find_inputs(given, quiet=True) for file in found.files)
    if any(f"{_real(file)}/".startswith(f"{_real(location)}/") for file in files):
        raise QeError(f"{location} is part of the input, and is never replaced. Choose another name")
    if info.is_file == is_folder:
        there, wanted = ("file", "folder") if is_folder else ("folder", "file")
        raise QeError(f"{location} is a {there}, and this output is a {wanted}. Choose another name")
    if not info.is_file and (strays := folders.strays(location)):
        raise QeError(f"{location} holds {strays[0]}, which is no earlier output. Choose another name")
    if not overwrite and (info.is_file or system.get_file_info(fs.FileSelector(path))):
        raise QeError(f"{location} exists. Choose another name, or replace it with --overwrite")


def publish(
    parts: Sequence[str],
    location: str,
    corpus: Corpus,
    overwrite: bool,
    runner: Runner | None = None,
    details: Mapping[str, Any] | None = None,
) -> None:
    """Write the parts, which are in input order and stay where they are.

    A folder records `details`. A .wmt21 submission takes from them `model_bytes`, `model_parameters`
    and, where the input does not say, `source_lang` and `target_lang`.
    """
    location, runner = storage.absolute(location), runner or LocalRunner()
    check_output(
        location, overwrite, [corpus.location, *filter(None, [corpus.options.post_edits])], corpus.rows
    )
    extension = _extension(location)
    details = {"input": corpus.location, "digest": corpus.digest, **(details or {})}
    if not _is_folder(extension, corpus.inputs):
        _write_file(parts, location, extension, corpus, runner)
        return
    with folders.new_folder(location, details) as draft:
        if extension == "parquet":
            for index, part in enumerate(parts):
                folders.copy_file(part, f"{draft}/part-{index:06}.parquet")
        elif extension == "wmt21":
            pair = "-".join(
                getattr(corpus, n) or details.get(n, "xx") for n in ("source_lang", "target_lang")
            )
            size = details.get("model_bytes", 0), details.get("model_parameters", 0)
            wmt_writer.write_submission(map(_read, parts), draft, pair, *size)
        else:
            _write_xliff(parts, corpus, lambda found: child(draft, unpacked_name(found.name)), runner)


def _extension(location: str) -> str:
    extension = split_extension(location)[1].lower()
    is_packed = location.rpartition(".")[2] in CODECS
    if extension not in _LINE_FORMATS and (
        is_packed or extension not in ("parquet", "xlsx", "wmt21", *_XLIFF)
    ):
        raise QeError(
            f"{location}: the name shows no output format. End it in .parquet, .jsonl, .csv, .tsv, .xlsx, "
            ".xlf, .tags, .gap_tags, .source_tags, .hter or .wmt21"
        )
    return extension


def _is_folder(extension: str, inputs: Sequence[Input]) -> bool:
    return extension in ("parquet", "wmt21") or (extension in _XLIFF and len(inputs) > 1)


def _real(location: str) -> str:
    return os.path.realpath(storage.locate(location)[1]) if storage.is_local(location) else location


def _read(part: str) -> pa.Table:
    return visible(storage.read_parquet(part))


def _write_file(parts: Sequence[str], location: str, extension: str, corpus: Corpus, runner: Runner) -> None:
    if extension in _XLIFF:
        _write_xliff(parts, corpus, lambda _: location, LocalRunner())
    elif extension in ("jsonl", "ndjson"):
        _write_lines(parts, location, lambda table, _: jsonl.encode(table), runner)
    elif extension in wmt_writer.LINE_FILES:
        _write_lines(parts, location, lambda table, _: wmt_writer.encode_lines(table, extension), runner)
    else:
        predicted = any(map(is_predicted, map(_read, parts)))
        if extension == "xlsx":
            tables = (spreadsheet_writer.flatten(_read(part), predicted) for part in parts)
            spreadsheet_writer.write_workbook(tables, location)
            return

        def encode(table: pa.Table, is_first: bool) -> bytes:
            flat = spreadsheet_writer.flatten(table, predicted)
            return spreadsheet_writer.encode_text(flat, "," if extension == "csv" else "\t", is_first)

        _write_lines(parts, location, encode, runner)


def _write_lines(
    parts: Sequence[str], location: str, encode: Callable[[pa.Table, bool], bytes], runner: Runner
) -> None:
    codec, first = CODECS.get(location.rpartition(".")[2]), parts[0]

    def write_fragment(part: str) -> str:
        # Packed streams can be joined end to end, so tasks do the packing too.
        fragment = f"{part}.lines"
        with storage.create(fragment) as stream, pa.output_stream(stream, compression=codec) as packed:
            packed.write(encode(_read(part), part == first))
        return fragment

    fragments = runner.map(write_fragment, parts, "Writing")
    with storage.create(location) as stream:
        for fragment in fragments:
            stream.write(storage.read_bytes(fragment))
            storage.remove(fragment)


def _write_xliff(parts: Sequence[str], corpus: Corpus, name: Callable[[Input], str], runner: Runner) -> None:
    """A task for each chunk writes the files that start in it."""
    sizes: Counter[str] = Counter()
    starts: dict[str, tuple[int, int]] = {}
    for chunk in corpus.chunks:
        row = 0
        for span in chunk.spans:
            starts.setdefault(span.block.input.location, (chunk.index, row))
            sizes[span.block.input.location] += span.rows
            row += span.rows
    tasks: dict[int, list[tuple[str, str, int, int]]] = {}
    for found in corpus.inputs:
        index, row = starts.get(found.location, (0, 0))
        tasks.setdefault(index, []).append((found.location, name(found), row, sizes[found.location]))

    def marked_rows(index: int) -> Iterator[tuple[str, str | None, list[Mark]]]:
        for table in map(_read, parts[index:]):
            ids, texts = table["id"].to_pylist(), table["mt"].to_pylist()
            yield from zip(ids, texts, bad_marks(table, "words", "gaps"), strict=True)

    def write(task: tuple[int, list[tuple[str, str, int, int]]]) -> None:
        from qe_spark.formats.xliff_writer import mark_up

        index, files = task
        rows = islice(marked_rows(index), next((row for _, _, row, size in files if size), 0), None)
        for origin, destination, _, size in files:
            storage.write_bytes(destination, mark_up(origin, list(islice(rows, size))))

    runner.map(write, list(tasks.items()), "Writing")
