"""`score_file`: copies files of posts row by row, adding each row's label and score."""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.errors import InputError
from tweetsent.files.conversion import SCORE_DECIMAL_COUNT, to_json, to_string_array
from tweetsent.files.opening import FilePath, Inputs, ProgressCallback, open_source, to_output
from tweetsent.files.output import Output
from tweetsent.files.score_summary import ScoreSummary, TaskCounts
from tweetsent.files.source import Batch
from tweetsent.files.task_runner import TaskRunner
from tweetsent.inference.explanation import Explanation
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.storage.config import TaskSpec
from tweetsent.utils.typing import Floats, ModelName
from tweetsent.utils.validation import validate_fraction


def score_file(
    inputs: Inputs,
    output: Output | FilePath,
    model: Model | ModelName | None = None,
    *,
    task: str | Sequence[str] | None = None,
    target: str | None = None,
    target_column: str | None = None,
    features: Sequence[str] | None = None,
    name: str | None = None,
    probabilities: bool = False,
    min_confidence: float = 0,
    explain: bool = False,
    progress: ProgressCallback | None = None,
) -> ScoreSummary:
    """Write every row of `inputs` to `output` with its label and score, in constant memory.

    Args:
        inputs: A path, several paths, or a `Source` with its own `ReadOptions`.
        output: A path or an `Output`.
        model: A bundled name, a model directory or a loaded model. By default it is the fastest
            bundled model that can do `task` and take the target.
        task: One task or several; by default the model's first. Each gets its own columns.
        target: The name that each text is judged towards, in the tasks that take a target. Any
            other task judges the whole text.
        target_column: The column that has such a name for each row.
        features: The numeric columns, for a model that was trained with features. By default
            they have the names that it was trained on.
        name: The name of the label column, and the prefix of the other new columns. By default it
            is the task's name. With several tasks, it goes before each task's name.
        probabilities: Add `<name>_p_<class>` for each class.
        min_confidence: A text whose label is less probable than this gets no answer.
        explain: Add `<name>_spans`, the spans that moved the score, as JSON.
        progress: Called with the row count of each finished batch.

    Returns:
        The names of the new columns, the number of rows with each label or with no answer, and
        the model's version, which a Parquet output also has in its metadata.

    Raises:
        InputError: An input is invalid, the model does not support `task`, the target or
            `features`, or the output would lose part of an input.
        OSError: A file cannot be read or written.
    """
    validate_fraction("min_confidence", min_confidence)
    output, tasks = to_output(output), [task] if isinstance(task, str) else list(task or ())
    model = select_model(model, tasks, has_target=target is not None or target_column is not None)
    runner = TaskRunner(model, tasks, target, target_column, features)
    specs = {task: model.config.tasks[task] for task in runner.tasks}
    names = _get_column_names(specs, name, probabilities, explain)
    counts, lock = {task: TaskCounts(spec) for task, spec in specs.items()}, threading.Lock()

    def compute_columns(batch: Batch) -> list[pa.Array]:
        columns, task_inputs = [], runner.read_inputs(batch)
        for task, predictions in runner.predict(task_inputs).items():
            if min_confidence:
                predictions = predictions.abstain_below(min_confidence)
            labels, *numbers = _to_columns(predictions, probabilities)
            columns += [labels, *numbers]
            if explain:
                spans = to_string_array(list(map(_encode_spans, runner.explain(task_inputs, task))))
                columns.append(pc.if_else(labels.is_valid(), spans, "[]"))
            with lock:
                counts[task].add(predictions, labels)
        if progress:
            with lock:
                progress(len(batch.rows))
        return columns

    with open_source(inputs) as source:
        worker_count = 1 if explain or source.is_live else runner.divide_threads()
        metadata = {"model_version": model.version} | ({"target": target} if target else {})
        column_names = output.write(
            source, names, compute_columns, metadata, worker_count=worker_count
        )
    return ScoreSummary(column_names, counts, model.version, column_names != names)


def get_column_prefixes(tasks: Sequence[str], name: str | None) -> list[str]:
    """Return the name of each task's label column, given the `name` argument of `score_file`."""
    if name is None:
        return list(tasks)
    return [name] if len(tasks) == 1 else [f"{name}_{task}" for task in tasks]


def _get_column_names(
    specs: dict[str, TaskSpec], name: str | None, has_probabilities: bool, has_spans: bool
) -> list[str]:
    names = []
    for prefix, spec in zip(get_column_prefixes(list(specs), name), specs.values(), strict=True):
        suffixes = ["", *["_score"] * spec.ordered]
        suffixes += [f"_p_{class_name}" for class_name in spec.classes] * has_probabilities
        names += [prefix + suffix for suffix in suffixes + ["_spans"] * has_spans]
    if len(set(names)) < len(names):
        raise InputError(f"The new columns {names} repeat a name. Pass one `task` at a time.")
    return names


def _to_columns(predictions: Predictions, has_probabilities: bool) -> list[pa.Array]:
    columns = [predictions.to_arrow()["label"].combine_chunks()]
    if predictions.score is not None:
        columns.append(_round_column(predictions.score))
    if has_probabilities:
        columns += map(_round_column, predictions.probabilities.T)
    return columns


def _round_column(values: Floats) -> pa.Array:
    """Return float64, whose rounded values print exactly, with null for NaN."""
    return pa.array(values.astype(np.float64).round(SCORE_DECIMAL_COUNT), from_pandas=True)


def _encode_spans(explanation: Explanation) -> str:
    return to_json(
        [s._asdict() | {"weight": round(s.weight, SCORE_DECIMAL_COUNT)} for s in explanation]
    )
