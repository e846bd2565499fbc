"""Reads a file's true labels, for evaluation, reports and training, by one set of rules."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from tweetsent.errors import InputError
from tweetsent.files.detection.columns import find_column, resolve_column
from tweetsent.files.detection.label_column import find_label_column
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_columns import (
    MAX_QUOTED_CELL_LENGTH,
    InputColumnReader,
    parse_number,
    read_cells,
)
from tweetsent.files.opening import Inputs, open_source
from tweetsent.files.source import Batch
from tweetsent.label_sets import split_label_set
from tweetsent.labels import get_label_key, merge_spellings
from tweetsent.utils.formatting import format_count, format_names
from tweetsent.utils.typing import Floats

type LabelSet = tuple[str, ...]


class LabelReader:
    """Reads the label of each row. Case and outer spaces are ignored, and 1.0 is 1.

    Args:
        classes: The classes that labels must match, or `None` to accept any label.
        column: The label column, or `None` to detect it in each input. For `read_label_sets` it
            may instead list, with commas, one column of 0 and 1 for each class.
        aliases: The class of each label that is not a class name.

    Raises:
        InputError: An alias is blank, or maps to something that is not in `classes`.
    """

    def __init__(
        self, classes: Sequence[str] | None, column: str | None, aliases: Mapping[str, str]
    ) -> None:
        self._classes, self._requested_column = classes, column
        self._class_by_key = {get_label_key(name): name for name in classes or ()}
        alias_classes = {}
        for label, name in aliases.items():
            if classes is not None and name not in classes:
                name = self._class_by_key.get(get_label_key(name), "")
            if not (get_label_key(label) and get_label_key(name)):
                listing = f", one of {format_names(classes)}" if classes else ""
                raise InputError(f"`aliases` must give a label and its class{listing}.")
            alias_classes[get_label_key(label)] = name
        self._class_by_key |= alias_classes
        # A saved model may have classes that differ only in case, so an exact match comes first.
        self._exact_classes = {n for n in classes or () if get_label_key(n) not in alias_classes}
        self._inputs: list[ReadDiagnostics] = []
        self._unlabeled_counts: list[int] = []
        self._columns: list[str] = []

    def read_labels(self, batch: Batch) -> list[str | None]:
        """Return each row's class, or `None` where its label is blank.

        Raises:
            InputError: The label column is missing or ambiguous, or a label has no class.
        """
        if not len(batch.rows):
            return []
        if self._start_input(batch):
            known_keys = None if self._classes is None else self._class_by_key
            self._columns = [find_label_column(batch, self._requested_column, known_keys)]
        cells = batch.rows.coalesce_as_text(self._columns).to_pylist()
        class_by_cell = {
            cell: self._match_class(cell, batch, cells, cell) if get_label_key(cell) else None
            for cell in dict.fromkeys(cells)
        }
        return self._count_unlabeled([class_by_cell[cell] for cell in cells])

    def read_label_sets(self, batch: Batch) -> list[LabelSet | None]:
        """Return each row's classes for a multi-label task, or `None` where its label is blank.

        Raises:
            InputError: A label column is missing or ambiguous, a label has no class, or a class's
                own column holds something other than 0, 1, a boolean or a blank.
        """
        if not len(batch.rows):
            return []
        if self._start_input(batch):
            self._columns = self._find_label_set_columns(batch)
        if len(self._columns) > 1:
            return self._count_unlabeled(self._read_indicator_columns(batch))
        cells = read_cells(batch, self._columns[0])
        sets_by_cell: dict[str | None, LabelSet | None] = {}
        for cell in dict.fromkeys(cells):
            names = split_label_set(cell)
            classes = dict.fromkeys(self._match_class(n, batch, cells, cell) for n in names or ())
            sets_by_cell[cell] = None if names is None else tuple(classes)
        return self._count_unlabeled([sets_by_cell[cell] for cell in cells])

    def warn_of_unlabeled_rows(self) -> None:
        """Record in each input's diagnostics that its rows with no label were left out."""
        for diagnostics, row_count in zip(self._inputs, self._unlabeled_counts, strict=True):
            _warn_of_unlabeled_rows(diagnostics, row_count)

    def _start_input(self, batch: Batch) -> bool:
        """Return whether `batch` is the first of its input."""
        if is_first := not self._inputs or self._inputs[-1] is not batch.diagnostics:
            self._inputs.append(batch.diagnostics)
            self._unlabeled_counts.append(0)
        return is_first

    def _count_unlabeled[T](self, labels: list[T | None]) -> list[T | None]:
        self._unlabeled_counts[-1] += labels.count(None)
        return labels

    def _find_class(self, label: str) -> str | None:
        if label in self._exact_classes:
            return label
        return self._class_by_key.get(get_label_key(label), None if self._classes else label)

    def _match_class(
        self, label: str, batch: Batch, cells: Sequence[str | None], cell: str | None
    ) -> str:
        """`cell`, which is one of `cells`, holds `label`, and locates it in the error message."""
        if (name := self._find_class(label)) is None:
            batch.diagnostics.raise_input_error(
                f"the label {label[:MAX_QUOTED_CELL_LENGTH]!r} in {self._columns[0]!r} is none of "
                f"{format_names(self._classes or ())}. Give its class with `aliases`, or name "
                "another column with `labels`.",
                int(batch.rows.line_numbers[cells.index(cell)]),
            )
        return name

    def _find_label_set_columns(self, batch: Batch) -> list[str]:
        sample, requested = batch.rows.get_sample(), self._requested_column
        if requested and "," in requested and find_column(requested, sample) is None:
            names = filter(None, map(str.strip, requested.split(",")))
            return [resolve_column(name, sample, batch.diagnostics) for name in names]
        known_keys: Collection[str] | None = None
        if self._classes and requested is None:
            columns = [find_column(name, sample) for name in self._classes]
            if all(columns):
                return list(filter(None, columns))
            known_keys = {
                get_label_key(cell)
                for cell in chain.from_iterable(sample.values())
                if (labels := split_label_set(cell)) is not None
                and all(map(self._find_class, labels))
            }
        return [find_label_column(batch, requested, known_keys)]

    def _read_indicator_columns(self, batch: Batch) -> list[LabelSet | None]:
        """A blank cell is 0, unless all of its row's cells are blank."""
        classes, columns = [], []
        for column in self._columns:
            if (name := self._find_class(column)) is None:
                batch.diagnostics.raise_input_error(
                    f"the label column {column!r} is named after none of "
                    f"{format_names(self._classes or ())}. Give its class with `aliases`."
                )
            classes.append(name)
            columns.append(_read_indicators(batch, column))
        matrix = np.column_stack(columns)
        return [
            None if is_blank else tuple(dict.fromkeys(compress(classes, row)))
            for is_blank, row in zip(np.isnan(matrix).all(1), (matrix == 1).tolist(), strict=True)
        ]


