"""`ArrayBuilder`: concatenates arrays as they arrive, so they are never all held at once."""

from collections.abc import Iterable
from operator import length_hint

import numpy as np
from numpy.typing import NDArray

from tweetsent.utils.typing import Texts


class ArrayBuilder[Scalar: np.generic]:
    def __init__(self, texts: Texts | None, dtype: type[Scalar], *row_shape: int) -> None:
        """Reserve one row for each of `texts`, if their number is known."""
        capacity = 1 if isinstance(texts, str) else length_hint(texts)
        self._array = np.empty((capacity, *row_shape), dtype)
        self._row_count = 0

    def append(self, rows: NDArray[Scalar]) -> None:
        start, self._row_count = self._row_count, self._row_count + len(rows)
        if self._row_count > len(self._array):
            self._resize(self._row_count + start // 8)
        self._array[start : self._row_count] = rows

    def finish(self) -> NDArray[Scalar]:
        if self._row_count < len(self._array):
            self._resize(self._row_count)
        return self._array

    def concatenate(self, parts: Iterable[NDArray[Scalar]]) -> NDArray[Scalar]:
        for part in parts:
            self.append(part)
        return self.finish()

    def _resize(self, row_count: int) -> None:
        # No view of the array outlives a statement here, so it can be resized in place.
        self._array.resize((row_count, *self._array.shape[1:]), refcheck=False)
