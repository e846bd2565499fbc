"""scikit-learn estimators that take raw texts. They need the `sklearn` extra."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils import Tags
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "tweetsent.sklearn needs scikit-learn. Install tweetsent with its `sklearn` extra, "
        'as in: pip install ".[sklearn]"'
    ) from error

from tweetsent.errors import InputError
from tweetsent.heads.fit import save_artifacts
from tweetsent.heads.training import DEFAULT_BALANCE, HeadTrainer, compute_row_weights
from tweetsent.inference.loading import build_model, get_or_load_model
from tweetsent.inference.model import Model
from tweetsent.labels import EncodedLabels, encode_labels, infer_class_order
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.chunking import collect_texts
from tweetsent.text.options import DEFAULT_OPTIONS
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary
from tweetsent.utils.typing import Array, ModelName, Texts
from tweetsent.utils.validation import validate_integer

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


__all__ = ["TweetClassifier", "TweetVectorizer"]


class _TextEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags


class TweetClassifier(ClassifierMixin, _TextEstimator):  # type: ignore[misc]
    """Classifies texts. By default it fits a head on a frozen network, as `fit_head` does.

    Every text gets a class: where the model gives no answer, the probabilities are `class_prior_`.

    Args:
        base: A bundled name, a model directory or a loaded model.
        C: The inverse of the regularization. A lower value stays closer to `base`.
        class_weight: "balanced", `None`, a mapping from classes to weights, or "sqrt" for the
            square roots of the balanced weights.
        fine_tune: Whether to train every weight of `base` with `tweetsent.train.fit` instead.
            That needs the `train` extra, ignores `C`, and takes no `sample_weight`.
        arch: An architecture that `tweetsent.train.fit` trains from scratch, in place of `base`.
        random_state: The seed for `fine_tune` and `arch`. Fitting a head is deterministic.
        threads: The maximum number of threads that read texts; by default every allowed core.

    Attributes:
        classes_: The distinct labels, sorted, in the order of `predict_proba`'s columns.
        class_prior_: The weighted frequency of each class.
        model_: The fitted `Model`, for `explain`, `score` or `score_file`.
    """

    def __init__(
        self,
        base: Model | ModelName = "cnn",
        *,
        C: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = DEFAULT_BALANCE,
        fine_tune: bool = False,
        arch: Any = None,
        random_state: int | None = 0,
        threads: int | None = None,
    ) -> None:
        self.base, self.C, self.class_weight = base, C, class_weight
        self.fine_tune, self.arch = fine_tune, arch
        self.random_state, self.threads = random_state, threads

    def fit(self, X: Texts, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Args:
            X: Any iterable or column of texts, or a table with one column.
            y: A label for each text.
            sample_weight: A weight for each text, which multiplies that of its class.

        Returns:
            This estimator.

        Raises:
            TypeError: A row is not text.
            ValueError: `y` does not hold two or more classes, the lengths differ, a parameter is
                invalid, or `base` can read none of the texts.
        """
        if not 0 < self.C < np.inf:
            raise InputError(f"`C` must be a positive number, got {self.C}.")
        texts = [text or "" for text in _collect_column(X)]
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        if len(texts) != len(labels):
            raise InputError(f"Got {len(texts)} texts and {len(labels)} labels.")
        classes, class_indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"Training needs more than one class; the labels are {classes}.")
        weights = self._compute_row_weights(labels, class_indices, sample_weight)

        # The model's classes are in their natural order, if they have one, so that it has a score.
        names = [str(name) for name in classes]
        order = infer_class_order(names)
        model_columns = np.array([(order or names).index(name) for name in names])
        encoded = EncodedLabels(order or tuple(names), bool(order), model_columns[class_indices])
        if self.fine_tune or self.arch:
            if sample_weight is not None:
                raise InputError("`sample_weight` cannot be used with `fine_tune` or `arch`.")
            artifacts = self._train_network(texts, encoded, weights)
        else:
            base = get_or_load_model(self.base)
            base = base if self.threads is None else base.with_threads(self.threads)
            artifacts = HeadTrainer(base, texts, encoded, weights, 1 / self.C).fit_artifacts()
        self.model_ = build_model(artifacts, threads=self.threads)
        self.classes_, self._model_columns = classes, encode_labels(names, self.model_.classes)
        self.class_prior_ = np.bincount(class_indices, weights) / weights.sum()
        return self

    def predict_proba(self, X: Texts) -> NDArray[np.float64]:
        """Return probabilities of shape [texts, classes].

        Raises:
            NotFittedError: `fit` has not been called.
            TypeError: A row is not text.
        """
        check_is_fitted(self)
        predictions = self.model_.predict(_collect_column(X))
        probabilities = predictions.probabilities[:, self._model_columns].astype(np.float64)
        probabilities[np.isnan(probabilities[:, 0])] = self.class_prior_
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Texts) -> Array:
        """Return the most probable class of each text. It raises as `predict_proba` does."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[class_indices]
        return labels

    def save(self, out: ModelName) -> None:
        """Save `model_` as a model directory, for `tweetsent.load` and the commands.

        Args:
            out: The directory to write. An existing model there is replaced.

        Raises:
            NotFittedError: `fit` has not been called.
            FileExistsError: `out` holds something other than a model.
        """
        check_is_fitted(self)
        save_artifacts(self.model_.artifacts, out, "## Origin\n\nFitted by `TweetClassifier`.")

    def _train_network(
        self, texts: list[str], labels: EncodedLabels, row_weights: Array
    ) -> ModelArtifacts:
        from tweetsent.train import fit

        names = [labels.classes[index] for index in labels.class_indices]
        seed = self.random_state
        with tempfile.TemporaryDirectory() as directory:
            base = self.base
            if isinstance(base, Model):
                base.artifacts.write(Path(directory, "base"))
                base = Path(directory, "base")
            return fit(
                texts,
                names,
                Path(directory, "model"),
                arch=self.arch,
                base=None if self.arch else base,
                balance=dict(zip(names, row_weights.tolist(), strict=True)),
                seed=int(np.random.default_rng().integers(2**31)) if seed is None else seed,
            ).artifacts

    def _compute_row_weights(
        self, labels: Array, class_indices: Array, sample_weight: ArrayLike | None
    ) -> Array:
        if self.class_weight == DEFAULT_BALANCE:
            weights = compute_row_weights(class_indices, DEFAULT_BALANCE)
        else:
            weights = compute_sample_weight(self.class_weight, labels)
        if sample_weight is not None:
            factors = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if factors.shape != weights.shape:
                raise InputError(f"`sample_weight` must have {len(weights)} values.")
            weights = weights * factors
        if (weights < 0).any() or not weights.any():
            raise InputError("`class_weight` and `sample_weight` must not be negative or all zero.")
        return weights


class TweetVectorizer(TransformerMixin, _TextEstimator):  # type: ignore[misc]
    """Converts texts to a sparse matrix of token counts, like `CountVectorizer`, with the cleaner's
    rules for links, mentions, hashtags and emoji. Unknown tokens are not counted.

    Args:
        max_features: The maximum number of tokens, and so of columns.
        min_count: The minimum number of occurrences of a token in the training texts.
        subwords: Whether an unknown word backs off to known words or subwords.
        threads: The maximum number of threads; by default every allowed core.
        urls, emails, mentions, hashtags, cashtags, numbers, emoji, emoticons, punctuation,
            lowercase, max_repeat, skin_tones, strip_retweet, stop_words, stem, replace, repair:
            The cleaning options, as for `clean`.

    Attributes:
        vocabulary_: The column of each token.
    """

    def __init__(
        self,
        *,
        max_features: int = 50_000,
        min_count: int = 1,
        subwords: bool = False,
        threads: int | None = None,
        urls: str = DEFAULT_OPTIONS["urls"],
        emails: str = DEFAULT_OPTIONS["emails"],
        mentions: str = DEFAULT_OPTIONS["mentions"],
        hashtags: str = DEFAULT_OPTIONS["hashtags"],
        cashtags: str = DEFAULT_OPTIONS["cashtags"],
        numbers: str = DEFAULT_OPTIONS["numbers"],
        emoji: str = DEFAULT_OPTIONS["emoji"],
        emoticons: str = DEFAULT_OPTIONS["emoticons"],
        punctuation: str = DEFAULT_OPTIONS["punctuation"],
        repair: bool = DEFAULT_OPTIONS["repair"],
        lowercase: bool = DEFAULT_OPTIONS["lowercase"],
        max_repeat: int | None = DEFAULT_OPTIONS["max_repeat"],
        skin_tones: bool = DEFAULT_OPTIONS["skin_tones"],
        strip_retweet: bool = DEFAULT_OPTIONS["strip_retweet"],
        stop_words: bool | Collection[str] = DEFAULT_OPTIONS["stop_words"],
        stem: bool = DEFAULT_OPTIONS["stem"],
        replace: Mapping[str, str] | None = DEFAULT_OPTIONS["replace"],
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it cannot take `**options`.
        for name, value in locals().items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Texts, y: object = None) -> Self:
        """Build the vocabulary.

        Args:
            X: Any iterable or column of texts, or a table with one column.
            y: Ignored.

        Returns:
            This estimator.

        Raises:
            TypeError: A row is not text, or an option has the wrong type.
            ValueError: A parameter is out of range, or no token is frequent enough.
        """
        options = self.get_params()
        max_size = validate_integer("max_features", options.pop("max_features"))
        vocabulary = Vocabulary.fit(_collect_column(X), max_size + len(RESERVED_TOKENS), **options)
        if not (tokens := vocabulary.tokens[len(RESERVED_TOKENS) :]):
            raise InputError("The vocabulary is empty: no token occurs `min_count` times.")
        self._vocabulary = vocabulary
        self.vocabulary_ = {token: column for column, token in enumerate(tokens)}
        return self

    def transform(self, X: Texts) -> csr_matrix:
        """Return the count of each token in each text, with the shape [texts, tokens].

        Raises:
            NotFittedError: `fit` has not been called.
            TypeError: A row is not text.
        """
        check_is_fitted(self)
        counts = self._vocabulary.counts(_collect_column(X), threads=self.threads)
        return counts[:, len(RESERVED_TOKENS) :]

    def fit_transform(self, X: Texts, y: object = None) -> csr_matrix:
        """Return `fit(X).transform(X)`, reading `X` once, so that it may be an iterator."""
        texts = _collect_column(X)
        return self.fit(texts).transform(texts)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the token of each column. `input_features` is ignored.

        Raises:
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _collect_column(texts: Any) -> list[str | None]:
    """A `ColumnTransformer` passes a table of one column if it is given a list of one name."""
    if isinstance(texts, str):
        raise InputError("`X` must be a collection of texts, not one str. Pass [text].")
    if tuple(getattr(texts, "shape", ()))[1:] == (1,):
        texts = np.asarray(texts, object)[:, 0]
    return collect_texts(texts)
