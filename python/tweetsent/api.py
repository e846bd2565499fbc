"""The one-line calls, which load a model on first use and cache it."""

from typing import overload

from tweetsent.inference.explanation import Explanation
from tweetsent.inference.loading import DEFAULT_MODEL, get_or_load_model, select_model
from tweetsent.inference.model import Model, Target
from tweetsent.inference.predictions import Predictions
from tweetsent.utils.typing import Floats, ModelName, Texts


@overload
def score(
    texts: str | None,
    model: Model | ModelName | None = ...,
    *,
    task: str | None = ...,
    target: Target = ...,
    device: str = ...,
    threads: int | None = ...,
) -> float: ...
@overload
def score(
    texts: Texts,
    model: Model | ModelName | None = ...,
    *,
    task: str | None = ...,
    target: Target = ...,
    device: str = ...,
    threads: int | None = ...,
) -> Floats: ...
def score(
    texts: Texts | None,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: Target = None,
    device: str = "auto",
    threads: int | None = None,
) -> float | Floats:
    """Score sentiment from 0 (negative) through 0.5 (neutral) to 1 (positive).

    Args:
        texts: One `str`, or any iterable, NumPy array, Series or Arrow column of them.
        model: A bundled name, a model directory or a loaded model. By default, the fastest bundled
            model that supports `task` and `target`.
        task: One of the model's `tasks`; by default the first.
        target: The name that the result is about: one, or one for each text. A text that does not
            contain it gets no answer.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The maximum number of threads; by default every allowed core.

    Returns:
        A float for one text, and otherwise a float32 array in input order. A text with no answer
        gets NaN, and `predict` gives the reason.

    Raises:
        TypeError: A row is not text, or `texts` is a whole table.
        ValueError: A text is over 1 MB, the model does not support `task` or `target`, or the
            task's classes have no order.
        UnknownModelError, ModelFolderError, DeviceError: As for `load`.
    """
    return _select_model(model, task, target, device, threads).score(
        texts, task=task, target=target
    )


def predict(
    texts: Texts | None,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: Target = None,
    min_confidence: float = 0,
    device: str = "auto",
    threads: int | None = None,
) -> Predictions:
    """Predict labels, scores and class probabilities.

    Args:
        texts, model, task, target, device, threads: As for `score`.
        min_confidence: A text whose label is less probable than this gets no answer.

    Returns:
        Columns with one row for each text, in input order. One `str` gives one row.

    Raises:
        TypeError: A row is not text, or `texts` is a whole table.
        ValueError: A text is over 1 MB, or the model does not support `task` or `target`.
        UnknownModelError, ModelFolderError, DeviceError: As for `load`.
    """
    loaded = _select_model(model, task, target, device, threads)
    return loaded.predict(texts, task=task, target=target, min_confidence=min_confidence)


def explain(
    text: str | None,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: Target = None,
    device: str = "auto",
    threads: int | None = None,
) -> Explanation:
    """Find the spans that moved a text's score.

    Args:
        text: One text.
        model, task, target, device, threads: As for `score`.

    Returns:
        A sequence of spans, each with `start`, `end`, `text` and a signed `weight`. It is empty
        where there is no answer.

    Raises:
        ValueError: The text is over 1 MB, or the model does not support `task` or `target`.
        UnknownModelError, ModelFolderError, DeviceError: As for `load`.
    """
    return _select_model(model, task, target, device, threads).explain(
        text, task=task, target=target
    )


def _select_model(
    model: Model | ModelName | None,
    task: str | None,
    target: Target,
    device: str,
    threads: int | None,
) -> Model:
    if task is target is None:  # The general path costs a short text's time.
        return get_or_load_model(DEFAULT_MODEL if model is None else model, device, threads)
    return select_model(
        model, [task], has_target=target is not None, device=device, threads=threads
    )
