"""Multi-label data: from a text's class names, in any usual notation, to a row of booleans."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.labels import encode_labels, get_label_key

NO_CLASS_KEY = "none"
BRACKETS = ("[]", "()", "{}")
SEPARATOR = re.compile(r"[,;|]")
# Python writes a list of names with commas between them, and NumPy with spaces.
QUOTED_NAME = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def split_label_set(value: object) -> list[str] | None:
    """Return the class names in `value`, or `None` if it is missing or blank.

    `value` is a collection of names, or a string: names separated by `,`, `;` or `|`, or a list as
    JSON, Python or NumPy writes it. "none" and an empty collection are no class.
    """
    if hasattr(value, "as_py"):
        value = value.as_py()
    if _core.is_missing(value):
        return None
    items: Iterable[object]
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = value
    elif text := str(value).strip():
        items = _split_text(text)
    else:
        return None
    names = [name for item in items if item is not None and (name := str(item).strip())]
    return [] if [get_label_key(name) for name in names] == [NO_CLASS_KEY] else names


def encode_label_sets(labels: Iterable[object], classes: Sequence[str]) -> NDArray[np.bool_]:
    """Return a matrix [texts, classes] that says which classes apply to each text.

    Args:
        labels: For each text, a value for `split_label_set`. Or a matrix of 0 and 1 with a column
            for each class: by name in a DataFrame, and otherwise in the order of `classes`.
        classes: The model's classes.

    Raises:
        ValueError: A row is missing, or a name is not in `classes`.
    """
    if (column_names := getattr(labels, "columns", None)) is not None:
        return _encode_table(labels, getattr(labels, "column_names", column_names), classes)
    rows = list(labels)
    if rows and all(_is_indicator_row(row, len(classes)) for row in rows):
        return np.array(rows, bool)
    matrix = np.zeros((len(rows), len(classes)), bool)
    class_indices: dict[str, int] = {}
    for row, value in enumerate(rows):
        if (names := split_label_set(value)) is None:
            raise ValueError(f"Row {row} has no label. For no class, use an empty list or 'none'.")
        for name in names:
            if name not in class_indices:
                try:
                    class_indices[name] = encode_labels([name], classes)[0]
                except ValueError:
                    raise ValueError(
                        f"Row {row} has the label '{name}', "
                        f"but the model's classes are {', '.join(classes)}."
                    ) from None
            matrix[row, class_indices[name]] = True
    return matrix


def _split_text(text: str) -> Iterable[object]:
    if text[0] + text[-1] not in BRACKETS:
        return SEPARATOR.split(text)
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    quoted_names = [single or double for single, double in QUOTED_NAME.findall(text)]
    return quoted_names or SEPARATOR.split(text[1:-1])


def _is_indicator_row(row: object, class_count: int) -> bool:
    return (
        isinstance(row, list | tuple | np.ndarray)
        and len(row) == class_count
        and all(isinstance(value, Real | np.bool_) and value in (0, 1) for value in row)
    )


def _encode_table(
    table: Any, column_names: Iterable[object], classes: Sequence[str]
) -> NDArray[np.bool_]:
    names_by_key = {get_label_key(name): name for name in column_names}
    columns = []
    for class_name in classes:
        if (name := names_by_key.get(get_label_key(class_name))) is None:
            raise ValueError(f"labels has no column for the class {class_name!r}.")
        columns.append(np.asarray(table[name]))
        if not set(columns[-1].tolist()) <= {0, 1}:
            raise ValueError(f"The column {name!r} of labels must have only 0 and 1.")
    return np.column_stack(columns).astype(bool)
