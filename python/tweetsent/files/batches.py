"""A batch of rows, as an Arrow table or as JSON objects. One form is converted to the other only
when an output needs it, so a format is copied to itself unchanged."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypedDict

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tweetsent.errors import InputError
from tweetsent.files.conversion import (
    cast_to_text,
    encode_json_objects,
    join_rows,
    to_json,
    to_string_array,
    to_typed_array,
)
from tweetsent.files.fields import (
    Record,
    flatten_record,
    get_named_values,
    get_nested_value,
    get_top_level_keys,
    parse_nested_cell,
    split_field,
)

SAMPLE_ROWS = 200
MAX_COLUMNS = 2_000


@dataclass
class RecordBatch(ABC):
    """Consecutive rows of one input."""

    line_numbers: NDArray[np.integer]
    """Each row's line or row number in its file."""

    def __len__(self) -> int:
        return len(self.line_numbers)

    def coalesce_as_text(self, fields: Sequence[str]) -> pa.Array:
        """Return, for each row, the first of `fields` that is neither null nor empty, as text."""
        return coalesce_strings(self.get_text_columns(fields), len(self))

    @abstractmethod
    def get_text_columns(self, fields: Sequence[str]) -> list[pa.Array]:
        """Return a string column for each of `fields` that the rows have. A field may be a path."""

    @abstractmethod
    def get_sample(self) -> dict[str, list[Any]]:
        """Return the first values of each column. Nested fields have dotted names."""

    @abstractmethod
    def has_any_column(self, names: Iterable[str]) -> bool:
        """Return whether a row has a top-level field with one of `names`."""

    @abstractmethod
    def take(self, indices: NDArray[np.intp]) -> RecordBatch:
        """Return the rows at `indices`."""

    @abstractmethod
    def to_table(self) -> pa.Table:
        """Return the rows as a table, or raise `InputError` if it would have too many columns."""

    @abstractmethod
    def to_json_objects(self) -> pa.Array:
        """Return each row as a JSON object on one line, with no surrounding whitespace."""


@dataclass
class ArrowBatch(RecordBatch):
    """Rows of a table."""

    columns: pa.Table
    """Names may repeat, as they do in spreadsheets."""
    from_csv: bool = False

    @cached_property
    def _flat_columns(self) -> dict[str, pa.ChunkedArray]:
        table = deduplicate_column_names(self.columns)
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        return dict(zip(table.column_names, table.columns, strict=True))

    def get_text_columns(self, fields: Sequence[str]) -> list[pa.Array]:
        parsed_columns: dict[str, list[Any]] = {}
        text_columns = []
        for name in fields:
            column_name, steps = split_field(name, self._flat_columns)
            if column_name is None:
                continue
            column = self._flat_columns[column_name]
            if steps:
                if column_name not in parsed_columns:
                    cells = cast_to_text(column).to_pylist()
                    parsed_columns[column_name] = list(map(parse_nested_cell, cells))
                values = [get_nested_value(cell, steps) for cell in parsed_columns[column_name]]
                column = _scalars_to_text(values)
            text_columns.append(cast_to_text(column))
        return text_columns

    def get_sample(self) -> dict[str, list[Any]]:
        return {
            name: cast_to_text(column.slice(0, SAMPLE_ROWS)).to_pylist()
            for name, column in self._flat_columns.items()
        }

    def has_any_column(self, names: Iterable[str]) -> bool:
        return not set(names).isdisjoint(self.columns.column_names)

    def take(self, indices: NDArray[np.intp]) -> ArrowBatch:
        return ArrowBatch(self.line_numbers[indices], self.columns.take(indices), self.from_csv)

    def to_table(self) -> pa.Table:
        return self.columns

    def to_json_objects(self) -> pa.Array:
        return encode_json_objects(deduplicate_column_names(self.columns))


@dataclass
class JsonBatch(RecordBatch):
    """Rows that are JSON objects."""

    @abstractmethod
    def get_records(self, limit: int | None = None) -> list[Record]:
        """Return the first `limit` records, or all of them."""

    def get_partial_records(self, keys: frozenset[str]) -> list[Record]:
        """Return the records, possibly without the fields that are not in `keys`."""
        return self.get_records()

    def get_text_columns(self, fields: Sequence[str]) -> list[pa.Array]:
        records = self.get_partial_records(get_top_level_keys(fields))
        return list(extract_text_columns(records, fields).values())

    def get_sample(self) -> dict[str, list[Any]]:
        return _to_columns(self.get_records(SAMPLE_ROWS))

    def has_any_column(self, names: Iterable[str]) -> bool:
        keys = frozenset(names)
        return not all(map(keys.isdisjoint, self.get_partial_records(keys)))

    def to_table(self) -> pa.Table:
        columns = _to_columns(self.get_records())
        names = to_string_array(list(columns)).to_pylist()
        return pa.table(list(map(to_typed_array, columns.values())), names)


