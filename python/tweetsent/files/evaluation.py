"""`evaluate_file`: compares a model with the labels in files, batch by batch."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from tweetsent.errors import InputError
from tweetsent.files.input_columns import InputColumnReader
from tweetsent.files.labels import LabelReader
from tweetsent.files.opening import Inputs, ProgressCallback, open_source
from tweetsent.files.task_runner import select_feature_columns
from tweetsent.inference.model import Model
from tweetsent.inference.predictor import Predictor
from tweetsent.metrics import Evaluation, Evaluator
from tweetsent.utils.typing import ModelName


def evaluate_file(
    inputs: Inputs,
    model: Predictor | ModelName | None = None,
    *,
    labels: str | None = None,
    aliases: Mapping[str, str] | None = None,
    task: str | None = None,
    target: str | None = None,
    target_column: str | None = None,
    features: Sequence[str] | None = None,
    by: str | None = None,
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Compare a model's labels with the true ones in `inputs`, in constant memory.

    Rows with a blank label are left out, with a warning that counts them.

    Args:
        inputs: A path, several paths, or a `Source` with its own `ReadOptions`.
        model: A bundled name, a model directory or a loaded model. By default, the fastest bundled
            model that supports `task` and the target.
        labels: The column of true labels. By default it is detected, and is never one that
            `score_file` added. For a multi-label task it may instead list, with commas, a column
            of 0 and 1 for each class.
        aliases: The class of each label that is not a class name, such as `{"0": "negative"}`.
        task: One of the model's `tasks`; by default the first.
        target: The name to judge every text towards.
        target_column: Instead of `target`, the column that has each row's name.
        features: The numeric columns that the model takes; by default those it was trained with.
        by: A column. Each of its values gets metrics of its own.
        progress: Called with the row count of each finished batch.

    Returns:
        The same result as `tweetsent.evaluate`.

    Raises:
        InputError: An input is invalid, a column is missing or ambiguous, a label has no class, no
            row has a label, or `by` has over 10,000 distinct values.
        ValueError: The model does not support `task`, the target or `features`.
        OSError: A file cannot be read.
    """
    if target is not None and target_column is not None:
        raise InputError("Pass `target` or `target_column`, not both.")
    evaluator = Evaluator(model, task, has_target=(target, target_column) != (None, None))
    label_reader = LabelReader(evaluator.classes, labels, aliases or {})
    read_labels = (
        label_reader.read_label_sets if evaluator.multi_label else label_reader.read_labels
    )
    if isinstance(evaluator.predictor, Model):
        features = select_feature_columns(evaluator.predictor, features)
    column_reader = InputColumnReader(target_column, features or ())
    with open_source(inputs) as source:
        for batch in source:
            true_labels = read_labels(batch)
            is_labeled = np.array([label is not None for label in true_labels], bool)
            targets, matrix = column_reader.read_targets(batch), column_reader.read_features(batch)
            groups = None if by is None else column_reader.read_column(batch, by)
            evaluator.add(
                batch.texts.filter(is_labeled),
                compress(true_labels, is_labeled),
                target=target if targets is None else list(compress(targets, is_labeled)),
                features=None if matrix is None else matrix[is_labeled],
                by=None if groups is None else compress(groups, is_labeled),
            )
            if progress:
                progress(len(batch.rows))
        if not evaluator.row_count:
            raise InputError("No row has a label.")
        label_reader.warn_of_unlabeled_rows()
    return evaluator.evaluate()
