"""Any input as one corpus: parsed by the runner's tasks, checked, and cut into chunks."""

import hashlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import pyarrow as pa

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.chunks import Chunk, Span, common_schema, cut_chunks, group_spans
from qe_spark.formats.columns import HIDDEN, missing_column
from qe_spark.formats.inputs import find_inputs, input_size, is_compressed
from qe_spark.formats.languages import LANGUAGE_TAG
from qe_spark.formats.marks import has_marks
from qe_spark.formats.options import TABULAR, TRANSLATORS_FORMATS, Input, Piece, Purpose, ReadOptions
from qe_spark.formats.post_edits import pair_files
from qe_spark.formats.purposes import NO_POST_EDIT
from qe_spark.formats.staging import Parsed, Parser
from qe_spark.runner import Runner
from qe_spark.text.languages import base_language

__all__ = ["HIDDEN", "Chunk", "Corpus", "ReadOptions", "input_size", "open_corpus"]

PIECE_BYTES = 32 << 20


@dataclass(frozen=True)
class Corpus:
    location: str
    schema: pa.Schema
    tokenized: bool
    rows: int
    source_lang: str | None
    target_lang: str | None
    digest: str
    # Reason -> rows, for those that no chunk holds and for those that have it as their `_status`.
    left_out: dict[str, int]
    problems: dict[str, int]
    chunks: list[Chunk]
    inputs: list[Input]
    options: ReadOptions

    def in_chunks_of(self, rows: int) -> "Corpus":
        """The same rows, with no chunk larger than this."""
        return replace(self, chunks=cut_chunks(self.chunks, rows))

    def read(self) -> pa.Table:
        """All rows at once, for an input that is known to be small."""
        return pa.concat_tables(chunk.read() for chunk in self.chunks)


def open_corpus(
    location: str, runner: Runner, work: str, options: ReadOptions, purpose: Purpose = "score"
) -> Corpus:
    """Parse the input into `work`, which every task can reach. There is always at least one chunk."""
    inputs = find_inputs(location)
    if options.post_edits:
        inputs = pair_files(inputs, options.post_edits)
    pieces = [piece for found in inputs for piece in _pieces(found)]
    parser = Parser(options, purpose, f"{storage.absolute(work)}/input-{uuid.uuid4().hex[:8]}")
    tasks = list(_tasks(pieces, runner.slots))
    results = list(chain.from_iterable(runner.map(parser, tasks, "Reading")))

    spans = []
    for found, group in groupby(zip(pieces, results, strict=True), key=lambda pair: pair[0].input):
        spans += _check_input(found, [parsed for _, parsed in group], options, purpose)
    rows = sum(span.rows for span in spans)
    left_out = dict(sum((parsed.left_out for parsed in results), Counter()))
    if not rows and purpose in ("train", "parallel"):
        raise InputError(f"{location}: {_why_empty(left_out)}")

    schema, added = _schema(results, inputs)
    chunks, first_row = [], 0
    for index, members in enumerate(list(group_spans(spans, runner.slots)) or [()]):
        chunks.append(Chunk(index, first_row, sum(s.rows for s in members), schema, members, parser, added))
        first_row += chunks[-1].rows
    tokenized = _tokenized(pieces, results, location) if options.tokenized is None else options.tokenized
    # The same bytes read in another way are other data.
    settings = replace(
        options, tokenized=tokenized, post_edits=None, columns=dict(sorted(options.columns.items()))
    )
    digest = hashlib.sha256(b"".join(parsed.digest for parsed in results) + repr(settings).encode())
    return Corpus(
        location=location,
        schema=schema,
        tokenized=tokenized,
        rows=rows,
        source_lang=options.source_lang or _language(pieces, results, "source_lang", location),
        target_lang=options.target_lang or _language(pieces, results, "target_lang", location),
        digest=digest.hexdigest()[:32],
        left_out=left_out,
        problems=dict(sum((parsed.problems for parsed in results), Counter())),
        chunks=chunks,
        inputs=inputs,
        options=options,
    )


def read_scored(location: str, runner: Runner, work: str) -> Corpus:
    """The Parquet or JSON Lines output of `score` or `label`, with all its columns."""
    corpus = open_corpus(location, runner, work, ReadOptions(), "score")
    is_scored = {"status", "words", "hter"} <= set(corpus.schema.names)
    if corpus.rows and not (is_scored and (has_marks(corpus.schema) or corpus.inputs[0].format == "jsonl")):
        raise InputError(f"{location}: this is not the .parquet or .jsonl output of `qe-spark score`")
    return corpus


