"""`Index`: exact nearest neighbours. Results do not depend on the CPU, the batch or the threads."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tweetsent import _core
from tweetsent.index.projection import TRIAL_QUERY_COUNT, ProjectionScheduler
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.parallel import get_default_thread_count
from tweetsent.utils.validation import validate_integer

# For each thread and call: enough to amortize a scan, and few enough to respond to Ctrl-C.
MIN_QUERIES_PER_CALL, MAX_QUERIES_PER_CALL = 32, 256
MAX_PRODUCTS_PER_CALL = 1 << 35


class Index:
    """An exact nearest-neighbor index over a copy of `vectors`. Threads can share it.

    Args:
        vectors: A matrix of finite numbers, with one vector in each row.
        metric: "cosine", "dot" or "l2".
        threads: The maximum number of threads; by default every allowed core.

    Raises:
        TypeError: `vectors` is not a dense numeric array.
        ValueError: `vectors` is not a matrix or holds an invalid value, or `metric` is unknown.
    """

    def __init__(
        self,
        vectors: ArrayLike,
        metric: Literal["cosine", "dot", "l2"] = "cosine",
        *,
        threads: int | None = None,
    ) -> None:
        vectors = _to_numeric_array("vectors", vectors)
        if vectors.ndim != 2:
            raise ValueError(
                f"vectors must have the shape [rows, dimensions], not {vectors.shape}."
            )
        self._initialize(_core.Index(vectors.shape[1], metric), threads)
        self.add(vectors)

    def _initialize(self, core: _core.Index, threads: int | None) -> Self:
        self._core, self._requested_threads = core, threads
        self._threads = (
            get_default_thread_count() if threads is None else validate_integer("threads", threads)
        )
        self.dimensions, self.metric = core.dimensions, core.metric
        self._scheduler = ProjectionScheduler(core, self._threads)
        return self

    def add(self, vectors: ArrayLike) -> None:
        """Append vectors: all of them or, after an error, none.

        Args:
            vectors: One vector, or a matrix with one in each row.

        Raises:
            TypeError, ValueError: As for the constructor, or the dimensions differ.
        """
        self._core.add(
            _to_float32(self._to_matrix(_to_numeric_array("vectors", vectors))), self._threads
        )

    def search(
        self, queries: ArrayLike, k: int = 10
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Find each query's nearest rows. Ties go to the lower row.

        Args:
            queries: One vector, or a matrix with one in each row.
            k: The number of neighbors, at most `len(self)`.

        Returns:
            The distances and the row indices, nearest first: two matrices, or two vectors for one
            query. The distances are similarities for cosine and dot, and squared for L2.

        Raises:
            TypeError, ValueError: As for `add`, or `k` is out of range.
        """
        array, k = _to_numeric_array("queries", queries), validate_integer("k", k)
        queries, shape = self._to_matrix(array), (*array.shape[:-1], k)
        # Asking for too many neighbours gets the core's error, before memory is allocated.
        if len(queries) <= MIN_QUERIES_PER_CALL or k > len(self):
            distances, rows = self._core.search(_to_float32(queries), 0, k, self._threads)
            return distances.reshape(shape), rows.reshape(shape)
        distances, rows = np.empty(shape, np.float32), np.empty(shape, np.int64)
        self._scheduler.prepare_batch(_to_float32(queries[:TRIAL_QUERY_COUNT]), len(queries), k)
        affordable_count = MAX_PRODUCTS_PER_CALL // (len(self) * self.dimensions)
        step = (
            min(max(affordable_count, MIN_QUERIES_PER_CALL), MAX_QUERIES_PER_CALL) * self._threads
        )
        for start in range(0, len(queries), step):
            batch = slice(start, start + step)
            results = self._core.search(_to_float32(queries[batch]), start, k, self._threads)
            distances[batch], rows[batch] = (array.reshape(-1, k) for array in results)
        return distances, rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index atomically to the file `path`. Raises `OSError` if that fails."""
        with write_atomically(Path(path).expanduser()) as file:
            self._core.save(file)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, threads: int | None = None) -> Self:
        """Verify a saved index and map it into memory. Do not edit the file while it is in use.

        Args:
            path: A file from `save`.
            threads: As for the constructor.

        Returns:
            The index.

        Raises:
            OSError: The file cannot be opened.
            ValueError: It is damaged, or was saved by a later release.
        """
        path = Path(path).expanduser()
        # Python's errors name the path, and Rust's do not.
        path.open("rb").close()
        try:
            return cls.__new__(cls)._initialize(_core.Index.open(path), threads)
        except ValueError as error:
            raise ValueError(f"Cannot load the index {path}: {error}") from None

    def to_bytes(self) -> bytes:
        """Return the bytes that `save` writes."""
        return self._core.to_bytes()

    @classmethod
    def from_bytes(cls, content: bytes, threads: int | None = None) -> Self:
        """Return the index in `content`, from `to_bytes`. Raises `ValueError` if it is damaged."""
        return cls.__new__(cls)._initialize(_core.Index.from_bytes(content), threads)

    def _to_matrix(self, array: NDArray[Any]) -> NDArray[Any]:
        if array.ndim not in (1, 2) or array.shape[-1] != self.dimensions:
            raise ValueError(
                f"Got the shape {array.shape}, but the index has {self.dimensions} dimensions."
            )
        return array.reshape(-1, self.dimensions)

    def __len__(self) -> int:
        return len(self._core)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(), self._requested_threads)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} x {self.dimensions}, {self.metric}, {self._core.kernel()}>"


def _to_numeric_array(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biufO" or (array.ndim == 0 and array.dtype == object):
        raise TypeError(
            f"{name} must be a dense array of real numbers, not a {type(values).__name__} of "
            f"{array.dtype}. `Model.embed` makes one from texts."
        )
    # A column of vectors, as pandas and Arrow hold them.
    return np.array(array.tolist(), np.float32) if array.dtype == object else array


def _to_float32(array: NDArray[Any]) -> NDArray[np.float32]:
    if array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned:
        return array
    # The core names the row of a value that does not fit.
    with np.errstate(over="ignore"):
        return np.array(array, np.float32, order="C")
