"""`ClassScheme`: how a report treats a model's classes, whether they are ordered or not."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tweetsent.inference.model import Model
from tweetsent.inference.predictions import NO_CLASS_LABEL, Predictions
from tweetsent.inference.predictor import Predictor
from tweetsent.utils.intervals import get_class_polarities
from tweetsent.utils.typing import Array

NEGATIVE, POSITIVE, NET = "negative", "positive", "net"
NO_SIDE = -1


class ClassScheme:
    """Ordered classes have two sides and one measure. Otherwise each class is one of both.

    Attributes:
        sides: The sets of classes that get topics and examples.
        side_indices: The side of each class index, that of no answer included, or `NO_SIDE`.
        measures: For each figure that findings compare, its value for each class: -1, 0 or 1.
    """

    def __init__(
        self, classes: Sequence[str], *, ordered: bool = True, is_multi_label: bool = False
    ) -> None:
        self.classes = (*classes, *[NO_CLASS_LABEL] * is_multi_label)
        self.ordered, self._is_multi_label = ordered, is_multi_label
        class_count = len(self.classes)
        self.sides: tuple[str, ...] = (NEGATIVE, POSITIVE) if ordered else self.classes
        self.measures: dict[str, Array]
        if ordered:
            polarities = get_class_polarities(class_count)
            self.measures = {NET: polarities}
            side_indices = np.array([0, NO_SIDE, 1])[polarities + 1]
        else:
            self.measures = dict(zip(self.classes, np.eye(class_count, dtype=int), strict=True))
            side_indices = np.arange(class_count)
        self.side_indices = np.append(side_indices, NO_SIDE)

    @classmethod
    def from_predictor(cls, predictor: Predictor) -> Self:
        """Return the scheme of the default task of `predictor`."""
        thresholds = isinstance(predictor, Model) and predictor.config.default_task.thresholds
        return cls(predictor.classes, ordered=predictor.ordered, is_multi_label=bool(thresholds))

    def get_class_indices(self, predictions: Predictions) -> Array:
        """Return each row's index in `classes`, or `len(classes)` for no answer."""
        if not self._is_multi_label:
            return predictions.codes
        # In `codes`, no answer comes before "none".
        last_index = len(self.classes) - 1
        return np.array([*range(last_index), last_index + 1, last_index])[predictions.codes]

    def get_probabilities(self, predictions: Predictions) -> Array:
        """Return a distribution over `classes` for each row, or NaN for no answer."""
        if not self._is_multi_label:
            return predictions.probabilities
        one_hot = np.vstack([np.eye(len(self.classes)), np.full(len(self.classes), np.nan)])
        return np.asarray(one_hot[self.get_class_indices(predictions)])

    def get_strengths(self, predictions: Predictions) -> Array:
        """Return how clearly each row is on its side, from 0 to 1, or NaN for no answer."""
        if predictions.score is None:
            return predictions.confidence
        return np.asarray(np.abs(2 * predictions.score - 1))
