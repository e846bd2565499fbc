"""`Dataset`: labeled texts in the form that training uses, with splitting and class balancing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tweetsent.errors import InputError
from tweetsent.storage.config import DEFAULT_TASK, TaskSpec
from tweetsent.text.chunking import collect_labeled_texts
from tweetsent.text.deduplication import get_duplicate_keys
from tweetsent.train.inputs import InputRows, Targets
from tweetsent.train.outputs import Output, list_outputs, name_outputs
from tweetsent.train.tasks import Balance, Task, TaskLabels
from tweetsent.utils.typing import Indices, Texts

MIN_TEXT_COUNT, MIN_HELD_OUT_COUNT = 10, 20
# The CNN kernel reads 64 graph outputs. A task may have two, and the embedding is one.
MAX_TASK_COUNT = 31
UNLABELED_STRATUM = -1

type Labels = Iterable[Any] | Task | Mapping[str, Iterable[Any] | Task]
"""The labels of one task, or those of several by name."""
type HeldOut = float | tuple[Texts, Labels] | tuple[Texts, Labels, Mapping[str, Any]]
"""A fraction of the texts, or other texts with their labels, and their `target` and `features`."""


@dataclass(frozen=True)
class Dataset:
    inputs: InputRows
    tasks: dict[str, TaskLabels]

    @classmethod
    def from_labels(
        cls,
        texts: Texts,
        labels: Labels,
        classes: Sequence[object] | None,
        *,
        target: Targets | None = None,
        features: ArrayLike | None = None,
    ) -> Self:
        """The arguments are those of `fit`."""
        allow_missing = isinstance(labels, Mapping)
        tasks = {
            name: TaskLabels.from_task(task, allow_missing=allow_missing)
            for name, task in _collect_tasks(labels, classes).items()
        }
        inputs = InputRows.from_arguments(_collect_texts(texts, tasks), target, features)
        if (text_count := sum(bool(text.strip()) for text in inputs.texts)) < MIN_TEXT_COUNT:
            raise InputError(
                f"Training requires at least {MIN_TEXT_COUNT} non-blank texts, got {text_count}."
            )
        for index, (name, task) in enumerate(tasks.items()):
            if not (has_target := inputs.has_target[task.is_labeled]).size:
                raise InputError(f"The task {name!r} has no label in `labels`.")
            spec = name_outputs(
                task.spec,
                index,
                has_targets=bool(has_target.any()),
                has_plain_rows=not has_target.all(),
            )
            tasks[name] = replace(task, spec=spec)
        return cls(inputs, tasks)

    def with_examples(
        self, texts: Texts, labels: Labels, columns: Mapping[str, Any] | None = None
    ) -> Self:
        """Return a dataset of other texts with the same tasks. `columns` is as in `HeldOut`."""
        allow_missing = isinstance(labels, Mapping)
        named_labels = labels if isinstance(labels, Mapping) else {next(iter(self.tasks)): labels}
        if not named_labels or not set(named_labels) <= set(self.tasks):
            raise InputError(
                f"The held-out labels have the tasks {list(named_labels)}, "
                f"but `labels` has {list(self.tasks)}."
            )
        given_tasks = {
            name: TaskLabels.encode(
                task.labels if isinstance(task, Task) else task,
                self.tasks[name].spec,
                allow_missing=allow_missing,
            )
            for name, task in named_labels.items()
        }
        inputs = InputRows.from_arguments(
            _collect_texts(texts, given_tasks),
            feature_names=self.inputs.feature_names,
            **(columns or {}),
        )
        tasks = {
            name: given_tasks.get(name)
            or TaskLabels(task.spec, np.full((len(inputs), len(task.spec.classes)), np.nan, "f"))
            for name, task in self.tasks.items()
        }
        return type(self)(inputs, tasks)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def texts(self) -> list[str]:
        return self.inputs.texts

    @property
    def specs(self) -> dict[str, TaskSpec]:
        return {name: task.spec for name, task in self.tasks.items()}

    @property
    def default_task(self) -> TaskLabels:
        return next(iter(self.tasks.values()))

    @property
    def labels(self) -> list[str]:
        """The class names, if `has_one_class_per_text`."""
        task = self.default_task
        return [task.spec.classes[index] for index in task.class_indices]

    @property
    def has_one_class_per_text(self) -> bool:
        task = self.default_task
        return len(self.tasks) == 1 and not task.is_multi_label and bool(task.is_labeled.all())

    @cached_property
    def outputs(self) -> list[tuple[Output, TaskLabels]]:
        """Each output with its task's labels, which are missing in the rows that it leaves."""
        return [
            (output, self.tasks[output.task].mask_rows(self.inputs.find_rows(output)))
            for output in list_outputs(self.specs)
        ]

    def select_rows(self, row_indices: Indices) -> Self:
        tasks = {name: task.select_rows(row_indices) for name, task in self.tasks.items()}
        return type(self)(self.inputs.select_rows(row_indices), tasks)

    def split_held_out(
        self, held_out: HeldOut, seed: int, parameter_name: str = "validation"
    ) -> tuple[Self, Self | None]:
        """Return the training set and the held-out set, which is `None` if it would be too small.

        `parameter_name` is the name that error messages give to `held_out`.
        """
        if not isinstance(held_out, int | float):
            held_out_set = self.with_examples(*held_out)
            self._check_same_inputs(held_out_set, parameter_name)
            training_set = self.remove_overlap(held_out_set)
            if missing_classes := self._find_used_classes() - training_set._find_used_classes():
                raise InputError(
                    f"Every training text of the class {min(missing_classes)[1]!r} is a duplicate "
                    f"of a text in `{parameter_name}`, so none is left to train on."
                )
            return training_set, held_out_set
        if not 0 <= held_out < 1:
            raise InputError(f"`{parameter_name}` must be at least 0 and under 1, got {held_out}.")
        if not held_out:
            return self, None
        training_set, held_out_set = self.split_stratified(held_out, seed)
        if len(held_out_set) < MIN_HELD_OUT_COUNT:
            return self, None
        return training_set, held_out_set

    def split_stratified(self, fraction: float, seed: int) -> tuple[Self, Self]:
        """Return the remainder, and `fraction` of each class. Duplicates stay in the same part."""
        first_rows: dict[str, int] = {}
        keys = get_duplicate_keys(self.texts)
        group_ids = np.array([first_rows.setdefault(key, row) for row, key in enumerate(keys)])
        groups, rng = np.unique(group_ids), np.random.default_rng(seed)
        strata, held_out_groups = self._compute_strata()[groups], []
        for stratum in np.unique(strata):
            candidates = rng.permutation(groups[strata == stratum])
            count = min(round(fraction * len(candidates)), len(candidates) - 1)
            held_out_groups.append(candidates[: 0 if stratum == UNLABELED_STRATUM else count])
        is_held_out = np.isin(group_ids, np.concatenate(held_out_groups))
        training_rows, held_out_rows = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        return self.select_rows(training_rows), self.select_rows(held_out_rows)

    def remove_overlap(self, other: Dataset) -> Self:
        """Return this dataset without the duplicates of any text in `other`."""
        excluded_keys = set(get_duplicate_keys(other.texts))
        is_kept = [key not in excluded_keys for key in get_duplicate_keys(self.texts)]
        return self.select_rows(np.flatnonzero(is_kept))

    def resample(self, balance: Balance | None, seed: int) -> Self:
        """Apply random oversampling or undersampling, if `balance` names one."""
        if balance not in ("oversample", "undersample"):
            return self
        from imblearn.over_sampling import RandomOverSampler
        from imblearn.under_sampling import RandomUnderSampler

        sampler_type = RandomOverSampler if balance == "oversample" else RandomUnderSampler
        row_indices, _ = sampler_type(random_state=seed).fit_resample(
            np.arange(len(self))[:, None], self.default_task.class_indices
        )
        return self.select_rows(row_indices[:, 0])

    def _compute_strata(self) -> Indices:
        """A row's stratum is its class in the output that has the fewest labels."""
        strata, offset = np.full(len(self), UNLABELED_STRATUM), 0
        for _, labels in sorted(self.outputs, key=lambda pair: -pair[1].is_labeled.sum()):
            strata = np.where(labels.is_labeled, offset + labels.strata, strata)
            offset += len(labels.spec.classes) + 1
        return strata

    def _find_used_classes(self) -> set[tuple[str, str]]:
        return {
            (name, task.spec.classes[index])
            for name, task in self.tasks.items()
            for index in np.flatnonzero(np.nansum(task.probabilities, 0))
        }

    def _check_same_inputs(self, other: Dataset, parameter_name: str) -> None:
        counts = self.inputs.feature_count, other.inputs.feature_count
        if counts[0] != counts[1]:
            raise InputError(
                f"`features` has {counts[0]} columns, but `{parameter_name}` has {counts[1]}. "
                "Pass (texts, labels, {'features': matrix})."
            )
        if len(other) and not any(labels.is_labeled.any() for _, labels in other.outputs):
            raise InputError(
                f"The rows of `{parameter_name}` must have a target if the training rows do, and "
                "only then. Pass (texts, labels, {'target': names})."
            )