def _read_indicators(batch: Batch, column: str) -> list[float]:
    cells = read_cells(batch, column)
    values = {}
    for cell in dict.fromkeys(cells):
        value = 1 if get_label_key(cell) == "x" else parse_number(cell)
        if value is None or not (value in (0, 1) or math.isnan(value)):
            batch.diagnostics.raise_input_error(
                f"{str(cell)[:MAX_QUOTED_CELL_LENGTH]!r} in the label column {column!r} is not 0 "
                "or 1. With several label columns, each says whether one class applies.",
                int(batch.rows.line_numbers[cells.index(cell)]),
            )
        values[cell] = value
    return [values[cell] for cell in cells]


class LabelColumn(NamedTuple):
    """Where one task's labels are."""

    name: str | None = None
    """As the `column` of `LabelReader`."""
    is_multi_label: bool = False


@dataclass(frozen=True)
class LabeledRows:
    """The arguments of `fit`, each with an item for every row."""

    texts: list[str | None]
    labels: list[list[Any]]
    """For each `LabelColumn`: a `str` or a `LabelSet` for each row, or `None` if it is blank."""
    targets: list[str | None] | None
    features: Floats | None


def read_labeled_rows(
    inputs: Inputs,
    label_columns: Sequence[LabelColumn],
    *,
    aliases: Mapping[str, str] | None = None,
    skip_unlabelled: bool = False,
    target_column: str | None = None,
    feature_columns: Sequence[str] = (),
) -> LabeledRows:
    """Read the texts of `inputs` into memory, with the labels of one or more tasks.

    Args:
        inputs, aliases: As for `read_labeled_texts`.
        label_columns: One for each task.
        skip_unlabelled: Leave out rows with no label for any task, with a warning that counts them.
        target_column, feature_columns: As for `InputColumnReader`.

    Returns:
        The columns. A label takes its most common spelling.

    Raises:
        InputError: An input is invalid, a column is missing or ambiguous, a feature is not a
            number, or a row has no label.
        OSError: A file cannot be read.
    """
    readers = [LabelReader(None, column.name, aliases or {}) for column in label_columns]
    column_reader = InputColumnReader(target_column, feature_columns)
    texts: list[str | None] = []
    targets: list[str | None] = []
    labels: list[list[Any]] = [[] for _ in readers]
    matrices = [np.empty((0, len(feature_columns)), np.float32)]
    skipped_counts: dict[int, tuple[ReadDiagnostics, int]] = {}
    with open_source(inputs) as source:
        for batch in source:
            batch_labels = [
                reader.read_label_sets(batch)
                if column.is_multi_label
                else reader.read_labels(batch)
                for reader, column in zip(readers, label_columns, strict=True)
            ]
            is_labeled = [row.count(None) < len(row) for row in zip(*batch_labels, strict=True)]
            if not all(is_labeled) and not skip_unlabelled:
                batch.diagnostics.raise_input_error(
                    "the row has no label. Add one, or pass `skip_unlabelled`.",
                    int(batch.rows.line_numbers[is_labeled.index(False)]),
                )
            diagnostics, count = skipped_counts.get(id(batch.diagnostics), (batch.diagnostics, 0))
            skipped_counts[id(diagnostics)] = diagnostics, count + is_labeled.count(False)
            texts += compress(batch.texts.to_pylist(), is_labeled)
            targets += compress(column_reader.read_targets(batch) or (), is_labeled)
            for task_labels, new_labels in zip(labels, batch_labels, strict=True):
                task_labels += compress(new_labels, is_labeled)
            if (matrix := column_reader.read_features(batch)) is not None:
                matrices.append(matrix[is_labeled])
        for diagnostics, count in skipped_counts.values():
            _warn_of_unlabeled_rows(diagnostics, count)
    return LabeledRows(
        texts,
        [_merge_label_spellings(task_labels) for task_labels in labels],
        None if target_column is None else targets,
        np.concatenate(matrices) if feature_columns else None,
    )


