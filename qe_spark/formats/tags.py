"""Given tags and HTER, however they are spelled, as booleans (true is BAD) and floats."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.columns import MARK_COLUMNS, flag, put
from qe_spark.formats.json_text import JSON
from qe_spark.formats.marks import has_marks, is_predicted, mark_field

TAG_COLUMNS = ("word_tags", "gap_tags", "source_tags")
TAGS = pa.list_(pa.bool_())
# The column in which a spreadsheet from `score` has each word's probability.
PROBABILITIES = "word_p_bad"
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


def tag_lines(tags: pa.ListArray) -> pa.StringArray:
    """`OK BAD OK` for each row."""
    words = pc.if_else(tags.values, "BAD", "OK")
    offsets = pa.array(tags.offsets.to_numpy())
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words, mask=tags.is_null()), " ")


def given_tags(table: pa.Table) -> pa.Table:
    """Type the tag columns and HTER, and flag the rows where they make no sense."""
    if PROBABILITIES in table.column_names or is_predicted(table):
        # The HTER of `score` is a model's guess.
        names = {"hter": "predicted_hter", "input_hter": "hter"}
        table = table.rename_columns([names.get(name, name) for name in table.column_names])
    elif has_marks(table.schema):
        table = _from_labels(table)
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


def _from_labels(table: pa.Table) -> pa.Table:
    for tags, marks in zip(TAG_COLUMNS, MARK_COLUMNS, strict=True):
        if has_marks(table.schema, marks):
            table = put(table, tags, mark_field(table, marks, "bad"))
    return table.drop_columns([name for name in (*MARK_COLUMNS, "status") if name in table.column_names])
