"""`Evaluation`: the metrics, and their printed form."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tweetsent.inference.no_answer import UNIDENTIFIED_LANGUAGE
from tweetsent.utils.formatting import CONTROL_CHARACTERS, format_table

# Smaller shares of a second language are mostly detection errors.
MIN_PRINTED_LANGUAGE_SHARE = 0.01
MAX_PRINTED_GROUP_NAME_LENGTH = 40


@dataclass(frozen=True)
class ClassMetrics:
    precision: float
    recall: float
    f1: float
    support: int


class CoveragePoint(NamedTuple):
    """What `predict` would give with this `min_confidence`."""

    min_confidence: float
    coverage: float
    """The share of all texts that get an answer."""
    accuracy: float
    """On the texts that get an answer; NaN if there is none."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Metrics from 0 to 1. Macro averages run over the classes that occur in the true labels."""

    classes: tuple[str, ...]
    row_count: int
    accuracy: float
    """If multi-label, the share of texts whose whole set of classes is right."""
    accuracy_interval: tuple[float, float]
    """The 95% Wilson interval."""
    macro_recall: float
    macro_f1: float
    micro_f1: float
    per_class: dict[str, ClassMetrics]
    confusion: NDArray[np.int64]
    """Counts with true classes as rows and predicted ones as columns, without the unanswered. If
    multi-label, a 2 by 2 matrix for each class: absent, then present."""
    unanswered: int
    coverage: tuple[CoveragePoint, ...] = ()
    """Accuracy against coverage, by rising `min_confidence`."""
    by_group: dict[str, Evaluation] = field(default_factory=dict)
    """The metrics for each value of `by`, largest group first. A missing value is ""."""
    by_language: dict[str, Evaluation] = field(default_factory=dict)
    """The same for each detected language: an ISO 639-1 code, or "unidentified"."""
    task: str | None = None
    model_version: str | None = None

    @property
    def multi_label(self) -> bool:
        return self.confusion.ndim == 3

    def __str__(self) -> str:
        sections = [f"{self._format_headline()}\n{self._format_classes()}"]
        if self.coverage:
            sections.append(self._format_coverage())
        if self.by_group:
            sections.append(self._format_groups("group", self.by_group))
        if self._has_several_languages():
            sections.append(self._format_groups("detected language", self.by_language))
        if self.model_version:
            sections.append(f"model {self.model_version}, task {self.task}")
        return "\n\n".join(sections)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the confusion matrix, shaded by each row's shares.

        Args:
            path: The image to write, ending in .png, .svg or .pdf.

        Raises:
            ValueError: `path` has another suffix, or the task is multi-label.
        """
        from tweetsent.utils.plotting import plot_confusion_matrix

        if self.multi_label:
            raise ValueError("A multi-label task has no single confusion matrix to plot.")
        plot_confusion_matrix(path, self.confusion, self.classes, f"Accuracy {self.accuracy:.1%}")

    @property
    def _accuracy_name(self) -> str:
        return "exact match" if self.multi_label else "accuracy"

    def _format_interval(self) -> str:
        low, high = self.accuracy_interval
        return f"{low:.1%} to {high:.1%}"

    def _format_headline(self) -> str:
        micro_f1 = f"micro F1 {self.micro_f1:.1%}, " if self.multi_label else ""
        return (
            f"{self._accuracy_name} {self.accuracy:.1%} ({self._format_interval()}), "
            f"macro recall {_format_share(self.macro_recall)}, "
            f"macro F1 {_format_share(self.macro_f1)}, {micro_f1}no answer {self.unanswered:,}"
        )

    def _format_classes(self) -> str:
        if self.multi_label:
            count_names, count_rows = ["predicted"], self.confusion[:, :, 1].sum(1, keepdims=True)
        else:
            count_names, count_rows = [f"as {name}" for name in self.classes], self.confusion
        rows = [
            [name, *map(_format_share, (c.precision, c.recall, c.f1))]
            + [f"{count:,}" for count in (c.support, *counts)]
            for (name, c), counts in zip(self.per_class.items(), count_rows, strict=True)
        ]
        return format_table(["", "precision", "recall", "F1", "support", *count_names], rows)

    def _format_coverage(self) -> str:
        rows = [
            [f"{min_confidence:g}", _format_share(coverage), _format_share(accuracy)]
            for min_confidence, coverage, accuracy in self.coverage
        ]
        return format_table(["min confidence", "coverage", self._accuracy_name], rows)

    def _format_groups(self, title: str, groups: Mapping[str, Evaluation]) -> str:
        rows = [
            [
                CONTROL_CHARACTERS.sub(" ", name)[:MAX_PRINTED_GROUP_NAME_LENGTH] or "(blank)",
                f"{group.row_count:,}",
                _format_share(group.accuracy),
                group._format_interval(),
                *map(_format_share, (group.macro_recall, group.macro_f1)),
                f"{group.unanswered:,}",
            ]
            for name, group in groups.items()
        ]
        metric_names = [self._accuracy_name, "95% interval", "macro recall", "macro F1"]
        return format_table([title, "rows", *metric_names, "no answer"], rows)

    def _has_several_languages(self) -> bool:
        counts = [g.row_count for n, g in self.by_language.items() if n != UNIDENTIFIED_LANGUAGE]
        return sum(counts[1:]) >= MIN_PRINTED_LANGUAGE_SHARE * self.row_count


def _format_share(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"
