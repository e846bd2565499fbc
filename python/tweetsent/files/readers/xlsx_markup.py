"""Scans a workbook's XML for what calamine does not expose.

It rejects a sheet that would take far more memory than its size suggests. It also recovers the text
of numbers that are shown with leading zeros, and of formulas that have no saved value.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from tweetsent import _core
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.streams import read_file_blocks

type CellTexts = dict[int, dict[int, str]]
"""Texts by zero-based row index, then column index."""

# calamine copies a shared string into every cell that refers to it.
MAX_EXPANDED_BYTES = 256_000_000
MAX_EXPANSION_RATIO = 10
# calamine allocates every cell of the rectangle around the filled ones. Columns A to Z of a full
# sheet are within this limit.
MAX_SPARSE_CELLS = 30_000_000

_CELL = rb'<c r="([A-Z]{1,3})(\d{1,7})"'
CELL_PAST_COLUMN_Z = re.compile(rb'<c r="[A-Z][A-Z]')
FILLED_CELL = re.compile(_CELL + rb"[^>]*(?<!/)>")
FORMULA_WITHOUT_VALUE = re.compile(
    _CELL + rb"[^>]*><f(?: [^>]*)?>([^<]+)</f>(?:<v ?/>|<v></v>)?</c>"
)
DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
STYLED_INTEGER = re.compile(_CELL + rb' s="(\d{1,9})"(?: t="n")?><v>(\d+)</v>')
ZERO_PADDED_FORMAT = re.compile(r"0{2,}")


class WorkbookMarkup:
    """The XML of the workbook in the seekable `file`. Other workbook formats have none."""

    def __init__(self, file: IO[bytes], diagnostics: ReadDiagnostics) -> None:
        self._diagnostics = diagnostics
        self._sheet_members: dict[str, str] = {}
        self.has_padded_numbers = False
        self._padded_widths: dict[int, int] = {}
        self._shared_string_sizes = _core.SharedStringSizes()
        if not is_zipfile(file):
            return
        self._archive = ZipFile(file)
        # Each part is optional, and calamine reports one that is damaged.
        for read_part in self._read_sheet_members, self._read_styles, self._read_shared_strings:
            with suppress(KeyError, ElementTree.ParseError):
                read_part()

    def check_limits(self, name: str) -> None:
        """Raise `InputError` if loading the sheet `name` would exceed a memory limit."""
        if member := self._sheet_members.get(name):
            self._check_shared_strings(name, member)
            self._check_extent(name, member)

    def recover_texts(self, name: str) -> CellTexts:
        """Return the zero-padded numbers, and the formulas with no value, of the sheet `name`."""
        if (member := self._sheet_members.get(name)) is None:
            return {}
        texts: CellTexts = defaultdict(dict)
        for markup in self._read_markup(member, b"</c>"):
            integers = STYLED_INTEGER.findall(markup) if self._padded_widths else []
            for column, row, style, digits in integers:
                if width := self._padded_widths.get(int(style)):
                    texts[int(row) - 1][_parse_column(column)] = digits.decode().zfill(width)
            for cell in FORMULA_WITHOUT_VALUE.finditer(markup) if b"</f>" in markup else ():
                # A formula whose saved value is the empty string has the type "str".
                if b't="str"' not in cell[0]:
                    formula = html.unescape(cell[3].decode(errors="replace"))
                    texts[int(cell[2]) - 1][_parse_column(cell[1])] = f"={formula}"
                    self._diagnostics.add_warning(
                        f"formulas in the sheet {name!r} have no saved value, so their text is read"
                    )
        return texts

    def _check_shared_strings(self, name: str, member: str) -> None:
        sizes, markup_size = self._shared_string_sizes, self._archive.getinfo(member).file_size
        limit = max(MAX_EXPANDED_BYTES, MAX_EXPANSION_RATIO * (markup_size + sizes.total_size))
        if sizes.max_size * markup_size // len('<c t="s"><v>0</v></c>') <= limit:
            return
        expanded_size = 0
        for markup in self._read_markup(member, b"c>"):
            expanded_size += sizes.sum_cell_sizes(markup)
            if expanded_size > limit:
                self._diagnostics.raise_input_error(
                    f"the repeated strings of the sheet {name!r} expand to over the limit of "
                    f"{limit // 10**6} MB. Save the sheet as CSV."
                )

    def _check_extent(self, name: str, member: str) -> None:
        limit = max(MAX_SPARSE_CELLS, self._archive.getinfo(member).file_size)
        for index, markup in enumerate(self._read_markup(member, b"</c>")):
            dimension = DIMENSION.search(markup) if index == 0 else None
            # The stated dimension includes cells that are only formatted, so it is an upper bound.
            if dimension and (_parse_column(dimension[1]) + 1) * int(dimension[2]) <= limit:
                return
            if CELL_PAST_COLUMN_Z.search(markup):
                break
        else:
            return
        row_count = column_count = 0
        for markup in self._read_markup(member, b"</c>"):
            if cells := FILLED_CELL.findall(markup):
                columns, rows = zip(*cells, strict=True)
                row_count = max(row_count, *map(int, rows))
                column_count = max(column_count, *(_parse_column(c) + 1 for c in set(columns)))
        if row_count * column_count > limit:
            self._diagnostics.raise_input_error(
                f"the sheet {name!r} spans {row_count:,} rows and {column_count:,} columns, over "
                f"the limit of {limit:,} cells. Delete the stray cells outside the table."
            )

    def _read_markup(self, member: str, end_tag: bytes) -> Iterator[bytes]:
        """Yield the XML of `member` in blocks that end with `end_tag`, then the remainder."""
        pending: list[bytes] = []
        with self._archive.open(member) as file:
            for block in read_file_blocks(file):
                complete, tag, rest = block.rpartition(end_tag)
                if tag:
                    yield b"".join([*pending, complete, tag])
                    pending.clear()
                pending.append(rest)
        yield b"".join(pending)

    def _parse_member(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(member))

    def _read_sheet_members(self) -> None:
        relationships = self._parse_member("xl/_rels/workbook.xml.rels")
        targets = {item.attrib["Id"]: item.attrib["Target"] for item in relationships}
        for sheet in self._parse_member("xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
            ids = [value for key, value in sheet.items() if key.endswith(("}id", ":id"))]
            target = targets.get(ids[0], "") if ids else ""
            member = target[1:] if target.startswith("/") else f"xl/{target}"
            if member in self._archive.namelist():
                self._sheet_members[sheet.attrib["name"]] = member

    def _read_styles(self) -> None:
        styles = self._parse_member("xl/styles.xml")
        widths = {
            item.get("numFmtId"): len(code)
            for item in styles.iterfind("{*}numFmts/{*}numFmt")
            if ZERO_PADDED_FORMAT.fullmatch(code := item.get("formatCode", ""))
        }
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if width := widths.get(style.get("numFmtId")):
                self._padded_widths[index] = width
        self.has_padded_numbers = bool(self._padded_widths)

    def _read_shared_strings(self) -> None:
        for markup in self._read_markup("xl/sharedStrings.xml", b"si>"):
            self._shared_string_sizes.extend(markup)


def _parse_column(letters: bytes) -> int:
    """Return the zero-based index of a column such as b"AB"."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
