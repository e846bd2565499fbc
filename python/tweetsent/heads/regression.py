"""The head: a multinomial logistic regression whose L2 penalty pulls it towards the base model.

    logits = scale * base logits + weights @ hidden features + mean of token weights + bias

Features are standardized first, so that one penalty suits networks of any width and scale.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tweetsent.heads.lbfgs import Vector, find_minimum
from tweetsent.heads.onnx_format import Linear
from tweetsent.utils.typing import Array, Floats, Ids, Indices

# The standard deviations of the Gaussian priors, in logits. benches/test_head_fit_speed.py compares
# them with wider and narrower ones on several data sets.
HIDDEN_DEVIATION, TOKEN_DEVIATION, BIAS_DEVIATION, SCALE_DEVIATION = 0.7, 1.5, 3.0, 0.5
# The curvature of the cross-entropy at a typical probability, for preconditioning.
TYPICAL_CURVATURE = 0.15


@dataclass(frozen=True)
class Features:
    """What a network computes for some texts, each of which has at least one token."""

    hidden: Floats
    """The inputs of the network's last layer."""
    ids: Ids
    """All texts end to end."""
    lengths: NDArray[np.int64]
    special_token_count: int = 0
    """How many more tokens the graph averages over for each text. They have no weights."""

    def select_rows(self, is_selected: NDArray[np.bool_]) -> Self:
        ids, lengths = self.ids[is_selected.repeat(self.lengths)], self.lengths[is_selected]
        return type(self)(self.hidden[is_selected], ids, lengths, self.special_token_count)

    def average_tokens(self, values: Array) -> Array:
        """Return each text's mean of `values`, whose last axis has an item for each of `ids`."""
        sums = np.add.reduceat(values, self.lengths.cumsum() - self.lengths, axis=-1)
        means: Array = sums / (self.lengths + self.special_token_count)
        return means


class Head(NamedTuple):
    output_layer: Linear
    token_weights: Floats
    """Shape [ids, classes]. The last row is zero, and stands for every higher id too."""

    def compute_probabilities(self, features: Features) -> Floats:
        token_weights = self.token_weights.take(features.ids, axis=0, mode="clip")
        logits = self.output_layer.apply(features.hidden).T
        logits = logits + features.average_tokens(token_weights.T)
        return np.exp(compute_log_softmax(logits)).T.astype(np.float32)


def compute_log_softmax(logits: Array) -> Array:
    """Return log probabilities for logits of shape [classes, texts]."""
    shifted: Array = logits - logits.max(axis=0)
    shifted -= np.log(np.exp(shifted).sum(axis=0))
    return shifted


def fit_regression(
    features: Features,
    class_indices: Indices,
    row_weights: Array,
    base_layer: Linear,
    regularization: float,
) -> Head:
    """Return the head with the lowest penalized cross-entropy.

    Args:
        features: The training texts.
        class_indices: Their classes.
        row_weights: The weight of each text in the loss, which is a sum, so that the penalty
            matters less with more texts.
        base_layer: The base model's last layer, with a row for each new class, or zeros.
        regularization: A factor on the penalty of the hidden and token weights.
    """
    deviation = regularization**-0.5
    dense = _DenseTerm(features.hidden, row_weights, deviation)
    tokens = _TokenTerm(features, row_weights, deviation)
    base_logits = base_layer.apply(features.hidden).T.astype(np.float64)
    base_logits -= base_logits.mean(axis=0)
    class_count, dense_count = len(base_logits), len(dense.matrix)
    targets = np.arange(class_count)[:, None] == class_indices

    def unpack(parameters: Vector) -> tuple[float, Array, Array]:
        weights = parameters[1:].reshape(class_count, -1)
        scale = 1 + SCALE_DEVIATION * float(parameters[0])
        return scale, weights[:, :dense_count], weights[:, dense_count:]

    def compute_loss(parameters: Vector) -> tuple[float, Vector]:
        scale, dense_weights, token_weights = unpack(parameters)
        logits = scale * base_logits + dense_weights @ dense.matrix + tokens.apply(token_weights)
        log_probabilities = compute_log_softmax(logits)
        errors = (np.exp(log_probabilities) - targets) * row_weights
        weight_gradient = np.hstack([errors @ dense.matrix.T, tokens.apply_transposed(errors)])
        scale_gradient = SCALE_DEVIATION * np.vdot(errors, base_logits)
        loss = parameters @ parameters / 2 - (log_probabilities * targets).sum(0) @ row_weights
        return loss, parameters + np.append(scale_gradient, weight_gradient)

    squared_norms = np.append(
        SCALE_DEVIATION**2 * (base_logits**2).sum(0) @ row_weights,
        np.tile(np.append(dense.matrix**2 @ row_weights, tokens.squared_norms), class_count),
    )
    parameters = find_minimum(compute_loss, 1 / (1 + TYPICAL_CURVATURE * squared_norms))
    scale, dense_weights, token_weights = unpack(parameters)
    change = dense.to_layer(dense_weights)
    layer = Linear(scale * base_layer.weight + change.weight, scale * base_layer.bias + change.bias)
    return Head(layer, tokens.to_table(token_weights))


