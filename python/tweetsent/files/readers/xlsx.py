"""Reads one sheet of a workbook, with every cell as text."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import batched, chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tweetsent.files.batches import SAMPLE_ROWS, ArrowBatch
from tweetsent.files.conversion import MAX_EXACT_FLOAT_INTEGER, to_string_array
from tweetsent.files.detection.columns import is_prose, is_strong_text_name
from tweetsent.files.detection.header import Header, accept_header, detect_header, is_blank
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.options import ReadOptions
from tweetsent.files.readers.xlsx_markup import CellTexts, WorkbookMarkup
from tweetsent.utils.formatting import format_names

BATCH_CELLS = 1 << 16
NOTES_SHEET_NAMES = ("notes", "note", "readme", "read me", "about", "info", "cover", "metadata")
MAX_NOTES_ROWS = 30
# A sheet with this many times the rows of a short one is the data, and the short one is notes.
MIN_DATA_TO_NOTES_RATIO = 5
MAX_PLAIN_NUMBER = 1e21


@dataclass
class _Sheet:
    """A loaded sheet, with the texts that calamine does not read filled in from `markup`."""

    cells: CalamineSheet
    markup: WorkbookMarkup

    @cached_property
    def _recovered_texts(self) -> CellTexts:
        return self.markup.recover_texts(self.cells.name)

    def iter_rows(self) -> Iterator[list[str]]:
        if not self.cells.start:
            return
        first_column = self.cells.start[1]
        rows: Iterator[Sequence[object]] = self.cells.iter_rows(preserve_errors=True)
        for index, cells in enumerate(rows):
            row = [cell if type(cell) is str else _format_cell(cell) for cell in cells]
            # Recovery reads the sheet again. A formula with no saved value is read as blank.
            if (self.markup.has_padded_numbers or "" in row) and index in self._recovered_texts:
                for column, text in self._recovered_texts[index].items():
                    if 0 <= column - first_column < len(row):
                        row[column - first_column] = text
            yield row


@dataclass
class _Table:
    """A sheet, and what its first rows show."""

    sheet: _Sheet
    name: str
    header: Header
    row_count: int
    has_prose: bool


def read_xlsx(
    file: IO[bytes], options: ReadOptions, diagnostics: ReadDiagnostics
) -> Iterator[ArrowBatch]:
    """Yield the rows of the sheet `options.sheet`, or else of the sheet that holds the posts.

    Raises:
        InputError: The workbook is damaged or over a limit, or the sheet is missing or ambiguous.
    """
    # Formulas, formats and the other sheets are not read.
    diagnostics.is_lossless = False
    try:
        table = _select_table(_load_tables(file, options, diagnostics), diagnostics)
    except CalamineError as error:
        diagnostics.raise_input_error(f"it is not a readable workbook ({error}).")
    header = table.header
    accept_header(header, diagnostics)
    rows = islice(enumerate(table.sheet.iter_rows(), start=1), header.first_data_index, None)
    # In a single column, a blank row is a blank post.
    rows_with_data = rows if len(header.names) == 1 else (r for r in rows if not is_blank(r[1]))
    batch_rows = BATCH_CELLS // len(header.names) + 1
    for batch in chain([()], batched(rows_with_data, batch_rows, strict=False)):
        columns = [to_string_array([row[i] for _, row in batch]) for i in range(len(header.names))]
        row_numbers = np.array([number for number, _ in batch], np.int64)
        yield ArrowBatch(row_numbers, pa.table(columns, header.names))


def _load_tables(
    file: IO[bytes], options: ReadOptions, diagnostics: ReadDiagnostics
) -> list[_Table]:
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    if options.sheet is None:
        worksheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
        names = [sheet.name for sheet in visible or worksheets]
    else:
        names = [name for name in workbook.sheet_names if name == options.sheet]
    if not names:
        diagnostics.raise_input_error(
            f"there is no sheet {options.sheet or 'of cells'!r}. "
            f"The sheets: {format_names(workbook.sheet_names)}."
        )
    markup, tables = WorkbookMarkup(file, diagnostics), []
    for name in names:
        markup.check_limits(name)
        sheet = _Sheet(workbook.get_sheet_by_name(name, load_merged_cells=False), markup)
        rows = list(islice(sheet.iter_rows(), SAMPLE_ROWS))
        header = detect_header(rows, options)
        columns = zip(*rows[header.first_data_index :], strict=True)
        row_count = sheet.cells.end[0] + 1 - header.first_data_index if sheet.cells.end else 0
        tables.append(_Table(sheet, name, header, row_count, any(map(is_prose, columns))))
    return tables


def _select_table(tables: list[_Table], diagnostics: ReadDiagnostics) -> _Table:
    filled = [table for table in tables if table.sheet.cells.height] or tables[:1]
    if len(filled) == 1:
        return filled[0]
    candidates = [t for t in filled if t.header.has_text_name or t.has_prose] or filled
    largest = max(candidates, key=lambda table: table.row_count)
    candidates = [t for t in candidates if not _is_notes(t, largest)] or candidates
    named = [t for t in candidates if t.header.has_text_name]
    if len(named) == 1 and (named[0] is largest or _has_strong_name(named[0].header.names)):
        candidates = named
    if len(candidates) > 1:
        names = format_names(table.name for table in candidates)
        diagnostics.raise_input_error(
            f"several sheets may hold the posts. Name one with `sheet`: {names}."
        )
    others = format_names(table.name for table in filled if table is not candidates[0])
    diagnostics.add_warning(
        f"read the sheet {candidates[0].name!r}, and left out {others}. To choose, pass `sheet`."
    )
    return candidates[0]


def _is_notes(table: _Table, largest: _Table) -> bool:
    """Return whether `table` describes the workbook, given its `largest` table with texts."""
    if table.row_count > MAX_NOTES_ROWS:
        return False
    return table.name.strip().casefold() in NOTES_SHEET_NAMES or (
        table.header.names != largest.header.names
        and largest.row_count >= MIN_DATA_TO_NOTES_RATIO * max(1, table.row_count)
        and not _has_strong_name(table.header.names)
    )


def _has_strong_name(names: Iterable[str]) -> bool:
    return any(map(is_strong_text_name, names))


def _format_cell(cell: object) -> str:
    match cell:
        case float() if cell.is_integer() and abs(cell) <= MAX_EXACT_FLOAT_INTEGER:
            return str(int(cell))
        case bool():
            return str(cell).upper()
        case float() if cell.is_integer() and abs(cell) < MAX_PLAIN_NUMBER:
            # Past 2**53, `int` would show digits that the workbook does not have.
            return str(int(Decimal(repr(cell))))
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(abs(cell).total_seconds(), 60)
            hours, minutes = divmod(int(minutes), 60)
            sign = "-" * (cell.days < 0)
            return f"{sign}{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
        case CellError():
            return cell.value
    return str(cell)
