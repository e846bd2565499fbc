"""Converts values between Arrow columns, text and JSON. A value's result never depends on the
other values in its batch, and no conversion rounds a number."""

import functools
import json
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_EXACT_FLOAT_INTEGER = 2**53
"""A float64 holds every integer up to this magnitude."""
# Arrow prints floats from this magnitude up with an exponent.
MIN_EXPONENT_NOTATION = 1e10
SCORE_DECIMAL_COUNT = 4
SCORE_STEP_COUNT = 10**SCORE_DECIMAL_COUNT
MIN_LOOKUP_ROWS = 1_000
DURATION_UNIT_EXPONENTS = {"s": 0, "ms": -3, "us": -6, "ns": -9}
JSON_ESCAPED_CHARACTER = r'[\x00-\x1f"\\]'

type Column = pa.Array | pa.ChunkedArray

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_string_array(values: Sequence[str | None]) -> pa.Array:
    """Return `values` as an Arrow string array. A lone surrogate becomes its `\\u` escape."""
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        # A truncated post in JSON can end in half a surrogate pair, which UTF-8 cannot encode.
        escaped = [value and value.encode(errors="backslashreplace") for value in values]
        return pa.array(escaped, pa.string())


def to_typed_array(values: Sequence[Any]) -> pa.Array:
    """Return parsed JSON `values` as booleans or numbers if that is exact, and else as strings."""
    value_types = set(map(type, values)) - {type(None)}
    if value_types in (set(), {bool}, {float}):
        return pa.array(values)
    if value_types <= {int, float}:
        max_magnitude = max(abs(value) for value in values if type(value) is int)
        if max_magnitude <= (MAX_EXACT_FLOAT_INTEGER if float in value_types else 2**63 - 1):
            return pa.array(values)
    return to_string_array([v if v is None or type(v) is str else to_json(v) for v in values])


def cast_to_text(column: Column) -> pa.Array:
    """Return any column as strings.

    Nested values become JSON, durations ISO 8601, and bytes UTF-8 or, if invalid, hexadecimal.
    """
    array = _to_plain_array(column)
    data_type = array.type
    if data_type == pa.string():
        return array
    if pa.types.is_nested(data_type):
        return encode_json_values(array)
    if pa.types.is_floating(data_type):
        return _format_floats(array)
    if pa.types.is_decimal(data_type):
        return _format_each(array, "{:f}".format)
    if pa.types.is_duration(data_type):
        exponent = DURATION_UNIT_EXPONENTS[data_type.unit]
        return _format_each(
            array.cast(pa.int64()), lambda n: f"PT{Decimal(n).scaleb(exponent).normalize():f}S"
        )
    if data_type == pa.uuid():
        return _format_each(array, str)
    try:
        return array.cast(pa.string())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        return _format_each(array, _format_value)


def encode_json_objects(table: pa.Table) -> pa.Array:
    """Return each row of `table`, whose column names are distinct, as a one-line JSON object.

    NaN and infinity, which JSON lacks, become null at any depth.
    """
    return _join_objects(table.column_names, table.columns, len(table))


def concatenate_strings(*parts: Column | str) -> pa.Array:
    """Concatenate string columns and constants row by row. A null in any column gives null."""
    return pc.binary_join_element_wise(*parts, "")


def join_rows(strings: pa.Array, separator: str) -> pa.Buffer:
    """Return the UTF-8 bytes of all `strings`, none of them null, with `separator` between them."""
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(strings)], strings), separator)
    return joined[0].as_buffer()