class _DenseTerm:
    """The bias and the hidden features, on their principal axes so that L-BFGS converges fast."""

    def __init__(self, hidden: Floats, row_weights: Array, deviation: float) -> None:
        self._mean = row_weights @ hidden / row_weights.sum()
        centered = hidden - self._mean
        covariance = (centered.T * row_weights) @ centered / row_weights.sum()
        variances, axes = np.linalg.eigh(covariance)
        # Constant features would otherwise have their rounding errors amplified.
        total_variance = max(variances.sum(), 1e-4 * self._mean @ self._mean, 1e-12)
        self._projection = axes.T * deviation * HIDDEN_DEVIATION / np.sqrt(total_variance)
        constants = np.full(len(hidden), BIAS_DEVIATION)
        self.matrix = np.vstack([constants, self._projection @ centered.T])

    def to_layer(self, weights: Array) -> Linear:
        weight = weights[:, 1:] @ self._projection
        return Linear(weight, BIAS_DEVIATION * weights[:, 0] - weight @ self._mean)


class _TokenTerm:
    """A sparse matrix with a column for each distinct id."""

    def __init__(self, features: Features, row_weights: Array, deviation: float) -> None:
        self._features, lengths = features, features.lengths
        self._ids, self._columns = np.unique(features.ids, return_inverse=True)
        self._rows = np.arange(len(lengths)).repeat(lengths)
        token_counts = lengths + features.special_token_count
        self._shares = 1 / token_counts
        # Rare tokens get a wider prior, as with tf-idf, and a text's expected norm is about 1.
        frequencies = np.bincount(self._columns, row_weights[self._rows])
        rarities = np.log1p(row_weights.sum() / np.maximum(frequencies, 1))
        rarities /= np.sqrt(np.average(rarities**2, weights=frequencies))
        mean_length = np.average(token_counts, weights=row_weights)
        self._scales = rarities * np.sqrt(mean_length) * deviation * TOKEN_DEVIATION
        squared_shares = (row_weights * self._shares**2)[self._rows]
        self.squared_norms = np.bincount(self._columns, squared_shares) * self._scales**2

    def apply(self, weights: Array) -> Array:
        rows = (row.take(self._columns) for row in weights * self._scales)
        return np.array([self._features.average_tokens(row) for row in rows])

    def apply_transposed(self, errors: Array) -> Array:
        sums = [np.bincount(self._columns, row.take(self._rows)) for row in errors * self._shares]
        gradient: Array = sums * self._scales
        return gradient

    def to_table(self, weights: Array) -> Floats:
        table = np.zeros((self._ids[-1] + 2, len(weights)), np.float32)
        table[self._ids] = (weights * self._scales).T
        return table
