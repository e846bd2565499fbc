"""Polars expressions for eager, lazy and streaming queries. No answer is null."""

import functools
from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from tweetsent.inference.model import Model
from tweetsent.inference.udf import ColumnPredictor, ResultKind
from tweetsent.utils.typing import ModelName

__all__ = ["label", "predict", "score"]


def predict(
    texts: str | pl.Expr,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: str | pl.Expr | None = None,
    min_confidence: float = 0,
) -> pl.Expr:
    """Create an expression for each text's whole prediction.

    Args:
        texts: A column name, or an expression of strings.
        model: A bundled name, a model directory or a loaded model. By default, the fastest bundled
            model that supports `task` and `target`.
        task: One of the model's `tasks`; by default the first.
        target: One name for all texts, or an expression with a name for each.
        min_confidence: A text whose label is less probable than this gets no answer.

    Returns:
        A struct named after the task, with the fields `label`, `score` (if the classes have an
        order), `p_` with each class, `confidence`, `language` and `reason`.

    Raises:
        ValueError: The model does not support `task` or `target`, or needs numeric features.
        UnknownModelError, ModelFolderError: As for `tweetsent.load`.
    """
    return _create_expression("struct", texts, model, task, target, min_confidence)


def score(
    texts: str | pl.Expr,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: str | pl.Expr | None = None,
    min_confidence: float = 0,
) -> pl.Expr:
    """Create an expression for each text's score, from 0 (negative) to 1 (positive).

    Args:
        texts, model, task, target, min_confidence: As for `predict`.

    Returns:
        A Float32 expression named after the task, such as `sentiment_score`.

    Raises:
        ValueError: The classes have no order, or as for `predict`.
    """
    return _create_expression("score", texts, model, task, target, min_confidence)


def label(
    texts: str | pl.Expr,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    target: str | pl.Expr | None = None,
    min_confidence: float = 0,
) -> pl.Expr:
    """Create an expression for each text's label.

    Args:
        texts, model, task, target, min_confidence: As for `predict`.

    Returns:
        A String expression named after the task, such as `sentiment`.

    Raises:
        ValueError: As for `predict`.
    """
    return _create_expression("label", texts, model, task, target, min_confidence)


def _create_expression(
    result_kind: ResultKind,
    texts: str | pl.Expr,
    model: Model | ModelName | None,
    task: str | None,
    target: str | pl.Expr | None,
    min_confidence: float,
) -> pl.Expr:
    if not isinstance(texts, str | pl.Expr):
        raise TypeError(
            f"texts must be a column name or a polars expression, not {type(texts).__name__}."
        )
    if not isinstance(target, str | pl.Expr | None):
        raise TypeError(f"target must be a name or an expression, not {type(target).__name__}.")
    predictor = ColumnPredictor(
        result_kind, model, task, has_target=target is not None, min_confidence=min_confidence
    )
    if isinstance(target, str):
        predictor([], target)  # Raises now if it is not a name.
    columns = [texts]
    if target is not None:
        columns.append(pl.lit(target) if isinstance(target, str) else target)
    expression = pl.map_batches(
        columns,
        functools.partial(_predict_batch, predictor),
        pl.Series(pa.array([], predictor.result_type)).dtype,
        is_elementwise=True,
    )
    # Under the name of its input, the result would replace the texts in `with_columns`.
    return expression.alias(predictor.task + ("_score" if result_kind == "score" else ""))


def _predict_batch(predictor: ColumnPredictor, columns: Sequence[pl.Series]) -> pl.Series:
    # A literal arrives as one row, whatever the length of the other column.
    row_count = next((len(column) for column in columns if len(column) != 1), 1)
    broadcast = (c if len(c) == row_count else c.new_from_index(0, row_count) for c in columns)
    return pl.Series(predictor(*broadcast))
