"""Writes CSV and TSV. Text that was not already in a CSV cell cannot become a formula."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Literal

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent import _core
from tweetsent.files.conversion import cast_to_text
from tweetsent.files.writers.schema import OutputBatch

# OWASP's list of characters that start a formula, also after whitespace.
FORMULA_PREFIX = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class CsvOptions:
    """How to write a delimited file. rust/files/csv_writer.rs defines the `quoting` modes."""

    delimiter: str
    escape_formulas: bool
    line_terminator: str = "\n"
    quoting: Literal["minimal", "portable", "all"] = "portable"
    has_header: bool = True


def write_csv(file: IO[bytes], batches: Iterable[OutputBatch], options: CsvOptions) -> None:
    """Write `batches`, which share one schema, to `file` as UTF-8. Each batch is flushed."""

    def write_rows(columns: Sequence[pa.Array]) -> None:
        delimiter = ord(options.delimiter)
        content = _core.encode_csv(columns, delimiter, options.line_terminator, options.quoting)
        file.write(content.data)

    for batch_index, batch in enumerate(batches):
        if batch_index == 0 and options.has_header:
            names = pa.array(batch.table.column_names, pa.string())
            if options.escape_formulas and not batch.has_csv_header:
                names = _escape_formulas(names)
            write_rows([names.slice(index, 1) for index in range(len(names))])
        copied_column_count = batch.input_column_count if batch.has_csv_cells else 0
        columns = []
        for index, column in enumerate(batch.table.columns):
            cells = cast_to_text(column)
            is_safe = index < copied_column_count or pa.types.is_primitive(column.type)
            columns.append(
                cells if is_safe or not options.escape_formulas else _escape_formulas(cells)
            )
        write_rows(columns)
        file.flush()


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate."""
    is_formula = pc.match_substring_regex(cells, FORMULA_PREFIX)
    if not is_formula.true_count:
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
