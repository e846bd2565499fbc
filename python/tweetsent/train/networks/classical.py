"""scikit-learn's classifiers on word counts or on mean word vectors, converted to networks.

All but Gaussian naive Bayes are linear, so they fold, with any PCA, into one embedding table.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from tweetsent.errors import InputError
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary
from tweetsent.train.dataset import Dataset
from tweetsent.train.networks.sequential import Network, SequentialClassifier
from tweetsent.train.tasks import Balance
from tweetsent.utils.typing import Array, Floats, Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from sklearn.base import BaseEstimator

CLASSIFIERS = ("svm", "logistic", "nb", "knn")
MAX_SMOTE_NEIGHBORS = 5


@dataclass(frozen=True)
class Classic:
    """A classical model on word counts, or on the mean word vector if `fit` is given `vectors`.

    Attributes:
        classifier: "svm", "logistic", "nb" (naive Bayes) or "knn".
        pca: The number of principal components to keep, or 0 for no PCA.
        strength: scikit-learn's `C` for "svm" and "logistic", or `alpha` for "nb" on counts.
            `None` or 0 selects a value that suits short posts.
        vocabulary: The maximum vocabulary size.

    Raises:
        ValueError: `classifier` is unknown.
    """

    classifier: str
    pca: int = 0
    strength: float | None = None
    vocabulary: int = 50_000

    def __post_init__(self) -> None:
        if self.classifier not in CLASSIFIERS:
            raise ValueError(f"classifier={self.classifier!r} must be in {', '.join(CLASSIFIERS)}.")


class _Features(NamedTuple):
    matrix: Array | csr_matrix
    """One row for each text."""
    table: Array | None
    """The embedding that gives `matrix` when pooled, or `None` if `matrix` holds word counts."""


def fit_classical_network(
    config: Classic,
    vocabulary: Vocabulary,
    vectors: Floats | None,
    dataset: Dataset,
    balance: Balance,
    seed: int,
) -> SequentialClassifier:
    """Fit the classifier and return an equivalent network. For "knn" it only embeds the texts."""
    dataset = dataset.resample(balance, seed)
    labels, class_count = dataset.default_task, len(dataset.default_task.spec.classes)
    matrix, table = _extract_features(dataset.texts, vocabulary, vectors, config.pca, seed)
    if config.classifier == "knn":
        table = np.ones((len(vocabulary), 1)) if table is None else table
        weights = np.zeros((class_count, table.shape[1]))
        return _build_network(table, ("mean",), weights, np.zeros(class_count))

    estimator = _create_estimator(config, seed, uses_counts=table is None)
    if balance == "smote":
        estimator.fit(*_apply_smote(matrix, labels.class_indices, seed))
    else:
        sample_weights = labels.compute_class_weights(balance)[labels.class_indices]
        estimator.fit(matrix, labels.class_indices, sample_weights)
    if config.classifier != "nb":
        return _convert_linear_model(estimator.coef_, estimator.intercept_, table)
    if table is None:
        return _convert_linear_model(estimator.feature_log_prob_, estimator.class_log_prior_, None)
    means, variances = estimator.theta_, estimator.var_
    weights = np.hstack([means / variances, -0.5 / variances])
    bias = np.log(estimator.class_prior_) - (means**2 / variances + np.log(variances)).sum(1) / 2
    return _build_network(table, ("mean", "squared"), weights, bias)


def _extract_features(
    texts: list[str], vocabulary: Vocabulary, vectors: Floats | None, pca_size: int, seed: int
) -> _Features:
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    matrix = vocabulary.counts(texts).astype(np.float32)
    if vectors is None and not pca_size:
        return _Features(matrix, None)
    matrix, table, offset = normalize(matrix, "l1"), None, np.zeros(1)
    if vectors is not None:
        table = np.pad(np.nan_to_num(vectors), ((len(RESERVED_TOKENS), 0), (0, 0)))
        matrix = matrix @ table
    if pca_size:
        pca = PCA(pca_size, random_state=seed).fit(matrix)
        matrix, offset = pca.transform(matrix), pca.mean_ @ pca.components_.T
        table = pca.components_.T if table is None else table @ pca.components_.T
    # Mean pooling commutes with this affine map. Unit variance lets one `strength` suit any table.
    scale = np.sqrt(matrix.var(0).sum())
    return _Features(matrix / scale, (np.asarray(table) - offset) / scale)


def _create_estimator(config: Classic, seed: int, *, uses_counts: bool) -> BaseEstimator:
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB, MultinomialNB
    from sklearn.svm import LinearSVC

    strength = config.strength
    if config.classifier == "svm":
        return LinearSVC(C=strength or (0.02 if uses_counts else 1), random_state=seed)
    if config.classifier == "logistic":
        return LogisticRegression(C=strength or (0.3 if uses_counts else 10), max_iter=1000)
    return MultinomialNB(alpha=strength or 1) if uses_counts else GaussianNB(var_smoothing=1e-3)


def _apply_smote(
    matrix: Array | csr_matrix, class_indices: Indices, seed: int
) -> tuple[Array | csr_matrix, Indices]:
    from imblearn.over_sampling import SMOTE

    if (min_class_size := np.bincount(class_indices).min()) < 2:
        raise InputError(
            f"`balance='smote'` requires at least 2 texts of each class, got {min_class_size}."
        )
    sampler = SMOTE(k_neighbors=min(MAX_SMOTE_NEIGHBORS, min_class_size - 1), random_state=seed)
    matrix, class_indices = sampler.fit_resample(matrix, class_indices)
    return matrix, class_indices


def _convert_linear_model(weights: Array, bias: Array, table: Array | None) -> SequentialClassifier:
    if len(weights) == 1:
        # scikit-learn has one logit for two classes.
        weights, bias = np.vstack([0 * weights, weights]), np.array([0, *bias])
    token_logits = weights.T if table is None else table @ weights.T
    # Centering each row changes no probability, and reduces the int8 quantization error.
    token_logits = token_logits - token_logits.mean(1, keepdims=True)
    pooling = "sum" if table is None else "mean"
    return _build_network(token_logits, (pooling,), np.eye(len(bias)), bias)


@torch.no_grad()
def _build_network(
    table: Array, poolings: tuple[str, ...], weights: Array, bias: Array
) -> SequentialClassifier:
    network = Network(table.shape[1], pooling=poolings).build_network(len(table), len(bias))
    network.embedding.weight.copy_(torch.tensor(table))[0] = 0
    network.output.weight.copy_(torch.tensor(weights))
    network.output.bias.copy_(torch.tensor(bias))
    return network.eval()
