"""`HeadTrainer`: runs a base network over labeled texts once, and fits heads on the result."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tweetsent.errors import InputError
from tweetsent.heads.appended import AppendedNetwork
from tweetsent.heads.base_model import match_base_classes, merge_languages, select_base_task
from tweetsent.heads.cnn import CnnNetwork
from tweetsent.heads.folds import CrossValidation, cross_validate
from tweetsent.heads.network import HeadNetwork
from tweetsent.heads.onnx_format import Linear
from tweetsent.heads.regression import Features, Head, fit_regression
from tweetsent.inference.model import Model
from tweetsent.labels import EncodedLabels
from tweetsent.storage.config import DEFAULT_TASK, Architecture, TaskSpec
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.storage.training_record import add_training_record
from tweetsent.text.chunking import map_chunks
from tweetsent.text.encoders import UNKNOWN_WORDS, EncodedTexts, Encoder, Languages, WordEncoder
from tweetsent.text.language import MAX_REJECTED_SHARE, infer_languages
from tweetsent.utils.typing import Array, Floats, Indices

# The exponent of a class's inverse frequency in its weight.
BALANCE_EXPONENTS = {"weights": 1.0, "sqrt": 0.5, "none": 0.0}
DEFAULT_BALANCE = "sqrt"


def compute_row_weights(class_indices: Indices, balance: str) -> Array:
    """Return a weight for each text, with a mean of 1. `balance` is as for `fit_head`."""
    if balance not in BALANCE_EXPONENTS:
        raise InputError(
            f"For a head, `balance` must be {', '.join(BALANCE_EXPONENTS)}, got {balance!r}."
        )
    weights: Array = np.bincount(class_indices)[class_indices] ** -BALANCE_EXPONENTS[balance]
    weights /= weights.mean()
    return weights


class HeadTrainer:
    """Holds the features of the labeled texts.

    Args:
        base: The model whose network stays frozen.
        texts: The training texts.
        labels: Their classes.
        row_weights: The weight of each text in the loss.
        regularization: A factor on the L2 penalty.
        task_name: The name of the new model's task. By default it is that of the base's task whose
            classes correspond, if there is one.

    Attributes:
        is_readable: Whether each text has enough known words to train on.

    Raises:
        InputError: `base` cannot take a head, or `regularization` is not positive.
    """

    def __init__(
        self,
        base: Model,
        texts: list[str],
        labels: EncodedLabels,
        row_weights: Array,
        regularization: float,
        task_name: str | None = None,
    ) -> None:
        if not 0 < regularization < np.inf:
            raise InputError(f"`regularization` must be a positive number, got {regularization}.")
        if base.config.knn or base.config.inputs.feature_count:
            raise InputError("A head needs a `base` that is not a KNN model and takes no features.")
        self._base, self._texts, self._labels = base, texts, labels
        self._row_weights, self._regularization = row_weights, regularization
        new_task = TaskSpec(labels.classes, labels.ordered)
        base_task_name = select_base_task(base.config, new_task, task_name)
        base_task = base.config.tasks[base_task_name]
        self._base_indices = match_base_classes(base_task, new_task)
        self._task_name = task_name or (base_task_name if self._base_indices else DEFAULT_TASK)
        self._languages = infer_languages(texts)
        self._network = _open_network(base, base_task, texts, self._languages, len(labels.classes))
        encoder = self._network.encoder
        encoded = _encode_texts(encoder, texts, base.threads)
        self.is_readable = encoded.lengths > 0
        self._features = Features(
            self._network.hidden[self.is_readable],
            encoded.ids,
            encoded.lengths[self.is_readable],
            special_token_count=sum(map(len, encoder.special_ids)),
        )

    def cross_validate(self, seed: int) -> CrossValidation:
        """Predict each fold with a head that is fitted on the others."""

        def predict_fold(is_held_out: NDArray[np.bool_]) -> Floats:
            shape = len(is_held_out), len(self._labels.classes)
            probabilities = np.full(shape, np.nan, np.float32)
            is_predicted = is_held_out & self.is_readable
            if 0 < is_predicted.sum() < self.is_readable.sum():
                features = self._features.select_rows(is_held_out[self.is_readable])
                head = self._fit_rows(~is_held_out)
                probabilities[is_predicted] = head.compute_probabilities(features)
            return probabilities[is_held_out]

        return cross_validate(predict_fold, self._texts, self._labels, seed)

    def fit_artifacts(self, out_of_fold: Floats | None = None) -> ModelArtifacts:
        """Fit a head on all texts, and return the model with its training record."""
        network, labels = self._network, self._labels
        artifacts = network.attach_head(self._fit_rows(self.is_readable))
        config = replace(
            artifacts.config,
            languages=merge_languages(self._languages, self._base.languages),
            tasks={self._task_name: TaskSpec(labels.classes, labels.ordered, network.output_name)},
        )
        return add_training_record(
            ModelArtifacts(config, artifacts.files),
            self._texts,
            out_of_fold=out_of_fold,
            base=self._base.artifacts,
        )

    def _fit_rows(self, is_selected: NDArray[np.bool_]) -> Head:
        rows = is_selected & self.is_readable
        if not self._row_weights[rows].any():
            raise InputError("The model in `base` can read none of the training texts.")
        weight, bias = self._network.output_layer
        if (indices := self._base_indices) is None:
            class_count = len(self._labels.classes)
            weight = np.zeros((class_count, weight.shape[1]), np.float32)
            base_layer = Linear(weight, np.zeros(class_count, np.float32))
        else:
            base_layer = Linear(weight[indices], bias[indices])
        return fit_regression(
            self._features.select_rows(is_selected[self.is_readable]),
            self._labels.class_indices[rows],
            self._row_weights[rows],
            base_layer,
            self._regularization,
        )


def _open_network(
    base: Model, task: TaskSpec, texts: list[str], languages: Languages, class_count: int
) -> HeadNetwork:
    if base.config.architecture != Architecture.CNN or not isinstance(base.encoder, WordEncoder):
        return AppendedNetwork(base, task, texts)
    reason_codes = _encode_texts(base.encoder, texts, base.threads).reason_codes
    has_unknown_words = np.mean(reason_codes == UNKNOWN_WORDS) > MAX_REJECTED_SHARE
    adds_language = base.languages and not set(languages or ()) <= set(base.languages)
    adds_words = bool(has_unknown_words or adds_language)
    return CnnNetwork(base, task, texts, class_count, adds_words=adds_words)


def _encode_texts(encoder: Encoder, texts: list[str], threads: int | None) -> EncodedTexts:
    parts = map_chunks(encoder.encode, texts, threads)
    return EncodedTexts(*map(np.concatenate, zip(*parts, strict=True)))
