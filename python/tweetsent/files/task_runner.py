"""`TaskRunner`: runs a model's tasks on batches of rows, with each row's target and features.
Its arguments are checked before any row is read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from tweetsent.errors import InputError
from tweetsent.files.input_columns import InputColumnReader
from tweetsent.files.source import Batch
from tweetsent.inference.explanation import Explanation
from tweetsent.inference.model import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.runtime.device import CPU
from tweetsent.storage.config import Architecture
from tweetsent.utils.formatting import format_count, format_names
from tweetsent.utils.parallel import get_default_thread_count
from tweetsent.utils.typing import Floats

# Bounds the memory of the explanations, and the delay before the first one is available.
MAX_EXPLAINED_ROWS = 256
# Each worker holds a batch, and the one thread that reads and writes cannot feed more of them.
MAX_WORKER_COUNT = 4


class TaskInputs(NamedTuple):
    """The arguments of a model for one batch."""

    texts: pa.Array
    target: str | list[str | None] | None
    features: Floats | None


class TaskRunner:
    """The arguments are those of `score_file`, and no `tasks` stands for the model's first.

    Raises:
        InputError: The model lacks a task, or does not suit the target or the features.
    """

    def __init__(
        self,
        model: Model,
        tasks: Sequence[str],
        target: str | None,
        target_column: str | None,
        features: Sequence[str] | None,
    ) -> None:
        self.tasks = list(dict.fromkeys(tasks or model.tasks[:1]))
        if unknown_tasks := [task for task in self.tasks if task not in model.tasks]:
            raise InputError(
                f"The model has no `task` {unknown_tasks[0]!r}. It has {format_names(model.tasks)}."
            )
        if target is not None and target_column is not None:
            raise InputError("Pass `target` or `target_column`, not both.")
        if target is not None and not target.strip():
            raise InputError("`target` is blank. Pass a name.")
        self._target_tasks = []
        if target is not None or target_column is not None:
            self._target_tasks = [task for task in self.tasks if task in model.target_tasks]
            if not self._target_tasks:
                raise InputError(f"The model takes no `target` for {format_names(self.tasks)}.")
        feature_columns = select_feature_columns(model, features)
        self._model, self._target = model, target
        self._column_reader = InputColumnReader(target_column, feature_columns)
        self._reads_columns = target_column is not None or bool(feature_columns)

    def divide_threads(self) -> int:
        """Share the model's threads among workers that each take a batch, and return their number.

        A CNN scores a batch so quickly that threads within it would mostly wait for each other.
        """
        model = self._model
        # `InputColumnReader` needs the batches in order.
        if self._reads_columns or (model.config.architecture, model.device) != (
            Architecture.CNN,
            CPU,
        ):
            return 1
        thread_count = model.threads or get_default_thread_count()
        worker_count = min(thread_count, MAX_WORKER_COUNT)
        self._model = model.with_threads(thread_count // worker_count)
        return worker_count

    def read_inputs(self, batch: Batch) -> TaskInputs:
        """Return the model's arguments for `batch`, or raise `InputError` for an invalid column."""
        reader = self._column_reader
        target = self._target or reader.read_targets(batch)
        return TaskInputs(batch.texts, target, reader.read_features(batch))

    def predict(self, inputs: TaskInputs) -> dict[str, Predictions]:
        """Return the predictions of each of `tasks`, in that order."""
        other_tasks = [task for task in self.tasks if task not in self._target_tasks]
        results: dict[str, Predictions] = {}
        for tasks, target in (self._target_tasks, inputs.target), (other_tasks, None):
            if tasks:
                results |= self._model.predict_tasks(
                    inputs.texts, tasks, target=target, features=inputs.features
                )
        return {task: results[task] for task in self.tasks}

    def explain(self, inputs: TaskInputs, task: str) -> Iterator[Explanation]:
        """Yield the explanation of each text for `task`, computing a few at a time."""
        target = inputs.target if task in self._target_tasks else None
        for start in range(0, len(inputs.texts), MAX_EXPLAINED_ROWS):
            rows = slice(start, start + MAX_EXPLAINED_ROWS)
            yield from self._model.explain(
                inputs.texts[rows],
                task=task,
                target=target[rows] if isinstance(target, list) else target,
                features=None if inputs.features is None else inputs.features[rows],
            )


def select_feature_columns(model: Model, features: Sequence[str] | None) -> list[str]:
    """Return the columns to read as the features of `model`, in its order.

    Args:
        model: It may take no features.
        features: By default the names that the model was trained on. Those are matched by name,
            and any others by position.

    Raises:
        InputError: The model takes another number of features, or their order is ambiguous.
    """
    count, names = model.config.inputs.feature_count, model.config.inputs.feature_names or ()
    columns = [features] if isinstance(features, str) else list(features or names)
    if len(columns) != count:
        expected = format_count(count, "feature") + (f" ({format_names(names)})" if names else "")
        raise InputError(
            f"The model takes {expected}, but `features` names "
            f"{format_count(len(columns), 'column')}."
        )
    if set(columns) == set(names):
        return list(names)
    if any(name in names and name != names[index] for index, name in enumerate(columns)):
        raise InputError(f"List `features` in the order of the model's own: {format_names(names)}.")
    return columns