@dataclass
class ParsedJsonBatch(JsonBatch):
    """Records that were parsed one by one."""

    records: list[Record]
    lines: list[str | None]
    """Each record's source text, if that is one line and the record is unchanged."""

    def get_records(self, limit: int | None = None) -> list[Record]:
        return self.records[:limit]

    def take(self, indices: NDArray[np.intp]) -> ParsedJsonBatch:
        records, lines = [self.records[i] for i in indices], [self.lines[i] for i in indices]
        return ParsedJsonBatch(self.line_numbers[indices], records, lines)

    def to_json_objects(self) -> pa.Array:
        pairs = zip(self.lines, self.records, strict=True)
        return to_string_array([line or to_json(record) for line, record in pairs])


@dataclass
class JsonLinesBatch(JsonBatch):
    """Lines that each hold one JSON object. Only the fields that are requested are parsed."""

    lines: pa.Array
    text_columns: Mapping[str, pa.Array | None] = field(default_factory=dict)
    """The fields that are already extracted. `None` stands for one that no row has."""
    keys: frozenset[str] | None = None
    """The top-level keys of all rows, if they are known."""
    _partial_records: dict[frozenset[str], list[Record]] = field(default_factory=dict)

    def get_records(self, limit: int | None = None) -> list[Record]:
        lines = self.lines[:limit]
        try:
            return msgspec.json.Decoder().decode_lines(join_rows(lines, "\n"))
        except msgspec.DecodeError:
            # Unlike msgspec, the json module accepts lone surrogates and numbers such as 1e400.
            return list(map(json.loads, lines.to_pylist()))

    def get_partial_records(self, keys: frozenset[str]) -> list[Record]:
        for parsed_keys, records in self._partial_records.items():
            if keys <= parsed_keys:
                return records
        try:
            records = _get_decoder(keys).decode_lines(join_rows(self.lines, "\n"))
        # msgspec also rejects keys that contain a quote or a backslash.
        except ValueError, msgspec.DecodeError:
            records = self.get_records()
        self._partial_records[keys] = records
        return records

    def get_text_columns(self, fields: Sequence[str]) -> list[pa.Array]:
        if not self.text_columns.keys() >= set(fields):
            return super().get_text_columns(fields)
        return [column for name in fields if (column := self.text_columns[name]) is not None]

    def has_any_column(self, names: Iterable[str]) -> bool:
        if self.keys is None:
            return super().has_any_column(names)
        return not self.keys.isdisjoint(names)

    def take(self, indices: NDArray[np.intp]) -> JsonLinesBatch:
        return JsonLinesBatch(self.line_numbers[indices], self.lines.take(indices))

    def to_json_objects(self) -> pa.Array:
        return self.lines


@lru_cache(maxsize=64)
def _get_decoder(keys: frozenset[str]) -> msgspec.json.Decoder[Record]:
    fields = dict.fromkeys(sorted(keys, key=len), Any)
    return msgspec.json.Decoder(TypedDict("Record", fields, total=False))  # type: ignore[operator]


def extract_text_columns(records: Sequence[Record], fields: Sequence[str]) -> dict[str, pa.Array]:
    """Return a string column for each of `fields` that any of `records` has, in that order."""
    return {name: _scalars_to_text(values) for name, values in get_named_values(records, fields)}


def coalesce_strings(columns: Sequence[pa.Array], row_count: int) -> pa.Array:
    """Return, for each of `row_count` rows, the first string in `columns` that is not empty."""
    *preferred, result = columns or [pa.nulls(row_count, pa.string())]
    for strings in reversed(preferred):
        result = pc.if_else(pc.fill_null(pc.not_equal(strings, ""), False), strings, result)
    return result


def deduplicate_column_names(table: pa.Table) -> pa.Table:
    """Return `table` with distinct column names: the second `name` becomes `name_2`."""
    existing_names = set(table.column_names)
    if len(existing_names) == table.num_columns:
        return table
    names: list[str] = []
    counts: dict[str, int] = {}
    for name in table.column_names:
        unique_name = name
        counts[name] = counts.get(name, 0) + 1
        while counts[name] > 1 and (unique_name := f"{name}_{counts[name]}") in existing_names:
            counts[name] += 1
        names.append(unique_name)
    return table.rename_columns(names)


def check_column_count(column_count: int) -> None:
    """Raise `InputError` if `column_count` is over the limit for a table made from records."""
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"The records have over {MAX_COLUMNS:,} different fields, too many for a table. "
            "Write JSON Lines instead."
        )


def _to_columns(records: list[Record]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for index, record in enumerate(records):
        for name, value in flatten_record(record):
            # The key "a.b" and the field b of a would otherwise share a cell.
            while (column := columns.get(name)) and column[index] is not None:
                name += "_"
            if column is None:
                check_column_count(len(columns) + 1)
                column = columns[name] = [None] * len(records)
            column[index] = value
    return columns


def _scalars_to_text(values: list[Any]) -> pa.Array:
    """Convert strings and numbers to text, and any other value to null."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = list(map(_scalar_to_text, values))
    return to_string_array(values)


def _scalar_to_text(value: Any) -> str | None:
    if type(value) is list:
        # Telegram splits a formatted message into strings and objects.
        parts = [part.get("text") if type(part) is dict else part for part in value]
        return " ".join(map(str, parts)) if set(map(type, parts)) == {str} else None
    return str(value) if type(value) in (str, int, float) and value == value else None
