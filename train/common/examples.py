"""`Examples`: texts with soft labels for the students' tasks. A missing label is NaN."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from common import splits
from common.student_tasks import ALL_TASKS, COLUMN_COUNT, COLUMNS, SENTIMENT, StudentTask
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Array, Floats, Indices

type Example = tuple[str, Floats]
"""A text and its sentiment label."""

# A file holds each probability in one byte.
PROBABILITY_STEPS, MISSING_CODE = 250, 255


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    targets: list[str]
    """An empty string for a row that is labeled as a whole."""
    labels: Floats
    """The columns are those of `COLUMNS`."""

    @classmethod
    def from_task(
        cls, task: StudentTask, texts: Sequence[str], labels: Array, targets: Sequence[str] = ()
    ) -> Self:
        """Return examples that have labels for one task."""
        matrix = np.full((len(texts), COLUMN_COUNT), np.nan, np.float32)
        matrix[:, COLUMNS[task.name]] = labels.reshape(len(texts), len(task.classes))
        return cls(list(texts), list(targets) or [""] * len(texts), matrix)

    @classmethod
    def from_sentiments(cls, examples: Iterable[Example]) -> Self:
        pairs = list(examples)
        labels = np.array([label for _, label in pairs])
        return cls.from_task(SENTIMENT, [text for text, _ in pairs], labels)

    @classmethod
    def from_rows(cls, task: StudentTask, rows: Sequence[splits.Row]) -> Self:
        """Encode the human labels of a data set's rows."""
        labels = [row[task.label_column] for row in rows]
        label_sets = labels if task.multi_label else [[label] for label in labels]
        matrix = np.array([[name in names for name in task.classes] for names in label_sets])
        targets = [row["target"] for row in rows] if task.takes_target else ()
        return cls.from_task(task, [row["text"] for row in rows], matrix, targets)

    @classmethod
    def concatenate(cls, parts: Iterable[Examples]) -> Self:
        part_list = list(parts)
        return cls(
            [text for part in part_list for text in part.texts],
            [target for part in part_list for target in part.targets],
            np.vstack([part.labels for part in part_list]),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file that `write` wrote, or a directory of them."""
        texts, targets, *columns = pq.read_table(path).columns
        codes = np.column_stack(columns)
        labels = np.where(codes == MISSING_CODE, np.nan, codes / np.float32(PROBABILITY_STEPS))
        return cls(texts.to_pylist(), targets.to_pylist(), labels)

    def write(self, path: Path) -> None:
        codes = np.nan_to_num(self.labels * PROBABILITY_STEPS, nan=MISSING_CODE).round()
        columns = {f"label_{index}": x.astype(np.uint8) for index, x in enumerate(codes.T)}
        table = pa.table({"text": self.texts, "target": self.targets} | columns)
        with write_atomically(path) as temporary_path:
            pq.write_table(
                table,
                temporary_path,
                compression="zstd",
                compression_level=19,
                use_dictionary=list(columns),
                data_page_size=2**25,
                max_rows_per_page=2**20,
            )

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_target(self) -> Array:
        return np.fromiter(map(bool, self.targets), bool, len(self))

    def get_labels(self, task: StudentTask) -> Floats:
        """Return a view of the task's columns."""
        return self.labels[:, COLUMNS[task.name]]

    def list_sentiments(self) -> list[Example]:
        """Return the rows that have a sentiment label."""
        labels = self.get_labels(SENTIMENT)
        return [(self.texts[row], labels[row]) for row in np.flatnonzero(~np.isnan(labels[:, 0]))]

    def select_rows(self, rows: Indices | Sequence[int]) -> Self:
        texts, targets = ([column[row] for row in rows] for column in (self.texts, self.targets))
        return type(self)(texts, targets, self.labels[np.asarray(rows, np.intp)])

    def filter_rows(self, is_kept: Array) -> Self:
        return self.select_rows(np.flatnonzero(is_kept))

    def sample_rows(self, max_row_count: int) -> Self:
        """Return a random sample, in the same order."""
        rows = np.random.default_rng(0).permutation(len(self))[:max_row_count]
        return self.select_rows(np.sort(rows))

    def merge_duplicates(self) -> Self:
        """Return one row for each (text, target), with the mean of its labels for each task."""
        indices: dict[tuple[str, str], int] = {}
        keys = zip(self.texts, self.targets, strict=True)
        group_ids = [indices.setdefault(key, len(indices)) for key in keys]
        sums, counts = np.zeros((2, len(indices), COLUMN_COUNT), np.float32)
        np.add.at(sums, group_ids, np.nan_to_num(self.labels))
        np.add.at(counts, group_ids, ~np.isnan(self.labels))
        means = sums / np.where(counts, counts, np.nan)
        return type(self)([text for text, _ in indices], [target for _, target in indices], means)


def read_human_examples() -> Examples:
    """Return the training rows of every task's `human_sets`."""
    return Examples.concatenate(
        Examples.from_rows(task, splits.read_training_rows(name))
        for task in ALL_TASKS
        for name in task.human_sets
    )


def read_validation_examples(task: StudentTask) -> dict[str, Examples]:
    return {
        name: Examples.from_rows(task, splits.read_validation_rows(name))
        for name in task.validation_weights
    }
