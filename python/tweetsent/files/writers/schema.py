"""Joins input rows with the added columns, and gives batches with different columns one schema."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.batches import (
    ArrowBatch,
    RecordBatch,
    check_column_count,
    deduplicate_column_names,
)
from tweetsent.files.conversion import MAX_EXACT_FLOAT_INTEGER, cast_to_text

type ExtendedBatch = tuple[RecordBatch, pa.Table]
"""Input rows, and the columns that are added to them."""


@dataclass(frozen=True)
class OutputBatch:
    """A table whose last `added_column_count` columns are new."""

    table: pa.Table
    added_column_count: int
    has_csv_cells: bool
    """Whether the input cells were read from CSV, and so are written back unchanged."""
    has_csv_header: bool
    """The same for the column names."""

    @property
    def input_column_count(self) -> int:
        return int(self.table.num_columns) - self.added_column_count


def join_columns(batch: ExtendedBatch) -> OutputBatch:
    """Return the input columns followed by the added ones, with the input's schema metadata."""
    rows, added = batch
    table = rows.to_table()
    schema = pa.schema([*table.schema, *added.schema], table.schema.metadata)
    table = pa.Table.from_arrays([*table.columns, *added.columns], schema=schema)
    is_csv = isinstance(rows, ArrowBatch) and rows.from_csv
    return OutputBatch(table, added.num_columns, is_csv, is_csv)


def unify_schemas(
    batches: Iterable[OutputBatch], spool_directory: Path | None
) -> Iterator[OutputBatch]:
    """Give every batch the union of all columns, with the added columns last.

    Args:
        batches: At least one batch. All are spooled to disk before the first is yielded.
        spool_directory: Where to create the temporary file; `None` is the system's default.

    Raises:
        InputError: The union has too many columns.
    """
    column_types: dict[str, _ColumnTypes] = {}
    batch_count, has_csv_header = 0, True
    with tempfile.TemporaryFile(dir=spool_directory) as spool:
        for batch in batches:
            table = deduplicate_column_names(batch.table)
            for name, column in zip(table.column_names, table.columns, strict=True):
                column_types.setdefault(name, _ColumnTypes()).add(column)
            check_column_count(len(column_types))
            pickle.dump(replace(batch, table=table), spool)
            batch_count += 1
            has_csv_header &= batch.has_csv_header
        for name in table.column_names[batch.input_column_count :]:
            column_types[name] = column_types.pop(name)
        schema = pa.schema({name: types.get_common_type() for name, types in column_types.items()})
        spool.seek(0)
        for _ in range(batch_count):
            batch = pickle.load(spool)
            table = _cast_to_schema(batch.table, schema)
            yield replace(batch, table=table, has_csv_header=has_csv_header)


@dataclass
class _ColumnTypes:
    """The types that one column has in different batches."""

    data_types: set[pa.DataType] = field(default_factory=set)
    max_integer_magnitude: int = 0

    def add(self, column: pa.ChunkedArray) -> None:
        if column.type != pa.null():
            self.data_types.add(column.type)
        if pa.types.is_integer(column.type):
            extremes = (abs(value or 0) for value in pc.min_max(column).as_py().values())
            self.max_integer_magnitude = max(self.max_integer_magnitude, *extremes)

    def get_common_type(self) -> pa.DataType:
        """Return a type that holds every value exactly: a number type if possible, else string."""
        if len(self.data_types) <= 1:
            return next(iter(self.data_types), pa.null())
        other_types = [t for t in self.data_types if not pa.types.is_integer(t)]
        if not other_types and self.max_integer_magnitude < 2**63:
            return pa.int64()
        is_numeric = all(map(pa.types.is_floating, other_types))
        if is_numeric and self.max_integer_magnitude <= MAX_EXACT_FLOAT_INTEGER:
            return pa.float64()
        return pa.string()


def _cast_to_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    present_columns = dict(zip(table.column_names, table.columns, strict=True))
    columns = []
    for name, data_type in zip(schema.names, schema.types, strict=True):
        column = present_columns.get(name)
        if column is None or column.type == pa.null():
            column = pa.nulls(len(table), data_type)
        elif column.type != data_type:
            column = cast_to_text(column) if data_type == pa.string() else column.cast(data_type)
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=schema)
