"""`InputRows`: what a network reads for each row, in the form that inference gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tweetsent.errors import InputError
from tweetsent.inference.model import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.storage.config import InputSpec
from tweetsent.text.targets import collect_targets, mark_target
from tweetsent.train.outputs import Output
from tweetsent.utils.features import get_feature_names, to_feature_matrix
from tweetsent.utils.typing import Floats, Indices

type Targets = str | Iterable[str | None]

TARGET_MARKERS = InputSpec(window=1).target_markers


@dataclass(frozen=True)
class InputRows:
    texts: list[str]
    targets: list[str] | None = None
    """An empty string for a row without a target."""
    features: Floats | None = None
    feature_names: tuple[str, ...] | None = None

    @classmethod
    def from_arguments(
        cls,
        texts: list[str],
        target: Targets | None = None,
        features: ArrayLike | None = None,
        *,
        feature_names: tuple[str, ...] | None = None,
    ) -> Self:
        """`target` and `features` are those of `fit`. `feature_names` selects a table's columns."""
        targets = (
            None if target is None else [x.strip() for x in collect_targets(target, len(texts))]
        )
        if targets is not None and not any(targets):
            raise InputError("`target` has no name: every value is blank or missing.")
        if features is None:
            return cls(texts, targets)
        matrix = to_feature_matrix(features, len(texts), feature_names)
        if matrix.ndim != 2 or len(matrix) != len(texts) or not matrix.shape[1]:
            raise InputError(
                f"`features` must be a matrix with a row for each of {len(texts):,} texts, "
                f"got the shape {matrix.shape}."
            )
        return cls(texts, targets, matrix, feature_names or get_feature_names(features))

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def feature_count(self) -> int:
        return 0 if self.features is None else self.features.shape[1]

    @cached_property
    def has_target(self) -> NDArray[np.bool_]:
        if self.targets is None:
            return np.zeros(len(self), bool)
        return np.fromiter(map(bool, self.targets), bool, len(self))

    @cached_property
    def marked_texts(self) -> list[str]:
        """The texts with their targets marked. One that does not name its target is empty."""
        if self.targets is None:
            return self.texts
        return [
            mark_target(text, target, TARGET_MARKERS) or "" if target else text
            for text, target in zip(self.texts, self.targets, strict=True)
        ]

    def select_rows(self, row_indices: Indices) -> Self:
        return type(self)(
            [self.texts[index] for index in row_indices],
            None if self.targets is None else [self.targets[index] for index in row_indices],
            None if self.features is None else self.features[row_indices],
            self.feature_names,
        )

    def find_rows(self, output: Output) -> NDArray[np.bool_]:
        """Return whether `output` answers each row."""
        return self.has_target if output.takes_target else ~self.has_target

    def predict(self, model: Model, output: Output) -> Predictions:
        """Run a saved model on these rows, all of which `output` must answer."""
        return model.predict(
            self.texts,
            task=output.task,
            target=self.targets if output.takes_target else None,
            features=self.features if model.config.inputs.feature_count else None,
        )
