"""The caller's settings for reading an input. `None` means that the setting is detected."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """How to read each input of a `Source`.

    Args:
        column: The text column: a name, a dotted JSON path, or a 1-based column number.
        format: One of "csv", "tsv", "json", "jsonl", "parquet", "xlsx" and "lines".
        encoding: The name of a Python codec.
        sheet: The name of a workbook's sheet.
        skip_broken: Skip and count malformed records instead of raising `InputError`.
        header: Whether the first row of a CSV file or sheet holds the column names.
        records: The dotted path of the list of records in each top-level JSON value, such as
            "data.items". "." makes each top-level value one record.
    """

    column: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_broken: bool = False
    header: bool | None = None
    records: str | None = None
