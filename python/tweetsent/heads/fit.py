"""`fit_head`: labeled texts in, a model directory out, in seconds and with no PyTorch."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tweetsent.errors import InputError
from tweetsent.heads.folds import summarize_validation
from tweetsent.heads.training import DEFAULT_BALANCE, HeadTrainer, compute_row_weights
from tweetsent.inference.loading import get_or_load_model, load
from tweetsent.inference.model import Model
from tweetsent.labels import EncodedLabels
from tweetsent.storage.directory import ModelArtifacts, check_replaceable
from tweetsent.text.chunking import collect_labeled_texts
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.formatting import format_count
from tweetsent.utils.typing import ModelName, Texts


def fit_head(
    texts: Texts,
    labels: Iterable[Any],
    out: ModelName,
    *,
    base: Model | ModelName = "cnn",
    classes: Sequence[object] | None = None,
    task: str | None = None,
    balance: str = DEFAULT_BALANCE,
    regularization: float = 1.0,
    seed: int = 0,
    say: Callable[[str], object] | None = None,
) -> Model:
    """Fit a new last layer, and a weight for each word, on a frozen network, and save the model.

    Every text is trained on. The reported metrics come from 5-fold cross-validation. The model has
    one task, and reads the languages of `base` and of the training texts.

    Args:
        texts: Any iterable or column of texts.
        labels: A class name for each text; case and outer spaces are ignored, and 1.0 is 1.
        out: The model directory to write. An existing model there is replaced.
        base: A bundled name, a model directory or a loaded model.
        classes: The class names from lowest to highest, if their order is not a known one.
        task: The name of the new model's task. If `base` has such a task, the head starts from it.
        balance: "weights" to weigh all classes equally, which favors macro recall; "none", which
            favors accuracy; or "sqrt", the square roots of those weights, which favors macro F1.
        regularization: A factor on the L2 penalty. A higher one stays closer to `base`.
        seed: The seed of the folds. The saved weights do not depend on it.
        say: A function such as `print`, which receives the metrics before and after.

    Returns:
        The model, as `load(out)` would return it.

    Raises:
        FileExistsError: `out` holds something other than a model.
        ValueError: A label is missing, the labels are not classes, a class has no readable text,
            `base` cannot take a head, or an option is invalid.
    """
    base_model, output_directory = get_or_load_model(base), Path(out).expanduser().resolve()
    check_replaceable(output_directory)
    label_list = list(labels)
    if getattr(labels, "ndim", 1) > 1 or any(
        isinstance(label, list | tuple | set | np.ndarray) for label in label_list
    ):
        raise InputError("A head takes one class for each text. For more, use `tweetsent.train`.")
    encoded = EncodedLabels.from_labels(label_list, classes)
    text_list = collect_labeled_texts(texts, len(encoded.class_indices))
    if len(encoded.classes) > max(len(text_list) // 2, 2):
        raise InputError(
            f"The {len(text_list):,} labels have {len(encoded.classes):,} distinct values, "
            "too many to be classes."
        )
    row_weights = compute_row_weights(encoded.class_indices, balance)
    trainer = HeadTrainer(base_model, text_list, encoded, row_weights, regularization, task)
    readable_counts = np.bincount(encoded.class_indices, trainer.is_readable)
    if not readable_counts.all():
        name = encoded.classes[readable_counts.argmin()]
        raise InputError(f"The model in `base` can read none of the texts labelled {name!r}.")

    validation = trainer.cross_validate(seed)
    artifacts = trainer.fit_artifacts(validation.probabilities)
    summary = summarize_validation(validation, text_list, encoded, base_model, task)
    if unreadable_count := np.count_nonzero(~trainer.is_readable):
        summary += f"\nNot trained on: {format_count(int(unreadable_count), 'unreadable text')}."
    card = (
        f"## Origin\n\nA head on `{base_model.version}`, fitted on "
        f"{trainer.is_readable.sum():,} texts with balance `{balance}` and regularization "
        f"{regularization:g}.\n\n```text\n{summary}\n```"
    )
    save_artifacts(artifacts, output_directory, card)
    if say:
        say(summary)
    return load(output_directory, threads=base_model.threads)


def save_artifacts(artifacts: ModelArtifacts, out: ModelName, card_body: str) -> None:
    """Write a model directory atomically. Raises `FileExistsError` if `out` holds anything else."""
    check_replaceable(output_directory := Path(out).expanduser().resolve())
    with write_atomically(output_directory) as temporary_directory:
        artifacts.write(temporary_directory)
        artifacts.write_card(temporary_directory, output_directory.name, card_body)
