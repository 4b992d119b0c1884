"""The `words`, `gaps` and `source_words` columns of `score` and `label`, as the writers need them."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.formats.columns import MARK_COLUMNS
from qe_spark.formats.json_text import is_list


class Mark(NamedTuple):
    """A bad word or, where it has no length, a gap that lacks words."""

    start: int
    end: int
    p_bad: float


def has_marks(schema: pa.Schema, name: str = "words") -> bool:
    if name not in schema.names or not is_list(kind := schema.field(name).type):
        return False
    return pa.types.is_struct(kind.value_type) and {"bad", "p_bad"} <= {f.name for f in kind.value_type}


def mark_field(table: pa.Table, column: str, name: str) -> pa.ListArray:
    """One field of each mark, as a list for each row."""
    lists = table[column].combine_chunks()
    offsets = pa.array(lists.offsets.to_numpy(), pa.int32())
    return pa.ListArray.from_arrays(offsets, pc.struct_field(lists.values, name), mask=lists.is_null())


def is_predicted(table: pa.Table) -> bool:
    """Whether the marks are a model's guesses. `label` is always certain."""
    columns = [name for name in MARK_COLUMNS if has_marks(table.schema, name)]
    chances = (mark_field(table, name, "p_bad").flatten().cast(pa.float64()) for name in columns)
    return any(pc.any(pc.not_equal(chance, pc.floor(chance))).as_py() for chance in chances)


def bad_marks(table: pa.Table, *columns: str) -> list[list[Mark]]:
    """For each row, what these columns mark as bad, in the order of the text."""
    rows: list[list[Mark]] = [[] for _ in range(len(table))]
    for column in columns:
        if not has_marks(table.schema, column):
            continue
        lists = table[column].combine_chunks()
        is_bad = pc.struct_field(lists.flatten(), "bad")
        bad, owners = lists.flatten().filter(is_bad), pc.list_parent_indices(lists).filter(is_bad)
        bounds = ("offset", "offset") if column == "gaps" else ("start", "end")
        fields = (pc.struct_field(bad, name).to_pylist() for name in (*bounds, "p_bad"))
        for row, start, end, p_bad in zip(owners.to_pylist(), *fields, strict=True):
            rows[row].append(Mark(start, end, 1.0 if p_bad is None else p_bad))
    return [sorted(marks) for marks in rows]
