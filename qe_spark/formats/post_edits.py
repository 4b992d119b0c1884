"""Training triples from two copies of a job: one with the raw MT, and one after post-editing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.errors import InputError
from qe_spark.formats.columns import check_texts, put
from qe_spark.formats.inputs import find_inputs, split_extension
from qe_spark.formats.options import Input
from qe_spark.progress import note

# Where ids repeat within a file, these tell its parts apart.
_PARTS = ("file", "sheet", "document")


def pair_files(before: Sequence[Input], location: str) -> list[Input]:
    """Give each file its post-edited copy: the one at the same path below `location`."""
    after = find_inputs(location)
    if len(before) == len(after) == 1:
        return [replace(before[0], after=after[0])]
    paired = []
    by_name = {found.name: found for found in after}
    by_stem = {split_extension(found.name)[0]: found for found in after}
    stems = Counter(split_extension(found.name)[0] for found in after)
    for found in before:
        stem = split_extension(found.name)[0]
        partner = by_name.get(found.name) or (by_stem[stem] if stems[stem] == 1 else None)
        if not partner:
            raise InputError(f"{found.location}: there is no post-edited {found.name} in {location}")
        paired.append(replace(found, after=partner))
    if unused := sorted(by_name.keys() - {found.after.name for found in paired if found.after}):
        note(f"Post-edited files with no file before them, not read: {len(unused)}, such as {unused[0]}")
    return paired


def join(before: Iterable[pa.Table], after: Iterable[pa.Table], found: Input) -> Iterable[pa.Table]:
    """Add `post_edit` by id. A segment whose source differs was split, merged or changed, and gets none."""
    assert found.after
    tables = [check_texts(table.replace_schema_metadata(None)) for table in before]
    rows, edited = _rows(tables, found.location), _rows(map(check_texts, after), found.after.location)
    for row in edited:
        if row["_status"]:
            raise InputError(f"{found.after.location}:{row['_line']}: {row['_status']}")
    is_unique = all(len({row["id"] for row in side}) == len(side) for side in (rows, edited))
    parts = [] if is_unique else [name for name in _PARTS if all(name in s[0] for s in (rows, edited) if s)]
    by_key = _index(edited, parts, found.after.location)
    partners = [by_key.get(key, {}) for key in _index(rows, parts, found.location)]
    partners = [new if _words(new) == _words(old) else {} for old, new in zip(rows, partners, strict=True)]
    done = 0
    for table in tables:
        mine, done = partners[done : done + len(table)], done + len(table)
        table = put(
            table, "post_edit", pa.array([row.get("post_edit", row.get("mt")) for row in mine], pa.string())
        )
        if "locked" in table.column_names and table["locked"].type == pa.bool_():
            locked = pa.array([row.get("locked") is True for row in mine], pa.bool_())
            from_memory = pa.array([row.get("origin") == "tm" for row in mine], pa.bool_())
            table = put(table, "locked", pc.or_(table["locked"], locked))
            table = put(table, "state", pa.array([row.get("state") for row in mine], pa.string()))
            if "origin" in table.column_names:
                table = put(table, "origin", pc.if_else(from_memory, "tm", table["origin"]))
        yield table


def _rows(tables: Iterable[pa.Table], location: str) -> list[dict]:
    rows = [row for table in tables for row in table.to_pylist()]
    for row in rows:
        if row.get("id") in (None, ""):
            raise InputError(f"{location}:{row['_line']}: no id, which --post-edits needs to join the files")
        row["id"] = str(row["id"]).strip('"')
    return rows


def _index(rows: list[dict], parts: list[str], location: str) -> dict[tuple, dict]:
    index: dict[tuple, dict] = {}
    for row in rows:
        first = index.setdefault((row["id"], *map(row.get, parts)), row)
        if first is not row:
            raise InputError(
                f"{location}:{row['_line']}: the id {row['id']!r} is also on line {first['_line']}, "
                "so its post-edit is ambiguous"
            )
    return index


def _words(row: dict) -> list[str]:
    return (row.get("source") or "").split()
