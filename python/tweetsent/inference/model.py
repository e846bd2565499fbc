"""`Model`: raw text to predictions. A text's result never depends on its batch or the threads."""

import functools
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.inference.backends import Backend
from tweetsent.inference.classifiers import Classifier
from tweetsent.inference.embedding import Embedder
from tweetsent.inference.explanation import Explanation
from tweetsent.inference.inputs import InputColumns, ModelInput
from tweetsent.inference.occlusion import Explainer
from tweetsent.inference.predictions import Predictions
from tweetsent.storage.config import TaskSpec
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.batching import WORD_MODEL_BATCH_CONFIG
from tweetsent.text.chunking import map_chunks, read_short_list
from tweetsent.text.encoders import Encoder
from tweetsent.utils.arrays import ArrayBuilder
from tweetsent.utils.typing import Floats, Texts
from tweetsent.utils.validation import validate_fraction, validate_integer, validate_lexical_weight

if TYPE_CHECKING:
    from tweetsent.inference.neighbors import KnnClassifier, Neighbor  # noqa: F401

type Target = str | Texts | None

MAX_EMBEDDED_CHUNK_ROWS = 2048
EXPLAINED_CHUNK_CONFIG = replace(WORD_MODEL_BATCH_CONFIG, min_rows=1024, max_rows=1024)


@dataclass(frozen=True)
class LoadOptions:
    device: str
    """As requested, so possibly "auto"."""
    threads: int | None
    bundled_name: str | None
    unpickle: Callable[[str | bytes, str, int | None], Model]
    """Loads a model from its bundled name or its pickled artifacts, a device and threads."""


