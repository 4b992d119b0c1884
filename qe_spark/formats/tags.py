"""Given tags and HTER, however they are spelled, as booleans (true is BAD) and floats."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.columns import MARK_COLUMNS, flag, put
from qe_spark.formats.json_text import JSON, is_list

TAG_COLUMNS = ("word_tags", "gap_tags", "source_tags")
TAGS = pa.list_(pa.bool_())
_IS_BAD = {"OK": False, "GOOD": False, "0": False, "FALSE": False, "BAD": True, "1": True, "TRUE": True}


def parse_tags(value: Any) -> list[bool]:
    """`OK BAD` or a list of tags. Anything else raises ValueError."""
    try:
        if isinstance(value, str):
            return [_IS_BAD[tag] for tag in value.upper().split()]
        return [_IS_BAD[str(tag).upper()] for tag in value]
    except (KeyError, TypeError) as error:
        raise ValueError(f"a tag is OK or BAD, not {str(error)[:40]}") from None


def parse_hter(value: Any) -> float:
    """Some publishers leave HTER uncapped, so it is capped here."""
    hter = float(value.replace(",", ".") if isinstance(value, str) else value)
    if not 0 <= hter <= 100:
        raise ValueError(f"{value} is no HTER")
    return min(hter, 1.0)


def has_marks(table: pa.Table | pa.Schema, name: str = "words") -> bool:
    """Whether this is one of the columns that `score` and `label` write."""
    schema = table if isinstance(table, pa.Schema) else table.schema
    if name not in schema.names or not is_list(kind := schema.field(name).type):
        return False
    return pa.types.is_struct(kind.value_type) and {"bad", "p_bad"} <= {f.name for f in kind.value_type}


def marks_field(marks: pa.ChunkedArray, name: str) -> pa.ListArray:
    """One field of each mark, as a list for each row."""
    lists = marks.combine_chunks()
    offsets = pa.array(lists.offsets.to_numpy(), pa.int32())
    return pa.ListArray.from_arrays(offsets, pc.struct_field(lists.values, name), mask=lists.is_null())


def given_tags(table: pa.Table) -> pa.Table:
    """Type the tag columns and HTER, and flag the rows where they make no sense."""
    if has_marks(table):
        table = _from_output(table)
    for name, kind, parse in [
        *((n, TAGS, parse_tags) for n in TAG_COLUMNS),
        ("hter", pa.float64(), parse_hter),
    ]:
        if name not in table.column_names:
            continue
        column = table[name]
        if column.type == TAGS == kind and not pc.list_flatten(column).null_count:
            continue
        values, bad = [], []
        for value in column.to_pylist():
            value = json.loads(value) if column.type == JSON and value else value
            try:
                values.append(None if value in (None, "") else parse(value))
                bad.append(False)
            except (ValueError, TypeError):
                values.append(None)
                bad.append(True)
        reason = "hter is not a number from 0 to 1" if name == "hter" else f"{name} is not all OK and BAD"
        table = flag(put(table, name, pa.array(values, kind)), pa.array(bad, pa.bool_()), reason)
    return table


def _from_output(table: pa.Table) -> pa.Table:
    """The marks of `label` are true tags. Those of `score`, and its HTER, are a model's guesses."""
    levels = {
        tags: marks for tags, marks in zip(TAG_COLUMNS, MARK_COLUMNS, strict=True) if has_marks(table, marks)
    }
    chances = [
        pc.list_flatten(marks_field(table[marks], "p_bad")).cast(pa.float64()) for marks in levels.values()
    ]
    if any(pc.any(pc.not_equal(chance, pc.floor(chance))).as_py() for chance in chances):
        names = {"hter": "predicted_hter", "input_hter": "hter"}
        return table.rename_columns([names.get(name, name) for name in table.column_names])
    for tags, marks in levels.items():
        table = put(table, tags, marks_field(table[marks], "bad"))
    return table.drop_columns([n for n in (*MARK_COLUMNS, "status") if n in table.column_names])
