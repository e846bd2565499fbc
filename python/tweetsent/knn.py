"""`fit_knn`: labelled texts in, a model directory out, with no training and no PyTorch."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from tweetsent.index import Index
from tweetsent.inference.loading import get_or_load_model, load, remove_language_check
from tweetsent.inference.model import KnnModel, Model
from tweetsent.inference.neighbors import Examples, sum_class_weights
from tweetsent.labels import EncodedLabels
from tweetsent.metrics import ConfusionMatrix
from tweetsent.storage.config import DEFAULT_TASK, KnnSpec, TaskSpec
from tweetsent.storage.directory import (
    EXAMPLES_FILE,
    FORMAT_2_WEIGHTS_FILE,
    INDEX_FILE,
    WEIGHTS_FILE,
    ModelArtifacts,
    check_replaceable,
)
from tweetsent.storage.training_record import add_training_record
from tweetsent.text.chunking import MAX_CHUNK_ROWS, collect_labeled_texts
from tweetsent.text.deduplication import get_duplicate_keys
from tweetsent.text.language import infer_languages
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Floats, Indices, ModelName, Texts
from tweetsent.utils.validation import validate_integer

K_CANDIDATES = (1, 3, 5, 10, 20, 40, 80, 160)
# A tie goes to the first: where words do as well as the network, the classes are not sentiments.
LEXICAL_WEIGHT_CANDIDATES = (1.0, 0.75, 0.5, 0.25, 0.0)
MAX_VALIDATION_TEXTS, MAX_OUT_OF_FOLD_TEXTS = 2_000, 5_000


def fit_knn(
    texts: Texts,
    labels: Iterable[Any],
    out: str | os.PathLike[str],
    *,
    base: Model | ModelName = "cnn",
    classes: Sequence[object] | None = None,
    k: int | None = None,
    words: float | None = None,
) -> KnnModel:
    """Save a k-nearest-neighbors classifier. Its directory holds a copy of the texts.

    Args:
        texts: Any iterable or column of texts.
        labels: A class name for each text.
        out: The model directory to write.
        base: The model that makes the embeddings.
        classes: The class names from lowest to highest, if their order is not a known one.
        k: The number of neighbors that vote; by default chosen by leave-one-out validation.
        words: The lexical weight, as in `Model.embed`; by default chosen in the same way.

    Returns:
        The model, as `load(out)` would return it.

    Raises:
        FileExistsError: `out` holds something other than a model.
        ValueError: A label is missing, a class has no readable text, or `k` is too large.
    """
    model, output_directory = get_or_load_model(base), Path(out).expanduser().resolve()
    check_replaceable(output_directory)
    encoded = EncodedLabels.from_labels(labels, classes)
    all_texts = collect_labeled_texts(texts, len(encoded.class_indices))
    # The examples decide which languages the new model reads.
    model = remove_language_check(model)
    rows = np.flatnonzero(_find_readable(model, all_texts))
    examples = Examples([all_texts[row] for row in rows], encoded.class_indices[rows].tolist())
    if missing := set(encoded.classes) - {encoded.classes[index] for index in examples.labels}:
        raise ValueError(f"The model can read none of the texts labelled {min(missing)!r}.")

    spec, recall = _choose_spec(model, examples, encoded.classes, k, words)
    config = dataclasses.replace(
        model.config,
        languages=infer_languages(examples.texts),
        tasks={DEFAULT_TASK: TaskSpec(encoded.classes, encoded.ordered)},
        knn=spec,
    )
    vectors = model.embed(examples.texts, words=spec.lexical_weight)
    files = {**model.artifacts.files, INDEX_FILE: Index(vectors, threads=1).to_bytes()}
    files[EXAMPLES_FILE] = msgspec.json.encode(examples)
    for name in WEIGHTS_FILE, FORMAT_2_WEIGHTS_FILE:
        files.pop(name, None)
    if spec.k >= len(rows):
        raise ValueError(f"k={spec.k} must be less than the {len(rows)} readable texts.")
    card = (
        f"The {spec.k} nearest of {len(rows):,} labelled texts vote, with "
        f"`words={spec.lexical_weight}`. "
        + ("" if recall is None else f"Leave-one-out macro recall is {recall:.1%}. ")
        + f"{len(all_texts) - len(rows):,} unreadable texts were left out.\n\n"
        f"`{EXAMPLES_FILE}` holds the texts themselves, so share this directory only as you would "
        "share them."
    )
    artifacts = add_training_record(
        ModelArtifacts(config, files),
        examples.texts,
        out_of_fold=_predict_out_of_fold(model, examples, vectors, spec.k),
        base=model.artifacts,
    )
    with write_atomically(output_directory) as temporary_directory:
        artifacts.write(temporary_directory)
        artifacts.write_card(temporary_directory, output_directory.name, card)
    return cast(KnnModel, load(output_directory, threads=model.threads))


def _find_readable(model: Model, texts: list[str]) -> NDArray[np.bool_]:
    # With both parts of the embedding, since the base of `arch="knn"` may have an empty network.
    parts = (model.embed(part, words=0.5) for part in batched(texts, MAX_CHUNK_ROWS, strict=False))
    return np.fromiter(chain.from_iterable(part.any(axis=1) for part in parts), bool, len(texts))


def _choose_spec(
    model: Model,
    examples: Examples,
    classes: Sequence[str],
    k: int | None,
    lexical_weight: float | None,
) -> tuple[KnnSpec, float | None]:
    """Return the best values for those that are `None`, and any measured macro recall."""
    if k is not None and lexical_weight is not None:
        return KnnSpec(validate_integer("k", k), float(lexical_weight)), None
    k_values = K_CANDIDATES if k is None else (validate_integer("k", k),)
    weights = LEXICAL_WEIGHT_CANDIDATES if lexical_weight is None else (float(lexical_weight),)
    rows = _find_distinct_rows(examples.texts)
    texts, class_indices = [examples.texts[row] for row in rows], np.take(examples.labels, rows)
    recalls = {
        KnnSpec(k_value, weight): recall
        for weight in weights
        for k_value, recall in _compute_leave_one_out_recalls(
            model.embed(texts, words=weight), class_indices, classes, k_values, model.threads
        ).items()
    }
    default = KnnSpec(k_values[0], float(lexical_weight or 0))
    best = max(recalls, key=recalls.__getitem__, default=default)
    return best, recalls.get(best)


def _find_distinct_rows(texts: list[str]) -> Indices:
    """Return one row for each set of copies, since a copy of a left-out text leaks its label."""
    return np.array(list({key: row for row, key in enumerate(get_duplicate_keys(texts))}.values()))


def _predict_out_of_fold(model: Model, examples: Examples, vectors: Floats, k: int) -> Floats:
    """Return leave-one-out probabilities for a sample of the examples, and NaN for the rest."""
    rows, class_count = _find_distinct_rows(examples.texts), max(examples.labels) + 1
    probabilities = np.full((len(vectors), class_count), np.nan, np.float32)
    sample = _sample_rows(len(rows), MAX_OUT_OF_FOLD_TEXTS)
    class_indices = np.take(examples.labels, rows)
    votes = _vote_leave_one_out(
        vectors[rows], class_indices, class_count, sample, [k], model.threads
    )
    probabilities[rows[sample]] = votes.get(k, np.nan)
    return probabilities


def _compute_leave_one_out_recalls(
    vectors: Floats,
    class_indices: Indices,
    classes: Sequence[str],
    k_values: Sequence[int],
    threads: int | None,
) -> dict[int, float]:
    """Return the macro recall on a sample of the texts, for each k that there are enough for."""
    sample, recalls = _sample_rows(len(vectors), MAX_VALIDATION_TEXTS), {}
    votes = _vote_leave_one_out(vectors, class_indices, len(classes), sample, k_values, threads)
    for k, shares in votes.items():
        matrix = ConfusionMatrix(classes)
        matrix.add(class_indices[sample], shares.argmax(axis=1))
        recalls[k] = matrix.evaluate().macro_recall
    return recalls


def _sample_rows(row_count: int, max_count: int) -> Indices:
    return np.random.default_rng(0).permutation(row_count)[:max_count]


def _vote_leave_one_out(
    vectors: Floats,
    class_indices: Indices,
    class_count: int,
    sample: Indices,
    k_values: Sequence[int],
    threads: int | None,
) -> dict[int, Floats]:
    """Return the other rows' votes on each row of `sample`, for each k there are enough for."""
    k_values = [k for k in k_values if k + 2 <= len(vectors)]
    if not k_values:
        return {}
    similarities, rows = Index(vectors, threads=threads).search(vectors[sample], max(k_values) + 2)
    # Each query's own row moves to the end.
    order = np.argsort(rows == sample[:, None], axis=1, kind="stable")
    similarities = np.take_along_axis(similarities, order, axis=1)
    neighbor_classes = class_indices[np.take_along_axis(rows, order, axis=1)]
    class_sizes = np.bincount(class_indices, minlength=class_count)
    return {
        k: sum_class_weights(similarities[:, : k + 1], neighbor_classes[:, : k + 1], class_sizes)
        for k in k_values
    }
