"""`ExtraTasks`: the shares of each emotion and of offensive posts, if the model has those tasks."""

from collections.abc import Mapping

import numpy as np

from tweetsent.inference.model import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.inference.predictor import Predictor
from tweetsent.utils.typing import Array, Texts

REPORTED_TASKS = ("emotion", "offensive")


class ExtraTasks:
    """Predicts the default task, and flags for the classes of the others, in one pass.

    Attributes:
        flags: The task and the class of each flag.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        specs = predictor.config.tasks if isinstance(predictor, Model) else {}
        self._tasks = [*specs][:1] + [task for task in [*specs][1:] if task in REPORTED_TASKS]
        self.flags = [
            (task, name)
            for task in self._tasks[1:]
            for name in specs[task].classes
            if name != f"not_{task}"
        ]

    def predict(self, texts: Texts) -> tuple[Predictions, Array]:
        """Return the default task's predictions, and booleans of shape [texts, flags]."""
        if self.flags and isinstance(self._predictor, Model):
            results = self._predictor.predict_tasks(texts, self._tasks)
            return results[self._tasks[0]], self._compute_flags(results)
        predictions = self._predictor.predict(texts)
        return predictions, np.empty((len(predictions), 0), bool)

    def _compute_flags(self, results: Mapping[str, Predictions]) -> Array:
        columns = []
        for task, name in self.flags:
            predictions = results[task]
            index, thresholds = predictions.classes.index(name), predictions.task.thresholds
            if thresholds is None:
                columns.append(predictions.codes == index)
            else:
                columns.append(predictions.probabilities[:, index] >= thresholds[index])
        return np.column_stack(columns)
