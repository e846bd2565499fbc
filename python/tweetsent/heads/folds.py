"""Cross-validation. Copies of a post share a fold, so none is tested on its own label."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tweetsent.heads.base_model import match_base_classes, select_base_task
from tweetsent.inference.loading import remove_language_check
from tweetsent.inference.model import Model
from tweetsent.labels import EncodedLabels, encode_labels
from tweetsent.metrics import ConfusionMatrix, Evaluation
from tweetsent.storage.config import TaskSpec
from tweetsent.storage.training_record import TrainingRecord
from tweetsent.text.deduplication import hash_duplicate_keys
from tweetsent.utils.typing import Floats, Indices, Texts

FOLD_COUNT = 5
# The remaining folds are skipped once this many texts have been tested.
SUFFICIENT_TEST_COUNT = 5_000


class CrossValidation(NamedTuple):
    probabilities: Floats
    """For each text, from a fit that saw no copy of it. NaN if unanswered or not tested."""
    is_tested: NDArray[np.bool_]


def cross_validate(
    predict_fold: Callable[[NDArray[np.bool_]], Floats],
    texts: list[str],
    labels: EncodedLabels,
    seed: int,
) -> CrossValidation:
    """Collect out-of-fold probabilities.

    Args:
        predict_fold: Takes a mask of held-out rows, trains on the other rows, and returns the
            probabilities of the held-out ones.
        texts, labels: All rows.
        seed: The seed of the folds.
    """
    folds = assign_folds(texts, labels.class_indices, seed)
    probabilities = np.full((len(folds), len(labels.classes)), np.nan, np.float32)
    is_tested = np.zeros(len(folds), bool)
    for fold in np.unique(folds):
        is_held_out = folds == fold
        probabilities[is_held_out] = predict_fold(is_held_out)
        is_tested |= is_held_out
        if is_tested.sum() >= SUFFICIENT_TEST_COUNT:
            break
    return CrossValidation(probabilities, is_tested)


def assign_folds(texts: Texts, class_indices: Indices, seed: int) -> Indices:
    """Return each text's fold, from 0 to `FOLD_COUNT` - 1, with each class spread evenly."""
    hashes = hash_duplicate_keys(texts)
    _, first_rows, groups = np.unique(hashes, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = shuffled[np.argsort(class_indices[first_rows[shuffled]], kind="stable")]
    folds: Indices = np.argsort(order)[groups] % FOLD_COUNT
    return folds


def evaluate_probabilities(
    probabilities: Floats, class_indices: Indices, classes: Sequence[str]
) -> Evaluation:
    """Return the metrics of each row's most probable class. A row of NaN is no answer."""
    matrix, is_answered = ConfusionMatrix(classes), ~np.isnan(probabilities[:, 0])
    matrix.add(class_indices, np.where(is_answered, probabilities.argmax(1), len(classes)))
    return matrix.evaluate()


def summarize_validation(
    validation: CrossValidation,
    texts: list[str],
    labels: EncodedLabels,
    base: Model | None,
    task_name: str | None,
) -> str:
    """Return the metrics after training and, if its classes correspond, those of `base`.

    Both are measured on the same texts, without those that `base` was trained on.
    """
    is_tested, sections = validation.is_tested, []
    if base and (record := TrainingRecord.read(base.artifacts)):
        is_tested = is_tested & ~record.match_texts(texts).is_trained
    if not len(rows := np.flatnonzero(is_tested)):
        return "The model is not evaluated: its base was trained on the same texts."
    true_indices = labels.class_indices[rows]
    if base:
        task = TaskSpec(labels.classes, labels.ordered)
        name = select_base_task(base.config, task, task_name)
        base_task = base.config.tasks[name]
        base_indices = match_base_classes(base_task, task)
        if base_indices and base_task.target_output != base_task.output:
            predictions = remove_language_check(base).predict([texts[r] for r in rows], task=name)
            probabilities = predictions.probabilities[:, base_indices]
            metrics = evaluate_probabilities(probabilities, true_indices, labels.classes)
            sections.append(f"Before training, on {len(rows):,} texts:\n{metrics}")
    metrics = evaluate_probabilities(validation.probabilities[rows], true_indices, labels.classes)
    sections.append(
        f"After training, by {FOLD_COUNT}-fold cross-validation on {len(rows):,} held-out texts:\n"
        f"{metrics}"
    )
    return "\n\n".join(sections)


def summarize_leave_one_out(model: Model, texts: Texts, labels: Iterable[object]) -> str:
    """Return the metrics of the out-of-fold predictions that `fit_knn` recorded for `texts`."""
    if record := TrainingRecord.read(model.artifacts):
        probabilities = record.match_texts(texts).out_of_fold
        if len(rows := np.flatnonzero(~np.isnan(probabilities[:, 0]))):
            true_indices = encode_labels(labels, model.classes)[rows]
            metrics = evaluate_probabilities(probabilities[rows], true_indices, model.classes)
            return f"After training, leaving out each of {len(rows):,} texts in turn:\n{metrics}"
    return "The model is not evaluated: there are too few texts that its base was not trained on."