def _pieces(found: Input) -> list[Piece]:
    if found.format not in ("jsonl", "parquet") or is_compressed(found.location) or found.after:
        return [Piece(found)]
    starts = list(range(0, found.size, PIECE_BYTES)) or [0]
    return [Piece(found, start, end) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _tasks(pieces: Sequence[Piece], slots: int) -> Iterator[list[Piece]]:
    """A task for each large piece, while small files share one."""
    sizes = [(piece.end or piece.input.size) - piece.start for piece in pieces]
    budget = min(PIECE_BYTES, sum(sizes) / (2 * slots))
    task: list[Piece] = []
    total = 0
    for piece, size in zip(pieces, sizes, strict=True):
        task.append(piece)
        total += size
        if total >= budget:
            yield task
            task, total = [], 0
    if task:
        yield task


def _check_input(
    found: Input, results: Sequence[Parsed], options: ReadOptions, purpose: Purpose
) -> list[Span]:
    """Stop at a missing column or, where the purpose demands it, at a bad row."""
    given = list(dict.fromkeys(name for parsed in results for name in parsed.given))
    has_columns = bool(set(given) - set(HIDDEN))
    if has_columns:
        needed = ["source", *(options.columns if found.format in TABULAR else ())]
        needed += [] if purpose == "parallel" and "post_edit" in given else ["mt"]
        is_labelled = {"word_tags", "raw_mt", "words", "locked"} & set(given)
        needed += ["post_edit"] if purpose == "train" and not is_labelled else []
        for role in needed:
            if role not in given and found.format in TABULAR:
                raise missing_column(role, given, options, f"{found.location}:1")
            if role not in given and found.format == "wmt":
                suffixes = ".pe or .tags" if role == "post_edit" else ".mt"
                raise InputError(f"{found.location}: there is no {suffixes} file with this prefix")
    spans, lines = [], 0
    for parsed in results:
        if parsed.first_problem:
            line, reason = parsed.first_problem
            raise InputError(f"{found.location}:{lines + line}: {reason}")
        spans += [Span(block, 0, block.rows, lines) for block in parsed.blocks]
        lines += parsed.line_feeds
    if spans and not has_columns:
        raise InputError(f"{found.location}:1: no line of this file is a JSON object with a source and an mt")
    return spans


def _why_empty(left_out: dict[str, int]) -> str:
    counts = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
    advice = ". Training needs the raw MT too: give the job before post-editing, and --post-edits"
    return f"no usable segments{f' ({counts})' if counts else ''}{advice if NO_POST_EDIT in left_out else ''}"


def _schema(results: Sequence[Parsed], inputs: Sequence[Input]) -> tuple[pa.Schema, frozenset[str]]:
    types: dict[str, list[pa.DataType]] = defaultdict(list, source=[pa.string()], mt=[pa.string()])
    for parsed in results:
        for name, kinds in parsed.types.items():
            types[name] += [kind for kind in kinds if kind not in types[name]]
    added = {} if "id" in types else {"id": pa.int64()}
    formats = {found.format for found in inputs}
    # The parts of a Parquet folder are one table, and their names say nothing.
    if formats.intersection(TRANSLATORS_FORMATS) or (len(inputs) > 1 and formats != {"parquet"}):
        added["file"] = pa.string()
    for name, kind in added.items():
        types[name].append(kind)
    return common_schema(types, set().union(*(parsed.huge for parsed in results))), frozenset(added)


def _tokenized(pieces: Sequence[Piece], results: Sequence[Parsed], location: str) -> bool:
    answers = set()
    for piece, parsed in zip(pieces, results, strict=True):
        if parsed.blocks or piece.input.format == "wmt":
            said = {value == "true" for value in parsed.facts["tokenized"]}
            answers |= said or {piece.input.format == "wmt"}
    if len(answers) > 1:
        raise InputError(f"{location}: some segments are tokenised and some are not. Read them separately")
    return answers == {True}


def _language(pieces: Sequence[Piece], results: Sequence[Parsed], column: str, location: str) -> str | None:
    tags = {tag for parsed in results for tag in parsed.facts[column] if LANGUAGE_TAG.fullmatch(tag)}
    languages = sorted(set(map(base_language, tags)))
    if len(languages) > 1 and all(piece.input.format in TRANSLATORS_FORMATS for piece in pieces):
        raise InputError(
            f"{location}: choose one of {', '.join(languages)} with --{column.replace('_', '-')}"
        )
    return languages[0] if len(languages) == 1 else None
