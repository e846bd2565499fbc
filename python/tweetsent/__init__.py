"""Fast, offline sentiment for tweets and other short posts."""

import importlib
from typing import TYPE_CHECKING

from tweetsent import _core
from tweetsent.api import explain, predict, score
from tweetsent.errors import DeviceError, ModelFolderError, UnknownModelError
from tweetsent.inference.explanation import Explanation
from tweetsent.inference.loading import load
from tweetsent.inference.model import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.text.cleaning import clean
from tweetsent.text.language import detect_language
from tweetsent.text.options import STOP_WORDS
from tweetsent.text.vocabulary import Vocabulary

# Scoring needs none of these, so they are imported on first use.
_LAZY_MODULES = {
    "Evaluation": "metrics",
    "Index": "index",
    "evaluate": "metrics",
    "fit_head": "heads",
    "fit_knn": "knn",
}

if TYPE_CHECKING:
    from tweetsent.heads import fit_head
    from tweetsent.index import Index
    from tweetsent.knn import fit_knn
    from tweetsent.metrics import Evaluation, evaluate
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'tweetsent' has no attribute {name!r}")
        return getattr(importlib.import_module(f"tweetsent.{_LAZY_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _core.VERSION

__all__ = [
    "STOP_WORDS",
    "DeviceError",
    "Evaluation",
    "Explanation",
    "Index",
    "Model",
    "ModelFolderError",
    "Predictions",
    "UnknownModelError",
    "Vocabulary",
    "clean",
    "detect_language",
    "evaluate",
    "explain",
    "fit_head",
    "fit_knn",
    "load",
    "predict",
    "score",
]