def _to_plain_array(column: Column) -> pa.Array:
    """Return one array without dictionary encoding or an extension type other than UUID."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return _to_plain_array(column.dictionary_decode())
    if isinstance(column, pa.ExtensionArray) and column.type != pa.uuid():
        return _to_plain_array(column.storage)
    return column


def _format_each(array: pa.Array, format_value: Callable[[Any], str]) -> pa.Array:
    return to_string_array([v if v is None else format_value(v) for v in array.to_pylist()])


def _format_value(value: object) -> str:
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()


def _cast_floats(array: pa.Array) -> pa.Array:
    """Equal to a cast to string. Rounded scores are looked up, which is several times faster."""
    if array.type == pa.float64() and len(array) >= MIN_LOOKUP_ROWS:
        numbers = array.fill_null(0).to_numpy()
        if numbers.max() <= 1 and not np.signbit(numbers).any():
            steps = np.rint(numbers * SCORE_STEP_COUNT)
            if np.array_equal(steps / SCORE_STEP_COUNT, numbers):
                indices = pc.if_else(array.is_valid(), steps.astype(np.int16), None)
                return _get_score_texts().take(indices)
    return array.cast(pa.string())


@functools.cache
def _get_score_texts() -> pa.Array:
    return pa.array(np.arange(SCORE_STEP_COUNT + 1) / SCORE_STEP_COUNT).cast(pa.string())


def _format_floats(array: pa.Array) -> pa.Array:
    """Format whole numbers without an exponent: pandas stores an id column with nulls as floats."""
    texts = _cast_floats(array)
    numbers = array.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    magnitudes = np.abs(numbers)
    is_large = (magnitudes >= MIN_EXPONENT_NOTATION) & (magnitudes <= MAX_EXACT_FLOAT_INTEGER)
    if not is_large.any():
        return texts
    is_large_integer = is_large & (numbers == np.trunc(numbers))
    integers = pa.array(numbers[is_large_integer].astype(np.int64)).cast(pa.string())
    return pc.replace_with_mask(texts, pa.array(is_large_integer), integers)


def encode_json_values(column: Column) -> pa.Array:
    """Return each value as JSON text, or null where the JSON value is null."""
    array = _to_plain_array(column)
    data_type = array.type
    if pa.types.is_struct(data_type):
        objects = _join_objects([field.name for field in data_type], array.flatten(), len(array))
        return pc.if_else(array.is_valid(), objects, None)
    if pa.types.is_map(data_type):
        # Arrow has no kernel that flattens a map.
        entry_type = pa.struct([data_type.key_field, data_type.item_field])
        maps = array.cast(pa.list_(entry_type))
        keys, values = maps.flatten().flatten()
        entries = concatenate_strings(_quote(cast_to_text(keys)), ":", _encode_json_column(values))
        return concatenate_strings("{", _join_elements(maps, entries), "}")
    if pa.types.is_union(data_type):
        return _format_each(array, lambda value: json.dumps(value, default=_format_value))
    if pa.types.is_nested(data_type):
        elements = _encode_json_column(array.flatten())
        return concatenate_strings("[", _join_elements(array, elements), "]")
    if pa.types.is_floating(data_type):
        # With no point or exponent, a reader would take the number for an integer.
        texts = _cast_floats(array)
        is_integer = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        texts = pc.if_else(is_integer, concatenate_strings(texts, ".0"), texts)
        return pc.if_else(pc.is_finite(array.cast(pa.float64())), texts, None)
    is_literal = pa.types.is_integer(data_type) or pa.types.is_decimal(data_type)
    texts = cast_to_text(array)
    return texts if is_literal or pa.types.is_boolean(data_type) else _quote(texts)


def _encode_json_column(column: Column) -> pa.Array:
    return pc.fill_null(encode_json_values(column), "null")


def _join_objects(names: Sequence[str], columns: Sequence[Column], row_count: int) -> pa.Array:
    if not names:
        return pa.repeat("{}", row_count)
    parts: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        parts += [f"{',' if parts else '{'}{to_json(name)}:", _encode_json_column(column)]
    return concatenate_strings(*parts, "}")


def _join_elements(lists: pa.Array, elements: pa.Array) -> pa.Array:
    """Join `elements`, which replace the flattened values of `lists`, with commas in each list."""
    lengths = pc.fill_null(pc.list_value_length(lists), 0).to_numpy()
    offsets = pa.array(np.concatenate([[0], lengths.cumsum()]), pa.int32())
    return pc.binary_join(pa.ListArray.from_arrays(offsets, elements, mask=lists.is_null()), ",")


def _quote(texts: pa.Array) -> pa.Array:
    """Return `texts` as JSON strings. Only those that need an escape pass through Python."""
    quoted = concatenate_strings('"', texts, '"')
    needs_escape = pc.fill_null(pc.match_substring_regex(texts, JSON_ESCAPED_CHARACTER), False)
    if not needs_escape.true_count:
        return quoted
    escaped = _format_each(texts.filter(needs_escape), json.encoder.encode_basestring)
    return pc.replace_with_mask(quoted, needs_escape, escaped)
