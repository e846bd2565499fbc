"""Chooses a student's class priors. No other step shifts a logit, so nothing is added twice."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from common.student_tasks import SARCASM, SENTIMENT, StudentTask
from tweetsent.train.calibration import Calibration, fit_calibration
from tweetsent.utils.typing import Array, Floats

type Objective = Callable[[Array], float]
"""A score for a confusion matrix whose rows are the true classes."""

SHIFTS = np.linspace(-2, 2, 81)
# The cost of a point of predicted share that is in the wrong class, in points of accuracy.
SHARE_PENALTY = 0.25
# The objective is flat and noisy near its maximum, so the shifts within this of it are averaged.
PLATEAU_HEIGHT = 0.002


def score_sentiment(confusion: Array) -> float:
    """Return the mean of macro recall and accuracy, less a penalty for wrong class shares."""
    shares = confusion / confusion.sum()
    recall = np.mean(shares.diagonal() / shares.sum(1).clip(1e-9))
    share_error = np.abs(shares.sum(0) - shares.sum(1)).sum() / 2
    return float((recall + shares.trace()) / 2 - SHARE_PENALTY * share_error)


def compute_class_f1(confusion: Array) -> Array:
    f1: Array = 2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1)).clip(1)
    return f1


def get_objective(task: StudentTask) -> Objective:
    if task.name == SENTIMENT.name and not task.takes_target:
        return score_sentiment
    if task is SARCASM:
        return lambda confusion: float(compute_class_f1(confusion)[-1])
    return lambda confusion: float(compute_class_f1(confusion).mean())


def choose_calibration(task: StudentTask, sets: Mapping[str, tuple[Floats, Floats]]) -> Calibration:
    """Return the temperature of least cross-entropy, and the biases with the best objective.

    `sets` has the probabilities and the true labels of each of the task's validation sets.
    """
    probabilities, labels = map(np.vstack, zip(*sets.values(), strict=True))
    row_counts = [len(set_labels) for _, set_labels in sets.values()]
    set_weights = np.array([task.validation_weights[name] for name in sets])
    weights_by_set = (set_weights / row_counts * len(labels)).astype(np.float32)
    row_weights = np.repeat(weights_by_set, row_counts)[:, None]
    calibration = fit_calibration(probabilities, labels, row_weights, multi_label=task.multi_label)
    if task.multi_label:
        return calibration

    class_count, is_answered = len(task.classes), ~np.isnan(probabilities[:, 0])
    logits = np.log(probabilities[is_answered].clip(1e-30)) * calibration.scale + calibration.biases
    set_indices = np.repeat(np.arange(len(sets)), row_counts)
    first_cells = ((set_indices * class_count + labels.argmax(1)) * class_count)[is_answered]
    objective, shape = get_objective(task), (len(sets), class_count, class_count)

    def score_shift(shift: Array) -> float:
        counts = np.bincount(first_cells + (logits + shift).argmax(1), minlength=np.prod(shape))
        return float(set_weights @ list(map(objective, counts.reshape(shape))))

    shifts = np.array([(0, *shift) for shift in product(SHIFTS, repeat=class_count - 1)])
    scores = np.array(list(map(score_shift, shifts)))
    best_shift = shifts[scores >= scores.max() - PLATEAU_HEIGHT].mean(0)
    return calibration._replace(biases=(calibration.biases + best_shift).astype(np.float32))