def read_labeled_texts(
    inputs: Inputs,
    *,
    labels: str | None = None,
    aliases: Mapping[str, str] | None = None,
    skip_unlabelled: bool = False,
) -> tuple[list[str | None], list[str]]:
    """Read all texts and labels of `inputs` into memory, as the first arguments of `fit`.

    Args:
        inputs: A path, several paths, or a `Source` with its own `ReadOptions`.
        labels: The label column. By default it is detected, and is never one that `score_file`
            added.
        aliases: Labels to rename, such as `{"0": "negative"}`.
        skip_unlabelled: Leave out rows with a blank label, with a warning that counts them.

    Returns:
        The texts and their labels. Labels that differ only in case or outer spaces take their
        most common spelling.

    Raises:
        InputError: An input is invalid, the label column is ambiguous, or a row has no label.
        OSError: A file cannot be read.
    """
    rows = read_labeled_rows(
        inputs, [LabelColumn(labels)], aliases=aliases, skip_unlabelled=skip_unlabelled
    )
    return rows.texts, rows.labels[0]


def _merge_label_spellings(labels: list[str | LabelSet | None]) -> list[str | LabelSet | None]:
    names = [name for x in labels if x for name in ([x] if isinstance(x, str) else x)]
    spellings = dict(zip(names, merge_spellings(names), strict=True))
    return [
        spellings[label]
        if isinstance(label, str)
        else label and tuple(dict.fromkeys(spellings[name] for name in label))
        for label in labels
    ]


def _warn_of_unlabeled_rows(diagnostics: ReadDiagnostics, row_count: int) -> None:
    if row_count:
        diagnostics.add_warning(f"{format_count(row_count, 'row')} with no label left out")
