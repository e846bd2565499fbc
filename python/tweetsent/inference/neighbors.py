"""`KnnClassifier`: the labelled examples nearest to a text vote on its class."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tweetsent.index import Index
from tweetsent.inference.backends import ChunkResult
from tweetsent.inference.embedding import Embedder
from tweetsent.inference.inputs import ModelInput
from tweetsent.storage.config import KnnSpec, TaskSpec
from tweetsent.storage.directory import EXAMPLES_FILE, INDEX_FILE
from tweetsent.utils.typing import Floats, Indices

# Lets neighbors vote even if all are as similar as neighbor k + 1.
MIN_WEIGHT = 1e-7
# Bounds the memory of one search.
MAX_NEIGHBORS_PER_SEARCH = 1 << 18


class Neighbor(NamedTuple):
    text: str
    label: str
    similarity: float
    weight: float
    """Its share of the vote."""


class Examples(msgspec.Struct):
    """The content of examples.json, in the order of the index's rows."""

    texts: list[str]
    labels: list[int]
    """Class indices."""


class KnnClassifier:
    def __init__(
        self, spec: KnnSpec, task: TaskSpec, files: Mapping[str, bytes], embedder: Embedder
    ) -> None:
        examples = msgspec.json.decode(files[EXAMPLES_FILE], type=Examples)
        # One thread, since the model already spreads chunks over the cores.
        self._index = Index.from_bytes(files[INDEX_FILE], threads=1)
        row_count = len(self._index)
        if not len(examples.texts) == len(examples.labels) == row_count:
            raise ValueError("its examples do not match their index.")
        if set(examples.labels) != set(range(len(task.classes))):
            raise ValueError(f"classes={list(task.classes)} do not match the examples' labels.")
        if spec.k >= row_count:
            raise ValueError(f"k={spec.k} must be less than the {row_count} readable texts.")
        if (expected := embedder.count_dimensions(spec.lexical_weight)) != self._index.dimensions:
            raise ValueError(
                f"config.json implies {expected} dimensions, "
                f"but its index has {self._index.dimensions}."
            )
        self.spec, self._classes, self._embedder = spec, task.classes, embedder
        self._texts, self._class_indices = examples.texts, np.array(examples.labels, np.intp)
        self._class_sizes = np.bincount(self._class_indices)

    def predict(self, chunk: ModelInput, tasks: Sequence[TaskSpec]) -> ChunkResult:
        result = self._embedder.embed(chunk, self.spec.lexical_weight)
        (vectors,) = result.values
        probabilities = np.full((len(vectors), len(self._classes)), np.nan, np.float32)
        rows, step = (
            np.flatnonzero(vectors.any(axis=1)),
            MAX_NEIGHBORS_PER_SEARCH // self.spec.k + 1,
        )
        for batch in np.split(rows, range(step, len(rows), step)):
            similarities, neighbor_rows = self._index.search(vectors[batch], self.spec.k + 1)
            class_indices = self._class_indices[neighbor_rows]
            probabilities[batch] = sum_class_weights(similarities, class_indices, self._class_sizes)
        return result._replace(values=[probabilities] * len(tasks))

    def find_neighbors(self, chunk: ModelInput) -> list[Neighbor]:
        """Return the voters for a chunk of one text; none if it gets no answer."""
        k, (vector,) = self.spec.k, self._embedder.embed(chunk, self.spec.lexical_weight).values
        similarities, rows = self._index.search(vector[vector.any(axis=1)], k + 1)
        weights = compute_neighbor_weights(
            similarities, self._class_indices[rows], self._class_sizes
        )
        columns = (array[:, :k].ravel().tolist() for array in (rows, similarities, weights))
        return [
            Neighbor(self._texts[row], self._classes[self._class_indices[row]], similarity, weight)
            for row, similarity, weight in zip(*columns, strict=True)
        ]


def compute_neighbor_weights(
    similarities: Floats, class_indices: Indices, class_sizes: Indices
) -> NDArray[np.float64]:
    """From `k + 1` neighbors a query, return weights of shape [queries, k] whose rows sum to 1.

    Each is proportional to the neighbor's similarity minus that of neighbor `k + 1`, so rounding
    cannot make a result jump, and is divided by its class's size, so all classes count equally.
    """
    margins = similarities[:, :-1] - similarities[:, -1:] + MIN_WEIGHT
    weights: NDArray[np.float64] = margins / class_sizes[class_indices[:, :-1]]
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def sum_class_weights(similarities: Floats, class_indices: Indices, class_sizes: Indices) -> Floats:
    """Return each class's share of the vote, with the shape [queries, classes]."""
    query_count, class_count = len(class_indices), len(class_sizes)
    cells = class_indices[:, :-1] + class_count * np.arange(query_count)[:, None]
    weights = compute_neighbor_weights(similarities, class_indices, class_sizes)
    sums = np.bincount(cells.ravel(), weights.ravel(), query_count * class_count)
    return sums.astype(np.float32).reshape(-1, class_count)
