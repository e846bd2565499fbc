"""`SpillFile`: per-batch values kept on disk, so that a later pass needs little memory."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

MAX_MEMORY_BYTES = 4 << 20


class SpillFile[T]:
    """An append-only sequence in a temporary file that only this process can open.

    Args:
        exit_stack: Deletes the file when it closes.
    """

    def __init__(self, exit_stack: ExitStack) -> None:
        self._file = exit_stack.enter_context(tempfile.SpooledTemporaryFile(MAX_MEMORY_BYTES))  # noqa: SIM115
        self._item_count = 0

    def append(self, item: T) -> None:
        """Store `item`. Every call must precede the first iteration."""
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._item_count += 1

    def __iter__(self) -> Iterator[T]:
        """Yield the items in order. Only one iterator may be active."""
        self._file.seek(0)
        for _ in range(self._item_count):
            yield pickle.load(self._file)
