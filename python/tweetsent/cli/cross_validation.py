"""Cross-validates `fit` on a small set, of which a held-out tenth is too few texts to measure."""

import shutil
import tempfile
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tweetsent.errors import ModelFolderError, UnknownModelError
from tweetsent.heads.folds import FOLD_COUNT, cross_validate, summarize_validation
from tweetsent.inference.loading import get_or_load_model, load
from tweetsent.inference.model import Model
from tweetsent.labels import EncodedLabels, encode_labels
from tweetsent.storage.config import Architecture
from tweetsent.storage.directory import CARD_FILE, check_replaceable
from tweetsent.storage.training_record import add_training_record
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Floats

MIN_TEXT_COUNT, MAX_TEXT_COUNT = 25, 2_000


def can_cross_validate(text_count: int, options: Mapping[str, Any]) -> bool:
    """Return whether `fit` with `options` takes only texts, and is quick enough to repeat."""
    if not (MIN_TEXT_COUNT <= text_count <= MAX_TEXT_COUNT and options["validation"]):
        return False
    if options["vectors"] or "features" in options or "target" in options:
        return False
    try:
        base = options["base"] and get_or_load_model(options["base"])
    except UnknownModelError, ModelFolderError:
        # A Hugging Face model, or an error that `fit` reports.
        return False
    return not base or (
        base.config.architecture != Architecture.TRANSFORMER
        and not base.config.inputs.feature_count
    )


def fit_with_cross_validation(
    texts: list[str | None], labels: list[str], out: str, options: Mapping[str, Any]
) -> Model:
    """Call `fit` with `options` on each fold and on all texts, and record the folds' predictions.

    The figures go to `options["say"]` and to the model card, in place of those of `fit`.
    """
    from tweetsent.train import fit

    say = options["say"]
    silent_options: dict[str, Any] = {**options, "say": None}
    base = get_or_load_model(options["base"]) if options["base"] else None
    encoded = EncodedLabels.from_labels(labels, options["classes"])
    text_list = [text or "" for text in texts]
    check_replaceable(Path(out).expanduser())

    def predict_fold(is_held_out: NDArray[np.bool_]) -> Floats:
        # A rare class may have no text outside this fold.
        present = [encoded.classes[i] for i in np.unique(encoded.class_indices[~is_held_out])]
        fold_options: dict[str, Any] = silent_options | {"classes": options["classes"] and present}
        fold_texts, fold_labels = (list(compress(x, ~is_held_out)) for x in (texts, labels))
        model = fit(fold_texts, fold_labels, Path(directory, "model"), **fold_options)
        predicted = model.predict(list(compress(texts, is_held_out))).probabilities
        probabilities = np.zeros((len(predicted), len(encoded.classes)), np.float32)
        probabilities[:, encode_labels(model.classes, encoded.classes)] = predicted
        probabilities[np.isnan(predicted[:, 0])] = np.nan
        return probabilities

    if say:
        say(f"Training on {len(texts):,} texts, and on {FOLD_COUNT} folds to measure the result.")
    try:
        with tempfile.TemporaryDirectory() as directory:
            validation = cross_validate(predict_fold, text_list, encoded, options["seed"])
    except ValueError:
        # A fold has too little data, or the arguments are invalid, which `fit` now reports.
        return fit(texts, labels, out, **options)
    summary = summarize_validation(validation, text_list, encoded, base, None)
    model = fit(texts, labels, out, **silent_options, notes=lambda _: f"```text\n{summary}\n```")
    artifacts = add_training_record(
        model.artifacts,
        text_list,
        out_of_fold=validation.probabilities,
        base=base.artifacts if base else None,
    )
    output_directory = Path(out).expanduser()
    with write_atomically(output_directory) as temporary_directory:
        artifacts.write(temporary_directory)
        shutil.copy(output_directory / CARD_FILE, temporary_directory)
    if say:
        say(summary)
    return load(out, device="cpu")
