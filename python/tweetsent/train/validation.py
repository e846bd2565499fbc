"""What `fit` does with held-out texts after training: calibration, thresholds and metrics."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tweetsent.heads.folds import evaluate_probabilities
from tweetsent.inference.loading import remove_language_check
from tweetsent.inference.model import Model
from tweetsent.metrics.counts import MultiLabelCounts
from tweetsent.train.calibration import choose_thresholds, fit_calibration
from tweetsent.train.dataset import Dataset
from tweetsent.train.export.exporter import TrainedModel
from tweetsent.train.initialization import find_base_output
from tweetsent.train.inputs import InputRows
from tweetsent.train.outputs import Output
from tweetsent.train.tasks import DEFAULT_THRESHOLD, Balance, TaskLabels
from tweetsent.utils.typing import Floats


def calibrate_model(
    trained: TrainedModel, dataset: Dataset, balances: Mapping[str, Balance]
) -> TrainedModel:
    """Calibrate each output that has hard labels in place, and return the model with thresholds.

    `balances` has the class balance that each task was trained for.
    """
    chunks = trained.make_batches(dataset.inputs)
    probabilities = trained.compute_probabilities(chunks)
    for output, labels in dataset.outputs:
        if not labels.is_soft:
            fit_calibration(
                probabilities[:, output.columns],
                labels.probabilities,
                labels.compute_class_weights(balances[output.task]),
                multi_label=labels.is_multi_label,
            ).apply(trained.network.output, output.columns)
    if not any(task.is_multi_label for task in dataset.tasks.values()):
        return trained

    probabilities, specs = trained.compute_probabilities(chunks), dict(trained.tasks)
    for name, task in dataset.tasks.items():
        if task.is_multi_label:
            # A task's thresholds also serve its target output.
            pairs = [pair for pair in dataset.outputs if pair[0].task == name]
            thresholds = choose_thresholds(
                np.vstack([probabilities[:, output.columns] for output, _ in pairs]),
                np.vstack([labels.probabilities for _, labels in pairs]),
            )
            specs[name] = replace(specs[name], thresholds=thresholds)
    return replace(trained, tasks=specs)


def format_metrics(model: Model, dataset: Dataset) -> str:
    """Return the metrics of each output of a model that was trained for the tasks of `dataset`."""
    sections = []
    for output, inputs, labels in _iterate_labeled_rows(dataset):
        predictions = inputs.predict(model, output)
        metrics = _format_output(labels, predictions.probabilities, predictions.task.thresholds)
        sections.append(_add_title(metrics, output, dataset))
    return "\n".join(sections)


def format_base_metrics(base: Model, dataset: Dataset) -> str:
    """Measure the weights that fine-tuning starts from, so with no language check.

    Each class stands for the base's nearest one. An output with no counterpart is left out, and
    so is a base with features, whose weights for them fine-tuning discards.
    """
    if base.config.inputs.feature_count:
        return ""
    model, sections = remove_language_check(base), []
    for output, inputs, labels in _iterate_labeled_rows(dataset):
        match = find_base_output(base.config.tasks, output)
        # A base that requires a target cannot answer rows without one.
        if match and (output.takes_target or not match.output.takes_target):
            probabilities = inputs.predict(model, match.output).probabilities[:, match.indices]
            thresholds = match.output.spec.thresholds
            thresholds = thresholds and tuple(thresholds[index] for index in match.indices)
            metrics = _format_output(labels, probabilities, thresholds)
            sections.append(_add_title(metrics, output, dataset))
    return "\n".join(sections)


def _iterate_labeled_rows(dataset: Dataset) -> Iterator[tuple[Output, InputRows, TaskLabels]]:
    for output, labels in dataset.outputs:
        if (rows := np.flatnonzero(labels.is_labeled)).size:
            yield output, dataset.inputs.select_rows(rows), labels.select_rows(rows)


def _add_title(metrics: str, output: Output, dataset: Dataset) -> str:
    if len(dataset.outputs) == 1:
        return metrics
    return f"{output.task}{' towards a target' * output.takes_target}: {metrics}"


def _format_output(
    labels: TaskLabels, probabilities: Floats, thresholds: tuple[float, ...] | None
) -> str:
    classes, is_answered = labels.spec.classes, ~np.isnan(probabilities[:, 0])
    if thresholds is None:
        return str(evaluate_probabilities(probabilities, labels.class_indices, classes))
    expected = labels.probabilities >= DEFAULT_THRESHOLD
    predicted = (probabilities >= thresholds) & ~np.isnan(labels.probabilities)
    counts = MultiLabelCounts(classes)
    counts.add(expected, predicted, is_answered)
    return str(counts.evaluate())
