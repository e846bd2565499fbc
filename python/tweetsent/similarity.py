"""`find_similar`: the posts in files that are closest to a query, in one pass and in constant
memory. Importing this loads pyarrow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tweetsent.errors import InputError
from tweetsent.files.opening import Inputs, ProgressCallback, open_source
from tweetsent.files.source import Batch
from tweetsent.inference.loading import get_or_load_model
from tweetsent.inference.model import Model
from tweetsent.text.deduplication import get_duplicate_keys
from tweetsent.utils.typing import Floats, ModelName
from tweetsent.utils.validation import validate_integer

__all__ = ["SimilarPost", "find_similar"]

DEFAULT_MATCH_COUNT = 10
DEFAULT_LEXICAL_WEIGHT = 0.75
# Bounds the memory of the embeddings.
MAX_EMBEDDED_ROWS = 8192


@dataclass(frozen=True)
class SimilarPost:
    """A post, its cosine similarity to the query, and its location."""

    similarity: float
    text: str
    input_name: str
    line_number: int
    """Or the row number, in Parquet and xlsx."""
    label: str | None = None


def find_similar(
    post: str,
    inputs: Inputs,
    model: Model | ModelName = "cnn",
    *,
    k: int = DEFAULT_MATCH_COUNT,
    words: float = DEFAULT_LEXICAL_WEIGHT,
    progress: ProgressCallback | None = None,
) -> list[SimilarPost]:
    """Find the posts in `inputs` whose embeddings are closest to that of `post`.

    Args:
        post: The query.
        inputs: A path, several paths, or a `tweetsent.files.Source`.
        model: A bundled name, a model directory or a loaded model.
        k: The maximum number of results.
        words: The lexical weight, as in `Model.embed`: 0 compares sentiment, and 1 words.
        progress: Called with the row count of each finished batch.

    Returns:
        The closest posts first, and the earlier of two equally close ones. Of duplicates, only the
        closest is included. Posts with no embedding are never included.

    Raises:
        InputError: `post` has no embedding, or an input is invalid.
        OSError: A file cannot be read.
    """
    k, model = validate_integer("k", k), get_or_load_model(model)
    (query,) = model.embed(post, words=words)
    if not query.any():
        reason = model.predict(post).reason[0]
        raise InputError(
            f"The post has no embedding (reason={reason!r}): it is blank, is in a language that "
            "the model does not read, or has too few known words."
        )
    matches: list[SimilarPost] = []
    with open_source(inputs) as source:
        for batch in source:
            for row_indices, similarities in _compute_similarities(batch, model, query, words):
                matches = _merge_matches(matches, batch, row_indices, similarities, k)
            if progress:
                progress(len(batch.rows))
    labels = model.predict([match.text for match in matches]).label
    return [replace(match, label=label) for match, label in zip(matches, labels, strict=True)]


def _compute_similarities(
    batch: Batch, model: Model, query: Floats, lexical_weight: float
) -> Iterator[tuple[NDArray[np.int32], Floats]]:
    """Yield row indices and similarities of the distinct texts that have an embedding."""
    first_indices = pc.index_in(pc.unique(batch.texts), batch.texts).to_numpy()
    for start in range(0, len(first_indices), MAX_EMBEDDED_ROWS):
        row_indices = first_indices[start : start + MAX_EMBEDDED_ROWS]
        embeddings = model.embed(batch.texts.take(row_indices), words=lexical_weight)
        # With one query, building an `Index` costs several times as much as this product.
        similarities = np.einsum("ij,j->i", embeddings, query)
        has_embedding = similarities != 0
        has_embedding[~has_embedding] = embeddings[~has_embedding].any(axis=1)
        yield row_indices[has_embedding], similarities[has_embedding]


def _merge_matches(
    matches: list[SimilarPost],
    batch: Batch,
    row_indices: NDArray[np.int32],
    similarities: Floats,
    k: int,
) -> list[SimilarPost]:
    """Return the `k` closest distinct posts among `matches` and the given rows of `batch`."""
    order = np.argsort(-similarities, kind="stable")
    start, step = 0, k
    # Duplicates can displace any number of candidates, so they are taken in growing slices.
    while start < len(order) and (
        len(matches) < k or similarities[order[start]] > matches[-1].similarity
    ):
        selected = order[start : start + step]
        rows = row_indices[selected]
        columns = similarities[selected], batch.texts.take(rows), batch.rows.line_numbers[rows]
        candidates = matches + [
            SimilarPost(similarity, text, batch.info.name, line_number)
            for similarity, text, line_number in zip(*(c.tolist() for c in columns), strict=True)
        ]
        candidates.sort(key=lambda match: -match.similarity)
        distinct: dict[str, SimilarPost] = {}
        keys = get_duplicate_keys([candidate.text for candidate in candidates])
        for key, candidate in zip(keys, candidates, strict=True):
            distinct.setdefault(key, candidate)
        matches = list(distinct.values())[:k]
        start, step = start + step, 2 * step
    return matches
