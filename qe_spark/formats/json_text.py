"""Arrow columns as JSON text, built by Arrow's kernels. Also the type of a column that mixes JSON types."""

import base64
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Holds each value as its JSON text, so that it is written out again just as it came.
JSON = pa.json_()
# Beyond this, a float no longer holds every integer.
EXACT_INTEGERS = 2**53
_ESCAPES = {"\\": "\\\\", '"': '\\"'}
# The last three are legal in JSON, but some readers take them for line ends.
_CONTROLS = {chr(code): json.dumps(chr(code))[1:-1] for code in (*range(32), 0x85, 0x2028, 0x2029)}


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def dump_value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    # A lone surrogate has no UTF-8 form, so it stays an escape.
    return text.encode(errors="backslashreplace").decode()


def json_column(values: pa.Array) -> pa.Array:
    """The same values in the mixed type."""
    return pa.ExtensionArray.from_storage(JSON, pc.if_else(values.is_valid(), dump(values), None))


def dump(values: pa.Array) -> pa.StringArray:
    """The JSON text of each value."""
    kind = values.type
    if kind == JSON:
        texts = values.storage
    elif pa.types.is_dictionary(kind):
        texts = dump(values.dictionary_decode())
    elif is_text(kind):
        texts = _quote(values.cast(pa.string()))
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        texts = values.cast(pa.string())
    elif pa.types.is_floating(kind):
        texts = _numbers(values)
    elif is_list(kind):
        lists = values.cast(pa.list_(kind.value_field))
        offsets = pc.subtract(lists.offsets, lists.offsets[0])
        items = dump(lists.values.slice(lists.offsets[0].as_py(), offsets[-1].as_py()))
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets, items, mask=lists.is_null()), ",")
        texts = pc.binary_join_element_wise("[", joined, "]", "")
    elif pa.types.is_struct(kind) and kind.num_fields:
        texts = _objects(values)
    else:
        python = values.to_pylist(maps_as_pydicts="lossy")
        texts = pa.array(map(dump_value, python), pa.string())
    return texts.fill_null("null")


def _plain(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _quote(texts: pa.StringArray) -> pa.StringArray:
    has_controls = pc.any(pc.match_substring_regex(texts, r"[\x00-\x1f\x{85}\x{2028}\x{2029}]")).as_py()
    for character, escape in (_ESCAPES | _CONTROLS if has_controls else _ESCAPES).items():
        texts = pc.replace_substring(texts, character, escape)
    return pc.binary_join_element_wise('"', texts, '"', "")


def _numbers(values: pa.Array) -> pa.StringArray:
    """JSON has no NaN. A whole number keeps its point, so that it is read back as a float."""
    values = values.cast(pa.float32()) if values.type == pa.float16() else values
    texts = pc.if_else(pc.is_finite(values), values.cast(pa.string()), None)
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
    return pc.binary_join_element_wise(texts, pc.if_else(whole, ".0", ""), "")


def _objects(values: pa.StructArray) -> pa.StringArray:
    parts: list[Any] = []
    for field, column in zip(values.type, values.flatten(), strict=True):
        parts += [f"{',' if parts else '{'}{dump_value(field.name)}:", dump(column)]
    texts = pc.binary_join_element_wise(*parts, "}", "")
    return pc.if_else(values.is_valid(), texts, None) if values.null_count else texts
