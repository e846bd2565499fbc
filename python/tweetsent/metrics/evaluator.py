"""`Evaluator` runs a model on labelled batches, and `evaluate` on one. Both count each text once
overall, once for its language and once for its group."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model, Target
from tweetsent.inference.no_answer import UNIDENTIFIED_LANGUAGE
from tweetsent.inference.predictor import Predictor
from tweetsent.label_sets import encode_label_sets
from tweetsent.labels import choose_spellings, encode_labels, get_label_key, normalize_label
from tweetsent.metrics.counts import ConfusionMatrix, CoverageCounts, MultiLabelCounts
from tweetsent.metrics.results import Evaluation
from tweetsent.utils.typing import Array, Floats, Indices, ModelName, Texts

MAX_GROUPS = 10_000


def evaluate(
    model: Predictor | ModelName | None,
    texts: Texts,
    labels: Iterable[object],
    *,
    task: str | None = None,
    target: Target = None,
    features: ArrayLike | None = None,
    by: Iterable[object] | None = None,
) -> Evaluation:
    """Compare a model's labels with true ones.

    Args:
        model: A bundled name, a model directory or a loaded model. `None` is the fastest bundled
            model that supports `task` and `target`.
        texts: Any iterable or column of texts.
        labels: A class name for each text. Case and outer spaces are ignored, and 1.0 is 1. For a
            multi-label task: a collection of names for each text, or a matrix of 0 and 1.
        task, target, features: As for `Model.predict`.
        by: A value for each text, such as its source. Each value gets metrics of its own.

    Returns:
        Accuracy, macro averages, metrics by class, the confusion matrix, accuracy against
        coverage, and the same for each group and each detected language.

    Raises:
        ValueError: A label is not one of the task's classes, the numbers of texts, labels and
            `by` values differ or are 0, `by` has over 10,000 distinct values, or as for `predict`.
    """
    if isinstance(by, str):
        raise TypeError(f"by must have a value for each text, as in df[{by!r}].")
    evaluator = Evaluator(model, task, has_target=target is not None)
    evaluator.add(texts, labels, target=target, features=features, by=by)
    return evaluator.evaluate()


class _Rows(NamedTuple):
    """`true` and `predicted` are class indices or, if multi-label, matrices of booleans."""

    true: Array
    predicted: Array
    confidences: Floats

    def take(self, indices: Indices) -> Self:
        return type(self)(*(column[indices] for column in self))


class _Totals:
    """All counts of one set of texts."""

    def __init__(self, classes: Sequence[str], multi_label: bool) -> None:
        self._labels = MultiLabelCounts(classes) if multi_label else ConfusionMatrix(classes)
        self._coverage = CoverageCounts()

    def add(self, rows: _Rows) -> None:
        is_correct = rows.true == rows.predicted
        if isinstance(self._labels, MultiLabelCounts):
            self._labels.add(rows.true, rows.predicted, ~np.isnan(rows.confidences))
            is_correct = is_correct.all(axis=1)
        else:
            self._labels.add(rows.true, rows.predicted)
        self._coverage.add(rows.confidences, is_correct)

    def evaluate(self) -> Evaluation:
        evaluation = self._labels.evaluate()
        return replace(evaluation, coverage=self._coverage.compute_points(evaluation.row_count))


class Evaluator:
    """Accumulates the metrics of one task of one model. The arguments are those of `evaluate`.

    Attributes:
        classes: The task's classes.
        multi_label: Whether a text has a set of classes.
        row_count: The number of texts so far.
    """

    def __init__(
        self, model: Predictor | ModelName | None, task: str | None, *, has_target: bool
    ) -> None:
        self.predictor: Predictor
        self._task = self._model_version = self._thresholds = None
        if isinstance(model, Model | str | os.PathLike | None):
            self.predictor = loaded = select_model(model, [task], has_target=has_target)
            self._task, self._model_version = task or loaded.tasks[0], loaded.version
            # An empty call checks the task before any label is read.
            spec = loaded.predict([], task=task, target=[] if has_target else None).task
            self.classes, self._thresholds = spec.classes, spec.thresholds
        elif task is None and not has_target:
            self.predictor, self.classes = model, model.classes
        else:
            raise InputError(f"`task` and `target` need a Model, not {type(model).__name__}.")
        self.multi_label, self.row_count = self._thresholds is not None, 0
        self._overall = _Totals(self.classes, self.multi_label)
        self._by_language: dict[str, _Totals] = {}
        self._by_group: dict[str, _Totals] = {}
        self._group_spellings: Counter[str] = Counter()

    def add(
        self,
        texts: Texts,
        labels: Iterable[object],
        *,
        target: Target = None,
        features: ArrayLike | None = None,
        by: Iterable[object] | None = None,
    ) -> None:
        """Predict and count one batch."""
        true = (encode_label_sets if self.multi_label else encode_labels)(labels, self.classes)
        group_keys = None if by is None else self._to_group_keys(by, len(true))
        if isinstance(self.predictor, Model):
            predictions = self.predictor.predict(
                texts, task=self._task, target=target, features=features
            )
        else:
            predictions = self.predictor.predict(texts)
        if len(predictions) != len(true):
            raise ValueError(
                f"Got {len(predictions)} texts and {len(true)} labels; "
                "evaluate needs one label for each text."
            )
        predicted = (
            predictions.codes
            if self._thresholds is None
            else predictions.probabilities >= self._thresholds
        )
        rows = _Rows(true, predicted, predictions.confidence)
        self.row_count += len(true)
        self._overall.add(rows)
        languages = [language or UNIDENTIFIED_LANGUAGE for language in _core.LANGUAGES]
        self._add_groups(self._by_language, rows, languages, predictions.language_codes)
        if group_keys:
            self._add_groups(self._by_group, rows, *group_keys)

    def evaluate(self) -> Evaluation:
        """Return the metrics so far. Raises `ValueError` if there is no text yet."""
        if not self.row_count:
            raise ValueError("evaluate needs at least one text.")
        spellings = choose_spellings(self._group_spellings)
        return replace(
            self._overall.evaluate(),
            by_group=_evaluate_groups({spellings[k]: t for k, t in self._by_group.items()}),
            by_language=_evaluate_groups(self._by_language),
            task=self._task,
            model_version=self._model_version,
        )

    def _to_group_keys(self, by: Iterable[object], row_count: int) -> tuple[list[str], Indices]:
        """Return the distinct keys, and each row's index in them. Spellings merge as labels do."""
        values = by.to_pylist() if hasattr(by, "to_pylist") else by
        cells = ["" if _core.is_missing(value) else str(value) for value in values]
        if len(cells) != row_count:
            raise ValueError(f"Got {row_count} labels, but by has {len(cells)} values.")
        key_indices: dict[str, int] = {}
        cell_indices: dict[str, int] = {}
        for cell, count in Counter(cells).items():
            self._group_spellings[normalize_label(cell)] += count
            if len(self._group_spellings) > MAX_GROUPS:
                raise InputError(f"`by` has over {MAX_GROUPS:,} distinct values.")
            cell_indices[cell] = key_indices.setdefault(get_label_key(cell), len(key_indices))
        return list(key_indices), np.array([cell_indices[cell] for cell in cells], np.intp)

    def _add_groups(
        self, groups: dict[str, _Totals], rows: _Rows, keys: Sequence[str], key_indices: Array
    ) -> None:
        for key_index, row_indices in _group_row_indices(key_indices):
            if (key := keys[key_index]) not in groups:
                groups[key] = _Totals(self.classes, self.multi_label)
            groups[key].add(rows.take(row_indices))


def _group_row_indices(values: Array) -> Iterator[tuple[int, Indices]]:
    """Yield each distinct value with the indices of its rows."""
    order = values.argsort(kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts)[1:], strict=True)


def _evaluate_groups(groups: dict[str, _Totals]) -> dict[str, Evaluation]:
    evaluations = [(name, totals.evaluate()) for name, totals in groups.items()]
    return dict(sorted(evaluations, key=lambda item: (-item[1].row_count, item[0])))
