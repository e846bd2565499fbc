"""Reads the columns that a model takes beside the text: targets and numeric features."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tweetsent.files.batches import JsonBatch
from tweetsent.files.detection.columns import resolve_column
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.fields import get_field_values, get_top_level_keys
from tweetsent.files.source import Batch
from tweetsent.utils.typing import Floats

MAX_QUOTED_CELL_LENGTH = 80
MAX_FLOAT32 = float(np.finfo(np.float32).max)
MISSING_MARKERS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-")
NAMED_NUMBERS = dict.fromkeys(MISSING_MARKERS, math.nan) | {
    **dict.fromkeys(["true", "yes"], 1.0),
    **dict.fromkeys(["false", "no"], 0.0),
}
THOUSANDS_SEPARATED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
DECIMAL_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+")


class InputColumnReader:
    """Reads each batch's values for the `target` and `features` arguments of a model.

    Args:
        target_column: The column that names each row's target, if any.
        feature_columns: The numeric columns, in the order that the model takes them.
    """

    def __init__(self, target_column: str | None = None, feature_columns: Sequence[str] = ()):
        self._target_column, self._feature_columns = target_column, feature_columns
        self._diagnostics: ReadDiagnostics | None = None
        self._resolved_names: dict[str, str] = {}

    def read_targets(self, batch: Batch) -> list[str | None] | None:
        """Return each row's target, with `None` for a blank one, or `None` if there is no column.

        Raises:
            InputError: The input lacks the column.
        """
        if self._target_column is None:
            return None
        cells = self.read_column(batch, self._target_column)
        return [(cell or "").strip() or None for cell in cells]

    def read_features(self, batch: Batch) -> Floats | None:
        """Return a matrix [rows, columns] with NaN for a missing value, or `None` for no columns.

        Raises:
            InputError: The input lacks a column, or a cell is not a finite number or a boolean.
        """
        columns = [self._read_numbers(batch, name) for name in self._feature_columns]
        return np.column_stack(columns) if columns else None

    def read_column(self, batch: Batch, requested_name: str) -> list[str | None]:
        """Return any column as text, or raise `InputError` if the input lacks it."""
        if not len(batch.rows):
            return []
        # Only an input's first batch must have the column, since JSON records can omit a field.
        if self._diagnostics is not batch.diagnostics:
            self._diagnostics, self._resolved_names = batch.diagnostics, {}
        if requested_name not in self._resolved_names:
            name = resolve_column(requested_name, batch.rows.get_sample(), batch.diagnostics)
            self._resolved_names[requested_name] = name
        return read_cells(batch, self._resolved_names[requested_name])

    def _read_numbers(self, batch: Batch, name: str) -> Floats:
        cells, dialect = self.read_column(batch, name), batch.info.csv_dialect
        # Spreadsheets separate fields by semicolons where the comma is the decimal mark.
        has_decimal_comma = dialect is not None and dialect.delimiter == ";"
        numbers = {}
        for cell in dict.fromkeys(cells):
            if (number := parse_number(cell, has_decimal_comma=has_decimal_comma)) is None:
                batch.diagnostics.raise_input_error(
                    f"{str(cell)[:MAX_QUOTED_CELL_LENGTH]!r} in {name!r} is not a finite number. "
                    "Each column in `features` must hold numbers, booleans or blanks.",
                    int(batch.rows.line_numbers[cells.index(cell)]),
                )
            numbers[cell] = number
        return np.fromiter(map(numbers.__getitem__, cells), np.float32, len(cells))


def read_cells(batch: Batch, column: str) -> list[str | None]:
    """Return a column as text. In every format, a list or a boolean is written as JSON."""
    rows = batch.rows
    if not isinstance(rows, JsonBatch):
        cells: list[str | None] = rows.coalesce_as_text([column]).to_pylist()
        return cells
    records = rows.get_partial_records(get_top_level_keys([column]))
    values: list[Any] = next(get_field_values(records, [column]), [None] * len(rows))
    return [value if value is None or type(value) is str else json.dumps(value) for value in values]


def parse_number(cell: str | None, *, has_decimal_comma: bool = False) -> float | None:
    """Return the number or boolean in `cell`, NaN if it is missing, or `None` if it is invalid."""
    text = (cell or "").strip().casefold()
    if text in NAMED_NUMBERS:
        return NAMED_NUMBERS[text]
    if "," in text:
        if THOUSANDS_SEPARATED.fullmatch(text) and not has_decimal_comma:
            text = text.replace(",", "")
        elif DECIMAL_COMMA.fullmatch(text):
            text = text.replace(".", "").replace(",", ".")
    with suppress(ValueError):
        if abs(number := float(text)) <= MAX_FLOAT32:
            return number
    return None
