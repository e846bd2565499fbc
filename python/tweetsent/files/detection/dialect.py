"""Finds a delimited file's dialect, by parsing its start with each delimiter."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from tweetsent.files.batches import SAMPLE_ROWS
from tweetsent.files.detection.columns import is_text_name
from tweetsent.files.detection.header import Header, detect_header, is_blank
from tweetsent.files.input_info import CsvDialect
from tweetsent.files.options import ReadOptions

DELIMITERS = ",\t;|"
SAMPLE_BYTES = 130_000
MIN_CONSISTENT_ROW_RATIO = 0.8
PADDED_NAME = re.compile(r" ?\w+")
MIN_PADDED_ROWS = 3
LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\r*\n)")
LINE_TERMINATOR = re.compile(rb"\r*\n|\r")
# It is not in any text, so the csv module reads each record as one field.
NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class DelimitedLayout:
    """The result of parsing the start of a file with one dialect.

    Args:
        dialect: The dialect.
        header: The columns.
        data_offset: The byte offset of the first row of data.
        consistent_row_count: The number of sampled rows that look like rows under `header`.
        consistent_row_ratio: That number as a share of the sampled rows.
    """

    dialect: CsvDialect
    header: Header
    data_offset: int
    consistent_row_count: int = 0
    consistent_row_ratio: float = 1

    @property
    def is_tabular(self) -> bool:
        """Whether this is a table, not a list of posts, even if no file name says so."""
        header, delimiter = self.header, self.dialect.delimiter
        if delimiter is None or self.consistent_row_ratio < MIN_CONSISTENT_ROW_RATIO:
            return False
        if self.consistent_row_count < MIN_PADDED_ROWS and any(n[:1] == " " for n in header.names):
            return False
        if header.has_text_name:
            return True
        has_names = header.is_present and not header.is_ambiguous
        if has_names and all(name.lstrip()[:1].isalpha() for name in header.names if name):
            return self.consistent_row_count > 0
        is_wide = delimiter == "\t" or len(header.names) > 2
        return not header.title_count and self.consistent_row_count >= (2 if is_wide else 3)


def detect_line_terminator(head: bytes) -> str:
    """Return the line terminator of the text that starts with `head`: LF, CRLF or CR."""
    sample = head[:SAMPLE_BYTES]
    first = LINE_TERMINATOR.search(head)
    if first is None or first[0] == b"\n":
        return "\n"
    if first[0] != b"\r":
        return "\r\n"
    # Classic Mac OS ends lines with CR. In any other file, a lone CR is part of a field.
    return "\r" if sample.count(b"\r", 0, -1) > 2 * sample.count(b"\n") else "\n"


def detect_delimited_layout(head: bytes, options: ReadOptions) -> DelimitedLayout:
    """Return the most plausible layout of the UTF-8 file that starts with `head`."""
    terminator = detect_line_terminator(head)
    newline = terminator[-1].encode()
    # The sample ends at a line end, and has at least the first line.
    end = head.find(newline, SAMPLE_BYTES) + 1 or len(head)
    sample = head[:end] if newline == b"\r" else LONE_CARRIAGE_RETURN.sub(b" ", head[:end])
    lines = [line.decode() for line in _split_keeping_ends(sample, newline)]
    delimiters = [delimiter for delimiter in DELIMITERS if delimiter.encode() in sample]
    layouts = [_parse_sample(lines, delimiter, terminator, options) for delimiter in delimiters]
    first_line = lines[0] if lines else ""
    is_named_column = options.header is not False and is_text_name(first_line, options.column)
    tables = [
        layout
        for layout in layouts
        if len(layout.header.names) > 1
        and (layout.header.has_text_name or layout.consistent_row_ratio > 0.5)
        # A first line such as "Feedback" is a title only above an evident table with a header.
        and (not is_named_column or (layout.header.is_present and layout.is_tabular))
    ]
    if tables:
        return max(
            tables,
            key=lambda t: (t.header.has_text_name, t.consistent_row_ratio, len(t.header.names)),
        )
    if is_named_column:
        header = Header([first_line.strip().strip('"')], 1, is_present=True, has_text_name=True)
        dialect = CsvDialect(None, terminator, quotes_all=first_line.startswith('"'))
        return DelimitedLayout(dialect, header, len(first_line.encode()))
    layout = _parse_sample(lines, None, terminator, options)
    if layout.header.is_present:
        return layout
    return DelimitedLayout(CsvDialect(None, terminator, has_header=False), Header(["text"], 0), 0)


def _split_keeping_ends(sample: bytes, newline: bytes) -> list[bytes]:
    *lines, rest = sample.split(newline)
    return [line + newline for line in lines] + [rest] * bool(rest)


@contextmanager
def _allow_fields_up_to(length: int) -> Iterator[None]:
    """The csv module's limit, 128 KB by default, is global, so it is raised only when necessary."""
    if length <= (limit := csv.field_size_limit()):
        yield
        return
    csv.field_size_limit(length)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _parse_sample(
    lines: list[str], delimiter: str | None, terminator: str, options: ReadOptions
) -> DelimitedLayout:
    rows, first_line_indices = [], [0]
    reader = csv.reader(lines, delimiter=delimiter or NO_DELIMITER)
    # If the module rejects a row, those before it suffice.
    with _allow_fields_up_to(sum(map(len, lines))), suppress(csv.Error):
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            first_line_indices.append(reader.line_num)
    header = detect_header(rows, options)
    data_rows = [row for row in rows[header.first_data_index :] if not is_blank(row)]
    full_rows = [row for row in data_rows if len(row) == len(header.names)]
    # In prose, a space follows a comma. It may in a table too, if the header has no other space.
    has_padded_names = header.is_present and all(map(PADDED_NAME.fullmatch, header.names))
    if has_padded_names and len(full_rows) == len(data_rows) >= MIN_PADDED_ROWS:
        consistent_count = len(full_rows)
    else:
        consistent_count = sum(not all(cell[:1] == " " for cell in row[1:]) for row in full_rows)
    first_index = header.first_data_index - header.is_present
    first_line = "".join(lines[first_line_indices[first_index] :][:1]).rstrip()
    quotes_all = first_line.count(f'"{delimiter}"') == len(header.names) - 1 and (
        first_line[:1] == first_line[-1:] == '"'
    )
    return DelimitedLayout(
        CsvDialect(delimiter, terminator, header.is_present, quotes_all),
        header,
        len("".join(lines[: first_line_indices[header.first_data_index]]).encode()),
        consistent_count,
        consistent_count / len(data_rows) if data_rows else 1,
    )