def _collect_tasks(labels: Labels, classes: Sequence[object] | None) -> dict[str, Task]:
    """`classes` belongs to the first task."""
    named_labels = labels if isinstance(labels, Mapping) else {DEFAULT_TASK: labels}
    are_names_valid = all(isinstance(name, str) and name.strip() for name in named_labels)
    if not (are_names_valid and 1 <= len(named_labels) <= MAX_TASK_COUNT):
        raise InputError(
            f"A dictionary in `labels` must map from 1 to {MAX_TASK_COUNT} task names to their "
            f"labels, got {len(named_labels):,} keys starting with {list(named_labels)[:3]}."
        )
    tasks = {name: x if isinstance(x, Task) else Task(x) for name, x in named_labels.items()}
    if classes is not None:
        name, task = next(iter(tasks.items()))
        if task.classes is not None:
            raise InputError(f"`classes` is also set in the Task {name!r}. Give it once.")
        tasks[name] = replace(task, classes=classes)
    return tasks


def _collect_texts(texts: Texts, tasks: Mapping[str, TaskLabels]) -> list[str]:
    label_counts = {name: len(task.probabilities) for name, task in tasks.items()}
    if len(set(label_counts.values())) > 1:
        raise InputError(
            f"Each task needs one label for each text, got {label_counts}. A missing label is None."
        )
    return collect_labeled_texts(texts, max(label_counts.values()))
