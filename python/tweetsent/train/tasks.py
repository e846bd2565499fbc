"""The labels of one task: `Task` as a user gives them, and `TaskLabels` as training uses them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.label_sets import encode_label_sets, split_label_set
from tweetsent.labels import EncodedLabels, encode_labels, merge_spellings
from tweetsent.storage.config import Activation, TaskSpec
from tweetsent.utils.features import get_feature_names, to_feature_matrix
from tweetsent.utils.typing import Floats, Indices

BALANCE_METHODS = ("weights", "oversample", "undersample", "smote", "none")
DEFAULT_THRESHOLD = 0.5

type Balance = str | Mapping[Any, float]
"""One of `BALANCE_METHODS`, or a weight for each class."""


@dataclass(frozen=True)
class Task:
    """A task's labels with its options. `fit` takes one wherever it takes a column of labels.

    Attributes:
        labels: For each text a class name, or a collection of class names if several can apply.
            Or a matrix with one probability for each text and class.
        classes: As for `fit`.
        multi_label: Whether the classes are independent. By default they are if `labels` holds
            collections, or is a matrix of 0 and 1 whose rows do not all sum to 1.
        weight: The factor of this task's loss, among several tasks.

    Raises:
        ValueError: `weight` is not positive.
    """

    labels: Iterable[Any]
    classes: Sequence[object] | None = None
    multi_label: bool | None = None
    weight: float = 1

    def __post_init__(self) -> None:
        if not 0 < self.weight < np.inf:
            raise InputError(f"`weight` must be a positive number, got {self.weight!r}.")


@dataclass(frozen=True)
class TaskLabels:
    spec: TaskSpec
    probabilities: Floats
    """A row for each text: its soft label, or 1 for each of its classes. NaN is a missing label."""
    is_soft: bool = False
    weight: float = 1

    @classmethod
    def from_task(cls, task: Task, *, allow_missing: bool) -> Self:
        """Find the classes of training labels, and encode them."""
        classes = None if task.classes is None else tuple(map(str, task.classes))
        values, multi_label = _collect_labels(task.labels, classes), task.multi_label
        if isinstance(values, np.ndarray):
            multi_label = _is_indicator_matrix(values) if multi_label is None else multi_label
            # The order of a table's columns is no order of classes, which soft labels need.
            classes = classes or (get_feature_names(task.labels) if multi_label else None)
            spec = _create_spec(classes or (), values.shape[1], multi_label)
        elif multi_label or (multi_label is None and any(map(_is_collection, values))):
            names = [name for value in values for name in split_label_set(value) or ()]
            classes = classes or tuple(sorted(set(merge_spellings(names))))
            _check_class_count(len(classes), len(values))
            spec = _create_spec(classes, len(classes), multi_label=True)
        else:
            present = [value for value in values if not (allow_missing and _is_missing(value))]
            encoded = EncodedLabels.from_labels(present, task.classes)
            _check_class_count(len(encoded.classes), len(present))
            spec = TaskSpec(encoded.classes, encoded.ordered)
        labels = cls.encode(values, spec, allow_missing=allow_missing)
        return replace(labels, weight=task.weight)

    @classmethod
    def encode(cls, labels: Iterable[Any], spec: TaskSpec, *, allow_missing: bool) -> Self:
        """Encode labels whose classes are those of `spec`."""
        values, class_count = _collect_labels(labels, spec.classes), len(spec.classes)
        is_multi_label = spec.activation == Activation.SIGMOID
        if isinstance(values, np.ndarray):
            _validate_matrix(values, class_count, is_multi_label)
            is_soft = not (is_multi_label and np.isin(values[~np.isnan(values)], (0, 1)).all())
            encoded = cls(spec, values, is_soft)
        else:
            is_missing = np.fromiter(map(_is_missing, values), bool, len(values))
            # A placeholder keeps the row numbers in error messages right.
            placeholder = () if is_multi_label else spec.classes[0]
            pairs = zip(values, is_missing, strict=True)
            filled = [placeholder if missing else value for value, missing in pairs]
            if is_multi_label:
                matrix = encode_label_sets(filled, spec.classes).astype(np.float32)
            else:
                matrix = np.eye(class_count, dtype=np.float32)[encode_labels(filled, spec.classes)]
            matrix[is_missing] = np.nan
            encoded = cls(spec, matrix)
        if not (allow_missing or encoded.is_labeled.all()):
            raise InputError(
                f"Row {encoded.is_labeled.argmin()} has no label. Drop such rows, or label them."
            )
        return encoded

    @property
    def is_multi_label(self) -> bool:
        return self.spec.activation == Activation.SIGMOID

    @cached_property
    def is_labeled(self) -> NDArray[np.bool_]:
        return np.logical_not(np.isnan(self.probabilities).all(1))

    @cached_property
    def class_indices(self) -> Indices:
        """The most probable class of each row. It is arbitrary where the label is missing."""
        indices: Indices = self.probabilities.argmax(1)
        return indices

    @property
    def strata(self) -> Indices:
        """Each row's class. If multi-label: its rarest class, or `len(classes)` for none."""
        if not self.is_multi_label:
            return self.class_indices
        applies = self.probabilities >= DEFAULT_THRESHOLD
        rarest = np.where(applies, applies.sum(0), np.inf).argmin(1)
        strata: Indices = np.where(applies.any(1), rarest, len(self.spec.classes))
        return strata

    def select_rows(self, row_indices: Indices) -> Self:
        return replace(self, probabilities=self.probabilities[row_indices])

    def mask_rows(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return these labels with those of the other rows missing."""
        return replace(self, probabilities=np.where(is_kept[:, None], self.probabilities, np.nan))

    @property
    def default_balance(self) -> str:
        """Soft labels have their teacher's balance, and a multi-label task has thresholds."""
        return "none" if self.is_soft or self.is_multi_label else "weights"

    def compute_class_weights(self, balance: Balance) -> Floats:
        """Return each class's weight in the loss. Balanced weights optimize macro recall."""
        if isinstance(balance, Mapping):
            return self._order_class_weights(balance)
        if balance == "none" or self.is_multi_label or not self.is_labeled.any():
            return np.ones(len(self.spec.classes), np.float32)
        frequencies = self.probabilities[self.is_labeled].mean(0)
        return np.array([1 / (len(frequencies) * f) if f else 0 for f in frequencies], np.float32)

    def _order_class_weights(self, weights: Mapping[Any, float]) -> Floats:
        classes = self.spec.classes
        error = InputError(
            f"`balance` must give one positive weight to each of {list(classes)}, "
            f"got {dict(weights)}."
        )
        try:
            indices = encode_labels(weights, classes)
        except ValueError:
            raise error from None
        values = np.array(list(weights.values()), np.float32)
        if sorted(indices) != list(range(len(classes))) or not (values > 0).all():
            raise error
        return values[np.argsort(indices)]


def create_multi_label_spec(classes: tuple[str, ...]) -> TaskSpec:
    thresholds = (DEFAULT_THRESHOLD,) * len(classes)
    return TaskSpec(classes, activation=Activation.SIGMOID, thresholds=thresholds)


def _collect_labels(labels: Any, classes: Sequence[str] | None) -> list[Any] | Floats:
    """Return a matrix, also for nested lists of probabilities, or else a list of Python values.

    A table that has a column for each of `classes` is read by name.
    """
    if getattr(labels, "ndim", 1) == 2 or hasattr(labels, "columns"):
        try:
            is_named = set(classes or ()) == set(get_feature_names(labels) or ())
            return to_feature_matrix(labels, len(labels), classes if is_named else None)
        except InputError:
            raise InputError(
                "A matrix in `labels` must hold only numbers. Pass one column, or for several "
                "tasks a dictionary of columns."
            ) from None
    # Arrow and polars iterate over their own scalar and list types.
    to_list = getattr(labels, "to_pylist", None) or getattr(labels, "to_list", None)
    values = list(to_list() if to_list else labels)
    if values and all(_is_probability_row(row) and len(row) == len(values[0]) for row in values):
        return np.array(values, np.float32)
    return values


def _is_probability_row(row: Any) -> bool:
    is_sequence = isinstance(row, list | tuple | np.ndarray) and len(row) > 1
    return is_sequence and all(
        isinstance(x, Real | np.bool_) and not abs(float(x)) > 1 for x in row
    )


def _is_collection(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


def _is_missing(value: object) -> bool:
    return _core.is_missing(value) or (isinstance(value, str) and not value.strip())


def _is_indicator_matrix(matrix: Floats) -> bool:
    values, sums = matrix[~np.isnan(matrix)], matrix.sum(1)
    return set(np.unique(values)) == {0, 1} and bool((sums[~np.isnan(sums)] != 1).any())


def _create_spec(classes: tuple[str, ...], column_count: int, multi_label: bool) -> TaskSpec:
    if len(classes) != column_count:
        raise InputError(f"`classes` must name the {column_count} columns of `labels`.")
    return create_multi_label_spec(classes) if multi_label else TaskSpec(classes, ordered=True)


def _check_class_count(class_count: int, label_count: int) -> None:
    if class_count > max(label_count // 2, 2):
        raise InputError(
            f"The {label_count:,} labels have {class_count:,} distinct values, "
            "too many to be classes."
        )


def _validate_matrix(matrix: Floats, class_count: int, is_multi_label: bool) -> None:
    if matrix.shape[1] != class_count:
        raise InputError(f"`classes` must name the {matrix.shape[1]} columns of `labels`.")
    if is_multi_label:
        if ((matrix < 0) | (matrix > 1)).any():
            raise InputError("Each value of a multi-label matrix in `labels` must be from 0 to 1.")
        return
    rows = matrix[~np.isnan(matrix).all(1)]
    if not ((rows >= 0).all() and np.allclose(rows.sum(1), 1, atol=0.01)):
        raise InputError(
            "Each row of `labels` must hold probabilities that sum to 1. "
            "For independent classes, pass Task(labels, classes, multi_label=True)."
        )
