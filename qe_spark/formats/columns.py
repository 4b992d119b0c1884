"""From whatever columns a file has to the ones that every command expects."""

import json
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import InputError
from qe_spark.formats.json_text import JSON, dump, is_text
from qe_spark.formats.languages import LANGUAGE_TAG
from qe_spark.formats.lines import NOT_UTF8
from qe_spark.formats.options import ReadOptions
from qe_spark.text.languages import base_language, normal_tag

HIDDEN = ("_status", "_file", "_line")
TEXT_COLUMNS = ("source", "mt", "post_edit")
MARK_COLUMNS = ("words", "gaps", "source_words")

# Headers without case, spaces or punctuation. A name of an earlier group wins over one of a later group.
_SYNONYMS = {
    "id": ("id", "segmentid segid"),
    "source": ("source", "src sourcetext srctext sourcesegment sourcesentence", "original originaltext"),
    "mt": (
        "mt",
        "machinetranslation mtoutput mttext rawmt hypothesis hyp",
        "target tgt trg targettext targetsegment targetsentence translation translatedtext",
    ),
    "post_edit": (
        "postedit",
        "pe postedits postedited postediting posteditedtext posteditedtranslation posteditedmt mtpe",
    ),
}
ROLES = tuple(_SYNONYMS)


def shield_hidden(table: pa.Table) -> pa.Table:
    """Rename a user's columns that have the names of our hidden ones."""
    return table.rename_columns([f"input_{name}" if name in HIDDEN else name for name in table.column_names])


def visible(table: pa.Table) -> pa.Table:
    return table.drop_columns([name for name in HIDDEN if name in table.column_names])


def header_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_roles(names: Sequence[str], options: ReadOptions, where: str) -> dict[str, str]:
    """Which of a file's columns is the id, source, MT and post-edit. A role with no column is left out."""
    found: dict[str, str] = {}
    for role in sorted(ROLES, key=lambda role: role not in options.columns):
        wanted = options.columns.get(role)
        free = [name for name in names if name not in found.values() and name not in HIDDEN]
        groups = [[header_key(wanted)]] if wanted else [group.split() for group in _SYNONYMS[role]]
        language = {"source": options.source_lang, "mt": options.target_lang}.get(role)
        choices = [[name for name in free if name == (wanted or role)]]
        # Mongo's `_id` is a column of the user's, not our id.
        choices += [[n for n in free if header_key(n) in group and n[:1] != "_"] for group in groups]
        if language and not wanted:
            tags = [name for name in free if LANGUAGE_TAG.fullmatch(name.strip())]
            choices.append([name for name in tags if normal_tag(name) == normal_tag(language)])
            choices.append([name for name in tags if base_language(name) == base_language(language)])
        matches = next(filter(None, choices), [])
        if len(matches) > 1:
            raise InputError(
                f"{where}: {' and '.join(map(repr, matches))} could each be the {role} column. "
                f"Rename one, or choose with --column {role}=NAME"
            )
        if matches:
            found[role] = matches[0]
    return found


def missing_column(role: str, names: Sequence[str], options: ReadOptions, where: str) -> InputError:
    present = ", ".join(repr(name[:40]) for name in names[:20] if name not in HIDDEN) or "none"
    wanted = options.columns.get(role, role)
    return InputError(f"{where}: no column {wanted!r} (found: {present}). Name it with --column {role}=NAME")


def name_columns(table: pa.Table, options: ReadOptions, where: str) -> pa.Table:
    """Give the columns that have a role our names. One that is in the way becomes `input_NAME`."""
    names = table.column_names
    roles = {name: role for role, name in find_roles(names, options, where).items()}
    renamed: list[str] = []
    for name in names:
        new = roles.get(name, name)
        while name not in roles and (new in ROLES or new in renamed or (new != name and new in names)):
            new = f"input_{new}"
        renamed.append(new)
    return table.rename_columns(renamed)


def put(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Replace a column, or add it."""
    index = table.schema.get_field_index(name)
    return table.append_column(name, values) if index < 0 else table.set_column(index, name, values)


def flag(table: pa.Table, bad: pa.Array | pa.ChunkedArray, reason: str) -> pa.Table:
    """Give a status to the bad rows that have none yet."""
    if not pc.any(bad).as_py():
        return table
    return put(table, "_status", pc.coalesce(table["_status"], pc.if_else(bad, reason, None)))


def check_texts(table: pa.Table, names: Sequence[str] = TEXT_COLUMNS) -> pa.Table:
    """Make the text columns plain strings, and flag the rows where they held anything else."""
    if "_status" not in table.column_names:
        table = table.append_column("_status", pa.nulls(len(table), pa.string()))
    for name in names:
        if name in table.column_names:
            texts, statuses = _texts(table[name].combine_chunks(), name)
            table = put(table, name, texts)
            if statuses is not None:
                table = put(table, "_status", pc.coalesce(table["_status"], pa.array(statuses, pa.string())))
    return table


def _texts(values: pa.Array, name: str) -> tuple[pa.Array, list[str | None] | None]:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if is_text(values.type) or values.type in (pa.binary(), pa.large_binary(), pa.null()):
        encoded = values.cast(pa.binary())
        try:
            return encoded.cast(pa.string()), None
        except pa.ArrowInvalid:
            pairs = [_decode(value) for value in encoded.to_pylist()]
    else:
        texts = values.storage if values.type == JSON else dump(values)
        pairs = [_from_json(text or "null", name) for text in texts.to_pylist()]
    return pa.array([text for text, _ in pairs], pa.string()), [status for _, status in pairs]


def _decode(value: bytes | None) -> tuple[str | None, str | None]:
    if value is None:
        return None, None
    text = value.decode(errors="replace")
    return text, None if text.encode() == value else NOT_UTF8


def _from_json(text: str, name: str) -> tuple[str | None, str | None]:
    value = json.loads(text)
    if value is None:
        return None, None
    if isinstance(value, str):
        return _decode(value.encode(errors="surrogatepass"))
    return text, f"{name} is not text"
