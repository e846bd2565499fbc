"""`Output`: writes a source's rows with added columns. An input is replaced only by a file that
holds all of it, in the same dialect."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO

import pyarrow as pa

from tweetsent.errors import InputError
from tweetsent.files import formats
from tweetsent.files.batches import JsonBatch
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.source import Batch, Source
from tweetsent.files.writers.csv import CsvOptions, write_csv
from tweetsent.files.writers.destination import Destination
from tweetsent.files.writers.json import write_json_array, write_json_lines
from tweetsent.files.writers.lines import write_lines
from tweetsent.files.writers.parquet import write_parquet
from tweetsent.files.writers.schema import ExtendedBatch, OutputBatch, join_columns, unify_schemas
from tweetsent.files.writers.xlsx import write_xlsx
from tweetsent.utils.parallel import map_in_threads

FORMATS = ("csv", "json", "jsonl", "lines", "parquet", "tsv", "xlsx")
BINARY_FORMATS = ("parquet", "xlsx")
# By the input's format; any other gives CSV.
DEFAULT_STDOUT_FORMATS = {"lines": "lines", "json": "jsonl", "jsonl": "jsonl", "tsv": "tsv"}
DELIMITERS = {"csv": ",", "tsv": "\t"}
CODECS_WITH_BOM = {
    "utf-8": "utf-8-sig",
    **{f"utf-{bits}-{order}": f"utf-{bits}" for bits in (16, 32) for order in ("le", "be")},
}
# These write the added columns beside each record's own text, and need no common schema.
RECORD_WRITERS = {"lines": write_lines, "json": write_json_array, "jsonl": write_json_lines}


@dataclass(frozen=True)
class _Layout:
    format: str
    encoding: str
    csv_options: CsvOptions


class Output:
    """Where and how to write rows.

    Args:
        path: A file, optionally ending in .gz, .zst, .bz2 or .xz. `None` or "-" is standard
            output.
        output_format: One of `FORMATS`. By default it is that of the file's name, or of the input
            if the file is the input.
        raw: Do not prefix an apostrophe to CSV cells that a spreadsheet would evaluate.

    Raises:
        InputError: `path` is a directory, or the format is unknown or does not suit a terminal.
        OSError: `path` is read-only, or its directory is not writable.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        output_format: str | None = None,
        *,
        raw: bool = False,
    ) -> None:
        if output_format not in (None, *FORMATS):
            raise InputError(f"`output_format` is {output_format!r}, not one of {FORMATS}.")
        self._destination = Destination(path)
        self._requested_format, self._raw = output_format, raw
        self._named_format = formats.get_format_from_name(os.fspath(path or ""))
        self.is_terminal = self._destination.is_terminal
        if self.is_terminal and output_format in BINARY_FORMATS:
            raise InputError(f"A terminal cannot show {output_format}. Name a file with `output`.")

    def write(
        self,
        source: Source,
        names: Sequence[str],
        compute_columns: Callable[[Batch], list[pa.Array]],
        metadata: Mapping[str, str] = {},
        *,
        worker_count: int = 1,
    ) -> list[str]:
        """Write every row of `source`, followed by new columns.

        Args:
            source: The input.
            names: The names of the new columns. If the input has any, all get `_2`, `_3` etc.
            compute_columns: Returns the new columns of a batch. It runs on a worker thread.
            metadata: Parquet footer entries, each stored as `tweetsent.<first new column>.<key>`.
            worker_count: How many batches are computed at once, each on its own thread.

        Returns:
            The names that the new columns were given.

        Raises:
            InputError: An input is invalid, the format is unknown, or the output would replace
                an input and lose part of it. An existing output file is left unchanged.
        """
        is_in_place = self._check_destination(source)

        def extend_batch(named_batch: tuple[Batch, list[str]]) -> tuple[Batch, pa.Table]:
            batch, added_names = named_batch
            return batch, pa.table(compute_columns(batch), added_names)

        # Batches are computed while the previous one is written and the next one is read.
        results = map_in_threads(
            extend_batch,
            _assign_names(source, names),
            threads=worker_count,
            prefetch_count=0 if source.is_live else worker_count + (worker_count > 1),
        )
        with closing(results):
            first_batch, first_added = first_result = next(results)
            added_names: list[str] = first_added.column_names
            layout = self._select_layout(source, first_batch.info, is_in_place)
            batches = ((b.rows, added) for b, added in itertools.chain([first_result], results))
            has_one_schema = len(source.paths) <= 1 and not isinstance(first_batch.rows, JsonBatch)
            footer = {f"tweetsent.{added_names[0]}.{key}": metadata[key] for key in metadata}
            with self._destination.open(layout.encoding) as file:
                self._write_batches(file, batches, layout, has_one_schema, footer)
                if is_in_place:
                    self._check_nothing_is_lost(source.diagnostics, layout.format)
        return added_names

    def _check_destination(self, source: Source) -> bool:
        """Reject a destination that does not suit `source`. Return whether it is the input."""
        destination = self._destination
        if not destination.is_regular_file:
            return False
        is_in_place = any(map(destination.is_same_file, source.stats))
        if destination.path is None:
            if is_in_place:
                raise InputError("Standard output goes to an input file. Use `output` instead.")
        elif is_in_place and len(source.paths) > 1:
            raise InputError(
                f"The output {destination.path} is one of several inputs, and would be replaced "
                "by the rows of all of them. Name another file."
            )
        elif not (is_in_place or self._requested_format or self._named_format):
            raise InputError(
                f"Cannot tell a format from the name {destination.path}. End it in .csv, .tsv, "
                ".jsonl, .json, .parquet, .xlsx or .txt, or pass `output_format`."
            )
        return is_in_place

    def _check_nothing_is_lost(self, inputs: Sequence[ReadDiagnostics], output_format: str) -> None:
        lossy_inputs = [diagnostics for diagnostics in inputs if not diagnostics.is_lossless]
        if lossy_inputs or output_format == "lines":
            causes = "; ".join(message for d in lossy_inputs for message in d.get_warnings())
            default_cause = "its metadata or formatting" if lossy_inputs else "the posts"
            raise InputError(
                f"{self._destination.path} is unchanged: the output would replace it, but lacks "
                f"part of it ({causes or default_cause}). Name another file."
            )

    def _select_layout(self, source: Source, info: InputInfo, is_in_place: bool) -> _Layout:
        output_format = self._requested_format
        if is_in_place:
            output_format = output_format or info.format
        default_format = DEFAULT_STDOUT_FORMATS.get(info.format, "csv")
        output_format = output_format or self._named_format or default_format
        csv_options = CsvOptions(DELIMITERS.get(output_format, ","), escape_formulas=not self._raw)
        encoding = "utf-8"
        if is_in_place and output_format == info.format:
            encoding = info.encoding or encoding
            if info.has_bom:
                encoding = CODECS_WITH_BOM.get(encoding, encoding)
            if dialect := info.csv_dialect:
                csv_options = replace(
                    csv_options,
                    delimiter=dialect.delimiter or csv_options.delimiter,
                    line_terminator=dialect.line_terminator,
                    quoting="all" if dialect.quotes_all else "minimal",
                    has_header=dialect.has_header,
                )
        elif output_format in DELIMITERS and self._destination.file_path:
            # Without a byte-order mark, Excel decodes UTF-8 in the system's legacy code page.
            other_formats = {
                formats.get_format_from_name(path) or info.format for path in source.paths[1:]
            }
            is_delimited = {info.format, *other_formats} <= DELIMITERS.keys()
            if not is_delimited or info.has_bom or info.encoding != "utf-8":
                encoding = "utf-8-sig"
        return _Layout(output_format, encoding, csv_options)

    def _write_batches(
        self,
        file: IO[bytes],
        batches: Iterable[ExtendedBatch],
        layout: _Layout,
        has_one_schema: bool,
        metadata: Mapping[str, str],
    ) -> None:
        if write_records := RECORD_WRITERS.get(layout.format):
            return write_records(file, batches)
        tables: Iterable[OutputBatch] = map(join_columns, batches)
        if not has_one_schema:
            path = self._destination.file_path
            tables = unify_schemas(tables, path and path.resolve().parent)
        if layout.format == "parquet":
            write_parquet(file, tables, metadata)
        elif layout.format == "xlsx":
            write_xlsx(file, tables)
        else:
            write_csv(file, tables, layout.csv_options)


def _assign_names(source: Source, names: Sequence[str]) -> Iterator[tuple[Batch, list[str]]]:
    """Yield each batch with the new columns' names, which the first batch determines."""
    added_names: list[str] = []
    for batch in source:
        if not added_names:
            suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
            candidates = ([name + suffix for name in names] for suffix in suffixes)
            added_names = next(c for c in candidates if not batch.rows.has_any_column(c))
        elif batch.rows.has_any_column(added_names):
            batch.diagnostics.raise_input_error(
                "it has a column that the rows before it lack, and the output already uses that "
                f"name ({' or '.join(added_names)}). Choose another with `name`."
            )
        yield batch, added_names
