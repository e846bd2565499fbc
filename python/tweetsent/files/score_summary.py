"""`ScoreSummary`: what `score_file` wrote. It does not depend on the order of the batches."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from tweetsent.inference.no_answer import NoAnswerCounts
from tweetsent.inference.predictions import NO_CLASS_LABEL, Predictions
from tweetsent.storage.config import TaskSpec
from tweetsent.utils.formatting import format_count


class TaskCounts:
    """The answers to one task."""

    def __init__(self, task: TaskSpec) -> None:
        labels = [*task.classes, *[NO_CLASS_LABEL] * (task.thresholds is not None)]
        self.label_counts = dict.fromkeys(labels, 0)
        """The number of rows with each label, in the order of the task's classes."""
        self.no_answer = NoAnswerCounts()
        """The number of rows with no answer, by reason and by unsupported language."""

    def add(self, predictions: Predictions, labels: pa.Array) -> None:
        """Count `predictions`, whose labels are `labels`."""
        for count in labels.drop_null().value_counts().to_pylist():
            self.label_counts[count["values"]] += count["counts"]
        no_answer = self.no_answer
        no_answer.add(predictions)
        # Equal counts are listed in insertion order, and batches finish in any order.
        no_answer.by_reason = Counter(dict(sorted(no_answer.by_reason.items())))
        no_answer.by_language = Counter(dict(sorted(no_answer.by_language.items())))

    def describe(self, heading: str) -> str:
        """Return `heading`, the share of each label, and a line about the rows with no answer."""
        text = heading
        if answered_count := sum(self.label_counts.values()):
            shares = (f"{n / answered_count:.1%} {label}" for label, n in self.label_counts.items())
            text += f", {answered_count:,} answered: {', '.join(shares)}"
        if self.no_answer.total:
            text += f"\nNo answer for {self.no_answer.total:,}: {self.no_answer.describe()}"
        return text


@dataclass(frozen=True)
class ScoreSummary:
    """What `score_file` wrote. `str()` gives the summary that the command prints."""

    column_names: list[str]
    """The names of the new columns."""
    tasks: dict[str, TaskCounts]
    model_version: str
    is_renamed: bool
    """Whether the new columns got a number, because the input has one of their names."""

    @property
    def label_counts(self) -> dict[str, int]:
        """`TaskCounts.label_counts` of the first task."""
        return next(iter(self.tasks.values())).label_counts

    @property
    def no_answer(self) -> NoAnswerCounts:
        """`TaskCounts.no_answer` of the first task."""
        return next(iter(self.tasks.values())).no_answer

    @property
    def row_count(self) -> int:
        return sum(self.label_counts.values()) + self.no_answer.total

    def __str__(self) -> str:
        rows = format_count(self.row_count, "row")
        lines = [
            counts.describe(rows if len(self.tasks) == 1 else f"{task}: {rows}")
            for task, counts in self.tasks.items()
        ]
        return "\n".join([*lines, f"Model: {self.model_version}"])
