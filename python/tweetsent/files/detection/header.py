"""Finds where the data of a sheet or a delimited file starts: after any titles and the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tweetsent.files.detection.columns import (
    METADATA_NAMES,
    is_prose,
    is_strong_text_name,
    is_text_name,
    normalize_column_name,
)
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.options import ReadOptions
from tweetsent.utils.formatting import format_names

NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d .,:/TZ+-]*|.*\d:\d\d.*")
MAX_TITLE_ROWS = 30
MAX_NAME_WORDS = 3
COMMON_COLUMN_NAMES = METADATA_NAMES | {"title", "question", "answer"}


@dataclass(frozen=True)
class Header:
    """The columns of a table, and where its data starts.

    Args:
        names: The column names, which are generated if the table has none.
        first_data_index: The index of the first row of data.
        title_count: The number of rows above the table that are not blank.
        is_present: Whether the table has a row of names.
        has_text_name: Whether one of the names is a usual one for posts.
        is_ambiguous: Whether the row of names may just as well be data.
    """

    names: list[str]
    first_data_index: int
    title_count: int = 0
    is_present: bool = False
    has_text_name: bool = False
    is_ambiguous: bool = False


def detect_header(rows: Sequence[list[str]], options: ReadOptions) -> Header:
    """Return the header of the table that starts with `rows`, honoring `options.header`."""
    indices = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not indices:
        return Header(["text"], len(rows))
    width_counts = Counter(len(rows[index]) for index in indices)
    width = max(width_counts, key=lambda width: (width_counts[width], width))
    generated_names = [f"column_{number + 1}" for number in range(width)]
    if options.header is False:
        return Header(generated_names, indices[0])

    def get_rows_below(index: int) -> list[list[str]]:
        return [rows[other] for other in indices if other > index]

    leading_rows = list(enumerate(indices[:MAX_TITLE_ROWS]))
    for title_count, index in leading_rows:
        row = rows[index]
        # A cell that starts with a space is the rest of a sentence that has a comma.
        filled_count = sum(bool(cell) and cell[0] != " " for cell in row)
        if (len(row) == width or filled_count > 1) and _has_text_name(
            row, get_rows_below(index), options.column
        ):
            return Header(row, index + 1, title_count, is_present=True, has_text_name=True)
        if len(row) >= width and filled_count >= min(width, 3):
            break

    full_rows = [(n, index) for n, index in leading_rows if len(rows[index]) >= width]
    dense_rows = [(n, index) for n, index in full_rows if 2 * sum(map(bool, rows[index])) > width]
    title_count, index = (dense_rows or leading_rows)[0]
    is_header = options.header or (width > 1 and _is_header(rows[index], get_rows_below(index)))
    if is_header is not False:
        return Header(rows[index], index + 1, title_count, True, is_ambiguous=is_header is None)
    # With no header, a sparse row is data. A title fills only its first cell.
    data_rows = [(n, i) for n, i in full_rows if width == 1 or any(rows[i][1:])]
    title_count, index = (data_rows or leading_rows)[0]
    return Header(generated_names, index, title_count)


def accept_header(header: Header, diagnostics: ReadDiagnostics) -> None:
    """Report the titles above `header`, or raise `InputError` if it is ambiguous."""
    if header.is_ambiguous:
        diagnostics.raise_input_error(
            f"the first row ({format_names(header.names)}) may be a header or a post. "
            "Pass `header=True` or `header=False`."
        )
    diagnostics.skip_titles(header.title_count)


def is_blank(row: list[str]) -> bool:
    """Return whether every cell of `row` is empty or whitespace."""
    return not any(map(str.strip, row))


def _has_text_name(row: list[str], rows_below: list[list[str]], column: str | None) -> bool:
    indices = [index for index, cell in enumerate(row) if is_text_name(cell, column)]
    if not indices or not any(map(NUMBER_OR_DATE.fullmatch, row)):
        return bool(indices)
    # A header may have a year among its names, and a row of data may have the type "text".
    return any(
        (is_strong_text_name(row[index]) or _has_common_name(row))
        and not any(other[index : index + 1] == [row[index]] for other in rows_below)
        and (not rows_below or any(" " in "".join(r[index : index + 1]) for r in rows_below))
        for index in indices
    )


def _has_common_name(row: list[str]) -> bool:
    return not COMMON_COLUMN_NAMES.isdisjoint(map(normalize_column_name, row))


def _is_header(row: list[str], rows_below: list[list[str]]) -> bool | None:
    """Return whether `row` names the columns of `rows_below`, or `None` if that is unclear."""
    # pandas numbers the columns that have no names.
    if row[1:] == list(map(str, range(len(row) - 1))) and not row[0]:
        return True
    columns = [[other[i] for other in rows_below if i < len(other)] for i in range(len(row))]
    named_columns = [(cell, column) for cell, column in zip(row, columns, strict=True) if cell]
    if any(cell in column for cell, column in named_columns):
        return False
    has_long_cell = any(len(cell.split()) > MAX_NAME_WORDS for cell in row)
    if any(map(NUMBER_OR_DATE.fullmatch, row)):
        return _has_common_name(row) and not has_long_cell
    # A survey's header holds whole questions, but it stands above dates or numbers.
    if any(
        2 * sum(bool(NUMBER_OR_DATE.fullmatch(cell)) for cell in column) > len(column)
        for _, column in named_columns
    ):
        return True
    if has_long_cell:
        return _has_common_name(row)
    may_be_post = any(
        " " in cell.strip() and not cell.istitle() and is_prose(column)
        for cell, column in named_columns
    )
    return None if may_be_post and not _has_common_name(row) else True
