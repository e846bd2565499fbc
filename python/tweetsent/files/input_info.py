"""What was detected about one input. It is fixed before the input's first batch is yielded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CsvDialect:
    """How a delimited file is written, so that an output can be written the same way.

    Args:
        delimiter: The field separator, or `None` for a file of one column.
        line_terminator: LF, CRLF or CR.
        has_header: Whether the file has a row of column names.
        quotes_all: Whether every field of the first row is quoted.
    """

    delimiter: str | None
    line_terminator: str = "\n"
    has_header: bool = True
    quotes_all: bool = False


@dataclass(frozen=True)
class InputInfo:
    """The detected properties of one input. All its batches share one instance.

    Args:
        name: The path, or a description such as "standard input".
        format: "csv", "tsv", "json" (one document), "jsonl", "parquet", "xlsx" or "lines".
        encoding: The codec's canonical name, such as "utf-8", "utf-8-sig", "utf-16" or "cp1252";
            `None` for a binary format.
        has_bom: Whether the text starts with a byte-order mark.
        csv_dialect: The dialect of a CSV or TSV input, otherwise `None`.
        text_fields: The fields that hold a row's text, in order of preference.
        title_field: A field whose text precedes that of `text_fields`, if any.
        platform: The name of the platform whose schema the records have, if any.
        date_fields: The platform's fields for a post's date, in order of preference. They are
            arguments for `RecordBatch.coalesce_as_text`, and each occurs in the first batch.
    """

    name: str
    format: str = "lines"
    encoding: str | None = None
    has_bom: bool = False
    csv_dialect: CsvDialect | None = None
    text_fields: tuple[str, ...] = ()
    title_field: str | None = None
    platform: str | None = None
    date_fields: tuple[str, ...] = ()
