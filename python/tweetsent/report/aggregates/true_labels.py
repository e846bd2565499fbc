"""`TrueLabels`: pairs the user's labels with predictions that were not fitted to them."""

from collections.abc import Mapping

import numpy as np

from tweetsent.files import Batch
from tweetsent.files.labels import LabelReader
from tweetsent.inference.model import Model
from tweetsent.inference.predictor import Predictor
from tweetsent.metrics import ConfusionMatrix, Evaluation
from tweetsent.report.aggregates.bias_correction import compute_label_terms
from tweetsent.report.aggregates.counts import ScoredRows
from tweetsent.storage.training_record import TrainingRecord
from tweetsent.utils.typing import Array


class TrueLabels:
    """Reads the label column, and compares it with the model.

    A model fits its training labels too well, so they would hide its bias. If a labeled row is, or
    may be, a training text, the corrected estimates come from the labels alone.

    Args:
        predictor: What scores the posts.
        classes: The class names.
        column: The label column.
        aliases: The class of each label that is not a class name.
    """

    def __init__(
        self,
        predictor: Predictor,
        classes: tuple[str, ...],
        column: str,
        aliases: Mapping[str, str],
    ) -> None:
        self._reader, self._confusion = (
            LabelReader(classes, column, aliases),
            ConfusionMatrix(classes),
        )
        self._class_indices = {name: index for index, name in enumerate([*classes, None])}
        model = predictor if isinstance(predictor, Model) else None
        self._record = TrainingRecord.read(model.artifacts) if model else None
        self._is_training_unknown = self._record is None and not (model and model.name)
        self._trained_count = 0

    @property
    def uses_predictions(self) -> bool:
        """Whether no labeled row can have been a training text."""
        return not (self._is_training_unknown or self._trained_count)

    def add(self, batch: Batch, rows: ScoredRows, probabilities: Array) -> ScoredRows:
        """Return `rows` with their label terms. Raises `InputError` for an invalid label."""
        true_indices = np.array([self._class_indices[n] for n in self._reader.read_labels(batch)])
        evaluated = np.flatnonzero(true_indices < probabilities.shape[1])
        predicted_indices = rows.class_indices[evaluated]
        if self._record is not None and len(evaluated):
            is_trained, out_of_fold = self._record.match_texts(batch.texts.take(evaluated))
            self._trained_count += int(is_trained.sum())
            is_fair = ~is_trained | ~np.isnan(out_of_fold[:, 0])
            predicted_indices = np.where(is_trained, out_of_fold.argmax(1), predicted_indices)
            evaluated, predicted_indices = evaluated[is_fair], predicted_indices[is_fair]
        self._confusion.add(true_indices[evaluated], predicted_indices)
        terms = compute_label_terms(probabilities, true_indices)
        return ScoredRows(rows.class_indices, rows.post_hashes, *terms)

    def evaluate(self) -> Evaluation | None:
        """Return the metrics on the labeled rows, leaving out predictions fitted to them."""
        return self._confusion.evaluate() if self._confusion.counts.any() else None

    def get_notes(self) -> list[str]:
        """Return why the predictions are not used, if they are not."""
        if self._trained_count:
            return [
                f"The model was trained on {self._trained_count:,} of the labelled rows, so they "
                "cannot correct it. The corrected results come from the labels alone, and the "
                "model's accuracy only from predictions made without a row's label."
            ]
        if self._is_training_unknown:
            return [
                "The model has no record of its training texts, so the corrected results come from "
                "the labels alone. If it was trained on them, its accuracy here is too high."
            ]
        return []
