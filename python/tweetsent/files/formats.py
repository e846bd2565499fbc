"""Detects a format from a file's name or from the start of its content."""

import re
from pathlib import PurePath

from tweetsent.files.detection.columns import is_text_name
from tweetsent.files.detection.dialect import detect_delimited_layout
from tweetsent.files.options import ReadOptions
from tweetsent.utils.compression import COMPRESSION_BY_SUFFIX, ZIP_SIGNATURE

FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".js": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "lines",
}
BINARY_FORMATS = ("parquet", "xlsx")
FORMAT_BY_SIGNATURE = {b"PAR1\x15": "parquet", ZIP_SIGNATURE: "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
# The files of X's archive assign their JSON to a variable.
SCRIPT_PREFIX = re.compile(r"\s*(?:window\.YTD|Grailbird\.data)\.[\w.]+\s*=")
JSON_OBJECT_START = re.compile(r'\s*(\[\s*){0,2}\{\s*("[^"\n]*"\s*:|$)|\s*\[\s*(\]\s*)?$')
JSON_STRINGS_START = re.compile(r'\s*\[\s*"(?:[^"\\\n]|\\.)*"\s*(,\s*"|\]\s*$)')
INSPECTED_BYTES = 1 << 16
# In a table, unlike in prose, no space follows a delimiter.
DELIMITED_LINE = re.compile(rb"[,;|][^\s()]|\t")
HEADER_LINE = re.compile(rb'(\xef\xbb\xbf)?"?[\w.-]*"?([,;|\t]"?[\w.-]+( [\w.-]+){0,2}"?)+\r?\n')
LINE_TIMEOUT_SECONDS, TABLE_TIMEOUT_SECONDS = 0.02, 1.0


def get_format_from_name(name: str) -> str | None:
    """Return the format that the suffix of `name` stands for, ignoring a compression suffix."""
    path = PurePath(name.lower())
    if path.suffix in COMPRESSION_BY_SUFFIX:
        path = PurePath(path.stem)
    return FORMAT_BY_SUFFIX.get(path.suffix)


def get_format_from_signature(signature: bytes) -> str | None:
    """Return the binary format of a file that starts with `signature`, if any."""
    formats = (name for start, name in FORMAT_BY_SIGNATURE.items() if signature.startswith(start))
    return next(formats, None)


def detect_text_format(head: bytes, name: str, options: ReadOptions) -> str:
    """Return the format of the UTF-8 file called `name` that starts with `head`.

    Exports are often misnamed, and Excel saves tables as .txt, so the content comes first.
    """
    text = head[:INSPECTED_BYTES].decode(errors="ignore")
    if SCRIPT_PREFIX.match(text) or JSON_OBJECT_START.match(text):
        return "json"
    named_format = get_format_from_name(name)
    if named_format in ("csv", "tsv", "json", "jsonl"):
        return named_format
    if options.records is not None or JSON_STRINGS_START.match(text):
        return "json"
    layout = detect_delimited_layout(head, options)
    # One column has no delimiter to go by, only the name in its first line.
    is_named_column = (
        named_format is None
        and layout.dialect.delimiter is None
        and layout.header.has_text_name
        and not layout.header.title_count
        and layout.data_offset < len(head)
    )
    is_requested = options.column is not None or options.header is not None
    if not (is_requested or is_named_column or layout.is_tabular):
        return "lines"
    return "tsv" if layout.dialect.delimiter == "\t" else "csv"


def get_head_timeout(head: bytes) -> float | None:
    """Return how many seconds to wait for more than `head` before detecting a pipe's format.

    A line of prose or JSON is answered at once. A table's dialect needs several rows, and a line
    that can only be a header needs at least one, however late: the result is then `None`.
    """
    first_line, newline, rest = head[:INSPECTED_BYTES].partition(b"\n")
    if head.lstrip().startswith((b"{", b"[")):
        return LINE_TIMEOUT_SECONDS
    is_name = is_text_name(first_line.decode(errors="ignore"))
    if not rest and (is_name or HEADER_LINE.fullmatch(first_line + newline)):
        return None
    is_table = not newline or DELIMITED_LINE.search(first_line)
    return TABLE_TIMEOUT_SECONDS if is_table else LINE_TIMEOUT_SECONDS
