"""SQL functions for DuckDB, vectorized through Arrow. No answer is NULL."""

import contextlib
from collections.abc import Callable

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType
from duckdb.sqltypes import VARCHAR

from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model
from tweetsent.inference.udf import ColumnPredictor, ResultKind
from tweetsent.utils.typing import ModelName

__all__ = ["register_functions"]


def register_functions(
    connection: duckdb.DuckDBPyConnection | None = None,
    model: Model | ModelName | None = None,
    *,
    task: str | None = None,
    with_target: bool = False,
    min_confidence: float = 0,
    name: str | None = None,
) -> list[str]:
    """Add the SQL functions `NAME(text)`, `NAME_score(text)` and `NAME_prediction(text)`.

    They return the label, the score from 0 to 1, and a struct with the fields `label`, `score`,
    `p_` with each class, `confidence`, `language` and `reason`. Classes with no order have no
    score. Functions that an earlier call added under the same names are replaced.

    Args:
        connection: By default, the one that `duckdb.sql` uses.
        model: A bundled name, a model directory or a loaded model. By default, the fastest bundled
            model that supports `task` and `with_target`.
        task: One of the model's `tasks`; by default the first.
        with_target: Whether each function takes the target's name as a second argument.
        min_confidence: A text whose label is less probable than this gets no answer.
        name: `NAME` above. By default the task's name, followed by `_towards` if `with_target`.

    Returns:
        The names of the functions.

    Raises:
        ValueError: The model does not support `task` or targets, or needs numeric features.
        UnknownModelError, ModelFolderError: As for `tweetsent.load`.
    """
    connection = connection or duckdb.default_connection()
    loaded = select_model(model, [task], has_target=with_target)
    task = task or loaded.tasks[0]
    name = name or task + ("_towards" if with_target else "")
    names: dict[ResultKind, str] = {
        "label": name,
        "score": f"{name}_score",
        "struct": f"{name}_prediction",
    }
    predictors = {
        function_name: ColumnPredictor(
            kind, loaded, task, has_target=with_target, min_confidence=min_confidence
        )
        for kind, function_name in names.items()
        if kind != "score" or loaded.config.tasks[task].ordered
    }
    for function_name in names.values():
        with contextlib.suppress(duckdb.InvalidInputException):
            connection.remove_function(function_name)
    for function_name, predictor in predictors.items():
        empty_table = pa.table({"result": pa.array([], predictor.result_type)})
        connection.create_function(
            function_name,
            _fix_parameter_count(predictor, with_target),
            [VARCHAR, VARCHAR] if with_target else [VARCHAR],
            connection.from_arrow(empty_table).types[0],
            type=PythonUDFType.ARROW,
            # By default DuckDB refuses a NULL result for a text that is not NULL.
            null_handling=FunctionNullHandling.SPECIAL,
        )
    return list(predictors)


def _fix_parameter_count(predictor: ColumnPredictor, with_target: bool) -> Callable[..., pa.Array]:
    """DuckDB compares the Python signature with the SQL parameters."""
    if with_target:
        return lambda texts, targets: predictor(texts, targets)
    return lambda texts: predictor(texts)
