"""`clean_file`: copies files of posts row by row, adding each row's cleaned text."""

from typing import Unpack

import pyarrow as pa

from tweetsent.files.opening import FilePath, Inputs, ProgressCallback, open_source, to_output
from tweetsent.files.output import Output
from tweetsent.files.source import Batch
from tweetsent.text.cleaning import clean
from tweetsent.text.options import Options

DEFAULT_COLUMN_NAME = "clean_text"


def clean_file(
    inputs: Inputs,
    output: Output | FilePath,
    *,
    name: str = DEFAULT_COLUMN_NAME,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> int:
    """Write every row of `inputs` to `output` with its cleaned text, in constant memory.

    Args:
        inputs: A path, several paths, or a `Source` with its own `ReadOptions`.
        output: A path or an `Output`.
        name: The name of the new column.
        threads: The maximum number of threads; by default every allowed core.
        progress: Called with the row count of each finished batch.
        **options: The cleaning options of `tweetsent.clean`.

    Returns:
        The number of rows written.

    Raises:
        InputError: An input is invalid, or the output would lose part of an input.
        OSError: A file cannot be read or written.
    """
    row_count = 0

    def compute_columns(batch: Batch) -> list[pa.Array]:
        nonlocal row_count
        row_count += len(batch.rows)
        cleaned_texts = clean(batch.texts, threads=threads, **options)
        if progress:
            progress(len(batch.rows))
        return [cleaned_texts]

    with open_source(inputs) as source:
        to_output(output).write(source, [name], compute_columns)
    return row_count
