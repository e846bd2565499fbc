"""Turns the paths that the file functions accept into a `Source` or an `Output`, so that no data
loss goes unreported."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tweetsent.errors import InputError
from tweetsent.files.options import ReadOptions
from tweetsent.files.output import Output
from tweetsent.files.source import Source

type FilePath = str | os.PathLike[str]
type Inputs = Source | FilePath | Sequence[FilePath]
type ProgressCallback = Callable[[int], object]
"""Receives the row count of each finished batch."""


@contextmanager
def open_source(inputs: Inputs) -> Iterator[Source]:
    """Yield `inputs` as a `Source`.

    A caller that passes paths never sees the source's diagnostics, so their warnings are issued
    as `UserWarning` when the block ends.

    Raises:
        InputError: `inputs` is empty.
        OSError: A path does not exist.
    """
    if isinstance(inputs, Source):
        yield inputs
        return
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths:
        raise InputError("inputs is empty: name at least one file.")
    source = Source([os.fspath(Path(path).expanduser()) for path in paths], ReadOptions())
    yield source
    for diagnostics in source.diagnostics:
        for message in diagnostics.get_warnings():
            # The frames are this generator, contextlib, the file function and its caller.
            warnings.warn(f"{diagnostics.name}: {message}", stacklevel=4)


def to_output(output: Output | FilePath) -> Output:
    """Return `output` as an `Output`, with default settings if it is a path."""
    return output if isinstance(output, Output) else Output(output)