class Model[ClassifierType: Classifier = Classifier]:
    """Made by `load`. It can be shared by threads, pickled, and used after a fork.

    Attributes:
        classes: The class names of the default task.
        tasks: The task names; the first is the default.
        target_tasks: The tasks that take a `target`.
        languages: The ISO 639-1 codes that get an answer, or `None` if no language is refused.
    """

    def __init__(
        self,
        artifacts: ModelArtifacts,
        encoder: Encoder,
        backend: Backend,
        embedder: Embedder,
        classifier: ClassifierType,
        options: LoadOptions,
        kernel: _core.CnnKernel | None = None,
    ) -> None:
        self.artifacts, self.config, self.encoder = artifacts, artifacts.config, encoder
        self.tasks, self.languages = tuple(self.config.tasks), self.config.languages
        self.target_tasks = self.config.target_tasks
        self.classes = self.config.default_task.classes
        self.ordered = self.config.default_task.ordered
        self.name, self.threads = options.bundled_name, options.threads
        self._backend, self._embedder, self._classifier = backend, embedder, classifier
        self._options, self.kernel = options, kernel
        self._default_task = self.config.default_task
        needs_target = self._default_task.target_output == self._default_task.output
        self._has_plain_score = self.ordered and not (
            self.config.inputs.feature_count or needs_target
        )

    @property
    def device(self) -> str:
        """The device in use: "cpu", or a GPU such as "cuda:0"."""
        return self._backend.device

    @functools.cached_property
    def version(self) -> str:
        """The bundled name, or "custom", and a hash of the content, as in "cnn@1f0c93a2b7d4"."""
        return f"{self.name or 'custom'}@{self.artifacts.compute_content_hash()[:12]}"

    def with_threads(self, threads: int) -> Self:
        """Return a model that shares these weights and uses at most `threads` threads a call."""
        model = object.__new__(type(self))  # `copy.copy` would go through `__reduce__`.
        vars(model).update(vars(self))
        model.threads = validate_integer("threads", threads)
        return model

    @overload
    def score(
        self,
        texts: str | None,
        *,
        task: str | None = ...,
        target: Target = ...,
        features: ArrayLike | None = ...,
    ) -> float: ...
    @overload
    def score(
        self,
        texts: Texts,
        *,
        task: str | None = ...,
        target: Target = ...,
        features: ArrayLike | None = ...,
    ) -> Floats: ...
    def score(
        self,
        texts: Texts | None,
        *,
        task: str | None = None,
        target: Target = None,
        features: ArrayLike | None = None,
    ) -> float | Floats:
        """Score texts from 0 (negative) through 0.5 (neutral) to 1 (positive).

        Args:
            texts: One `str`, or any iterable or column of them.
            task, target, features: As for `predict`.

        Returns:
            A float for one text, and otherwise a float32 array. No answer is NaN.

        Raises:
            ValueError: The classes have no order, or as for `predict`.
        """
        # The general path costs more than a short text does, so the plain calls skip it.
        is_plain_call = self._has_plain_score and task is target is features is None
        if is_plain_call and type(texts) is str:
            if self.kernel:
                return self.kernel.score_text(texts, self._default_task.output)
            return self._score_chunk(self._default_task, ModelInput(_core.Chunk(texts))).item()
        if is_plain_call and (kernel := self.kernel):
            config = self._backend.batch_config
            if chunk := read_short_list(texts, config.min_rows):
                return kernel.score(chunk, self._default_task.output)
            parts = map_chunks(
                lambda chunk: kernel.score(chunk, self._default_task.output),
                texts,
                self.threads,
                min_rows=config.min_rows,
                max_rows=config.max_rows,
            )
        else:
            spec = self._get_task(task, target)
            if not spec.ordered:
                raise ValueError(f"classes={spec.classes} have no order or score. Use predict.")
            score_chunk = functools.partial(self._score_chunk, spec)
            parts = self._map_chunks(score_chunk, self._get_columns(texts, target, features))
        if _core.is_one_text(texts):
            return next(parts).item()
        return ArrayBuilder(texts, np.float32).concatenate(parts)

    def predict(
        self,
        texts: Texts | None,
        *,
        task: str | None = None,
        target: Target = None,
        features: ArrayLike | None = None,
        min_confidence: float = 0,
    ) -> Predictions:
        """Predict labels, scores and class probabilities.

        Args:
            texts: One `str`, or any iterable or column of them. One `str` gives one row.
            task: One of `tasks`; by default the first.
            target: For a model that takes targets: one name, or one for each text.
            features: For a model that takes numeric features: a matrix with a row for each text.
            min_confidence: A text whose label is less probable than this gets no answer.

        Returns:
            Columns with one row for each text, in input order.

        Raises:
            TypeError: A row is not text, or `texts` is a whole table.
            ValueError: A text is over 1 MB, or the model does not support an argument.
        """
        validate_fraction("min_confidence", min_confidence)
        spec, columns = self._get_task(task, target), self._get_columns(texts, target, features)
        (predictions,) = self._predict([spec], columns)
        if hasattr(texts, "iloc"):
            predictions = replace(predictions, index=getattr(texts, "index", None))
        return predictions.abstain_below(min_confidence) if min_confidence else predictions

    def predict_tasks(
        self,
        texts: Texts | None,
        tasks: Sequence[str],
        *,
        target: Target = None,
        features: ArrayLike | None = None,
    ) -> dict[str, Predictions]:
        """Predict several tasks in one pass over the texts.

        Args:
            texts, target, features: As for `predict`.
            tasks: Names from `Model.tasks`.

        Returns:
            The predictions by task name.

        Raises:
            TypeError, ValueError: As for `predict`.
        """
        specs = {name: self._get_task(name, target) for name in tasks}
        results = self._predict(list(specs.values()), self._get_columns(texts, target, features))
        return dict(zip(specs, results, strict=True))

    def embed(self, texts: Texts | None, *, words: float | None = None) -> Floats:
        """Embed texts as unit vectors.

        Args:
            texts: One `str`, or any iterable or column of them.
            words: The lexical weight, from 0 to 1: the share of a cosine similarity that comes
                from the words that two texts have in common. The rest comes from the network,
                which mostly encodes sentiment. The default is 0, or a KNN model's own value.

        Returns:
            A float32 matrix with a row for each text, of zeros where there is no answer. With
            `words` over 0, a text in a language that the model does not read keeps its vector.

        Raises:
            TypeError, ValueError: As for `predict`, or `words` is out of range.
        """
        weight = self._embedder.lexical_weight if words is None else validate_lexical_weight(words)
        config = self._backend.batch_config
        config = replace(config, max_rows=min(config.max_rows, MAX_EMBEDDED_CHUNK_ROWS))
        # Common words make texts similar in any language.
        columns = replace(self._get_columns(texts, None, None), check_language=not weight)
        parts = columns.map_chunks(
            lambda chunk: self._embedder.embed(chunk, weight).values[0], self.threads, config
        )
        width = self._embedder.count_dimensions(weight)
        return ArrayBuilder(texts, np.float32, width).concatenate(parts)

    @overload
    def explain(
        self,
        texts: str | None,
        *,
        task: str | None = ...,
        target: Target = ...,
        features: ArrayLike | None = ...,
    ) -> Explanation: ...
    @overload
    def explain(
        self,
        texts: Texts,
        *,
        task: str | None = ...,
        target: Target = ...,
        features: ArrayLike | None = ...,
    ) -> list[Explanation]: ...
    def explain(
        self,
        texts: Texts | None,
        *,
        task: str | None = None,
        target: Target = None,
        features: ArrayLike | None = None,
    ) -> Explanation | list[Explanation]:
        """Find the spans that moved each text's score, by scoring it again without each token.

        Args:
            texts: One `str`, or any iterable or column of them.
            task, target, features: As for `predict`.

        Returns:
            An `Explanation` for one text, and otherwise a list of them.

        Raises:
            TypeError, ValueError: As for `predict`.
        """
        spec, columns = self._get_task(task, target), self._get_columns(texts, target, features)
        batch_config = self._backend.batch_config
        explainer = Explainer(self.config, self._classifier, spec, self.threads, batch_config)
        # The explainer spreads each chunk's variants over the threads.
        parts = columns.map_chunks(explainer.explain, 1, EXPLAINED_CHUNK_CONFIG)
        explanations = [explanation for part in parts for explanation in part]
        return explanations[0] if _core.is_one_text(texts) else explanations

    def _get_task(self, name: str | None, target: Target) -> TaskSpec:
        spec = self._default_task if name is None else self.config.tasks.get(name)
        if spec is None:
            raise ValueError(f"task={name!r} is not one of this model's tasks, {self.tasks}.")
        if target is not None and spec.target_output is None:
            raise ValueError(f"This model takes no target for the task {name or self.tasks[0]!r}.")
        if target is None and spec.target_output == spec.output:
            raise InputError(f"The task {name or self.tasks[0]!r} of this model needs a `target`.")
        return spec

    def _get_columns(
        self, texts: Texts | None, target: Target, features: ArrayLike | None
    ) -> InputColumns:
        return InputColumns.from_arguments(texts, target, features, self.config.inputs)

    def _map_chunks[T](
        self, function: Callable[[ModelInput], T], columns: InputColumns
    ) -> Iterator[T]:
        return columns.map_chunks(function, self.threads, self._backend.batch_config)

    def _score_chunk(self, task: TaskSpec, chunk: ModelInput) -> Floats:
        return _core.compute_scores(self._classifier.predict(chunk, [task]).values[0])

    def _predict(self, tasks: list[TaskSpec], columns: InputColumns) -> list[Predictions]:
        texts = columns.texts
        matrices = [ArrayBuilder(texts, np.float32, len(task.classes)) for task in tasks]
        reasons, languages = ArrayBuilder(texts, np.uint8), ArrayBuilder(texts, np.uint8)
        for result in self._map_chunks(lambda c: self._classifier.predict(c, tasks), columns):
            for matrix, values in zip(matrices, result.values, strict=True):
                matrix.append(values)
            reasons.append(result.reason_codes)
            languages.append(result.language_codes)
        return [
            Predictions(task, matrix.finish(), reasons.finish(), languages.finish())
            for task, matrix in zip(tasks, matrices, strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine has the bundled models, but not this one's directories.
        source = self.name or self._pickled_artifacts
        return self._options.unpickle, (source, self._options.device, self.threads)

    @functools.cached_property
    def _pickled_artifacts(self) -> bytes:
        return pickle.dumps(self.artifacts)

    def __repr__(self) -> str:
        return f"<Model {self.name or 'from a directory'}: {', '.join(self.classes)}>"


class KnnModel(Model["KnnClassifier"]):
    """A model from `fit_knn`, whose labelled examples vote."""

    def neighbours(self, text: str) -> list[Neighbor]:
        """Find the labelled examples that vote on a text.

        Args:
            text: One text.

        Returns:
            The `k` nearest examples, nearest first; none if the text gets no answer.
        """
        return self._classifier.find_neighbors(ModelInput(_core.Chunk(text)))
