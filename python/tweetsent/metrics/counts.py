"""The counts behind an `Evaluation`. Each grows batch by batch, in constant memory."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tweetsent.metrics.results import ClassMetrics, CoveragePoint, Evaluation
from tweetsent.utils.intervals import estimate_proportions
from tweetsent.utils.typing import Floats

type Booleans = NDArray[np.bool_]
type Counts = NDArray[np.int64]

CONFIDENCE_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class ConfusionMatrix:
    """Counts pairs of a true and a predicted class."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self.counts = np.zeros((len(classes), len(classes) + 1), np.int64)
        """True classes are rows. The last column counts the texts with no answer."""

    def add(self, true_indices: ArrayLike, predicted_indices: ArrayLike) -> None:
        """A predicted index of `len(classes)` is no answer, as in `Predictions.codes`."""
        cells = np.asarray(true_indices, np.intp), np.asarray(predicted_indices, np.intp)
        np.add.at(self.counts, cells, 1)

    def add_labels(
        self, true_labels: Iterable[str | None], predicted_labels: Iterable[str | None]
    ) -> None:
        """Rows whose true label is `None` are left out. A predicted `None` is no answer."""
        indices = {name: index for index, name in enumerate([*self.classes, None])}
        pairs = zip(true_labels, predicted_labels, strict=True)
        cells = [(indices[true], indices[predicted]) for true, predicted in pairs if true]
        self.add(*np.reshape(cells, (-1, 2)).T)

    def evaluate(self) -> Evaluation:
        """Return the metrics of the pairs so far, of which there must be at least one."""
        confusion = self.counts[:, :-1].copy()
        return _compute_metrics(
            self.classes,
            confusion,
            np.column_stack([confusion.diagonal(), confusion.sum(0), self.counts.sum(1)]),
            correct_count=int(confusion.trace()),
            unanswered_count=int(self.counts[:, -1].sum()),
            row_count=int(self.counts.sum()),
        )


class MultiLabelCounts:
    """Counts a true and a predicted set of classes for each text."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = tuple(classes)
        self._confusion = np.zeros((len(classes), 2, 2), np.int64)
        self._supports = np.zeros(len(classes), np.int64)
        self._correct_count = self._unanswered_count = self._row_count = 0

    def add(self, true_sets: Booleans, predicted_sets: Booleans, is_answered: Booleans) -> None:
        """The sets have the shape [texts, classes]."""
        self._supports += true_sets.sum(axis=0)
        self._row_count += len(is_answered)
        self._unanswered_count += int((~is_answered).sum())
        true, predicted = (
            sets[is_answered].astype(np.intp) for sets in (true_sets, predicted_sets)
        )
        np.add.at(self._confusion, (np.arange(len(self._classes)), true, predicted), 1)
        self._correct_count += int((true == predicted).all(axis=1).sum())

    def evaluate(self) -> Evaluation:
        """Return the metrics of the texts so far, of which there must be at least one."""
        confusion = self._confusion.copy()
        return _compute_metrics(
            self._classes,
            confusion,
            np.column_stack([confusion[:, 1, 1], confusion[:, :, 1].sum(1), self._supports]),
            correct_count=self._correct_count,
            unanswered_count=self._unanswered_count,
            row_count=self._row_count,
        )


class CoverageCounts:
    """Counts the answers, and the correct ones, that reach each of `CONFIDENCE_THRESHOLDS`."""

    def __init__(self) -> None:
        self._counts = np.zeros((len(CONFIDENCE_THRESHOLDS), 2), np.int64)

    def add(self, confidences: Floats, is_correct: Booleans) -> None:
        """A confidence of NaN is no answer."""
        is_kept = confidences >= np.array(CONFIDENCE_THRESHOLDS, np.float32)[:, None]
        self._counts += np.column_stack([is_kept.sum(axis=1), (is_kept & is_correct).sum(axis=1)])

    def compute_points(self, row_count: int) -> tuple[CoveragePoint, ...]:
        rows = zip(CONFIDENCE_THRESHOLDS, self._counts.tolist(), strict=True)
        return tuple(
            CoveragePoint(threshold, kept / row_count, correct / kept if kept else math.nan)
            for threshold, (kept, correct) in rows
        )


def _compute_metrics(
    classes: tuple[str, ...],
    confusion: Counts,
    class_counts: Counts,
    *,
    correct_count: int,
    unanswered_count: int,
    row_count: int,
) -> Evaluation:
    """`class_counts` has a row for each class: true positives, predictions and support."""
    per_class = {
        name: _compute_class_metrics(*counts)
        for name, counts in zip(classes, class_counts.tolist(), strict=True)
    }
    present = [metrics for metrics in per_class.values() if metrics.support]
    _, low, high = estimate_proportions(np.array([correct_count, row_count - correct_count]))
    return Evaluation(
        classes=classes,
        row_count=row_count,
        accuracy=correct_count / row_count,
        accuracy_interval=(float(low[0]), float(high[0])),
        # Multi-label rows may all have no class.
        macro_recall=fmean([metrics.recall for metrics in present] or [math.nan]),
        macro_f1=fmean([metrics.f1 for metrics in present] or [math.nan]),
        micro_f1=_compute_class_metrics(*class_counts.sum(axis=0).tolist()).f1,
        per_class=per_class,
        confusion=confusion,
        unanswered=unanswered_count,
    )


def _compute_class_metrics(correct_count: int, predicted_count: int, support: int) -> ClassMetrics:
    return ClassMetrics(
        precision=correct_count / max(predicted_count, 1),
        recall=correct_count / max(support, 1),
        f1=2 * correct_count / max(predicted_count + support, 1),
        support=support,
    )
