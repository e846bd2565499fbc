"""`Predictor`: all that evaluation and reporting need from a model."""

from typing import Protocol

from tweetsent.inference.predictions import Predictions
from tweetsent.utils.typing import Texts


class Predictor(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def ordered(self) -> bool:
        """Whether `classes` run from lowest to highest, so that there is a score."""

    def predict(self, texts: Texts) -> Predictions: ...
