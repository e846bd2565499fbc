"""Dotted field paths into parsed JSON records.

A step into a list selects the item whose "type" is that step, or else the first item that has the
step as a key: `referenced_tweets.retweeted.text`, `data.comment.comment`.
"""

import ast
import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

type Record = dict[str, Any]
type Sample = Mapping[str, list[Any]]
"""The first values of each column. Fields of nested objects have dotted names."""

MAX_FLATTEN_DEPTH = 8


def get_nested_value(value: Any, steps: Sequence[str]) -> Any:
    """Return the value at the path `steps` in `value`, or `None` if there is none."""
    for step in steps:
        if type(value) is dict:
            value = value.get(step)
        elif type(value) is list:
            value = _select_item(value, step)
        else:
            return None
    return value


def _select_item(items: list[Any], step: str) -> Any:
    for item in items:
        if type(item) is dict:
            if item.get("type") == step:
                return item
            if step in item:
                return item[step]
    return None


def get_field_values(records: Sequence[Record], fields: Iterable[str]) -> Iterator[list[Any]]:
    """Yield each record's value for each of `fields` that has any. A field is a key or a path."""
    return (values for _, values in get_named_values(records, fields))


def get_named_values(
    records: Sequence[Record], fields: Iterable[str]
) -> Iterator[tuple[str, list[Any]]]:
    """Like `get_field_values`, but yield each field's name with its values."""
    present_keys = set[str]().union(*records)
    # Fields share their parents. An empty list stands for a path that no record has.
    values_by_path: dict[tuple[str, ...], list[Any]] = {}

    def follow_path(steps: tuple[str, ...]) -> list[Any]:
        values: list[Any] = []
        for depth, step in enumerate(steps, 1):
            if (path := steps[:depth]) not in values_by_path:
                if depth > 1:
                    values = [None if v is None else get_nested_value(v, (step,)) for v in values]
                elif step in present_keys:
                    values = [record.get(step) for record in records]
                values_by_path[path] = values if any(v is not None for v in values) else []
            values = values_by_path[path]
        return values

    for field in fields:
        literal, nested = follow_path((field,)), follow_path(tuple(field.split(".")))
        if literal and nested and literal is not nested:
            yield field, [b if a is None else a for a, b in zip(literal, nested, strict=True)]
        elif literal or nested:
            yield field, literal or nested


def get_top_level_keys(fields: Iterable[str]) -> frozenset[str]:
    """Return the keys of a record that `get_field_values` reads for `fields`."""
    return frozenset(key for field in fields for key in (field, field.partition(".")[0]))


def flatten_record(
    record: Record, max_depth: int = MAX_FLATTEN_DEPTH, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and the value of each leaf of `record`. A list is a leaf."""
    for key, value in record.items():
        if type(value) is dict and value and max_depth > 1:
            yield from flatten_record(value, max_depth - 1, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def split_field(field: str, column_names: Container[str]) -> tuple[str | None, list[str]]:
    """Return the column that holds `field`, if any, and the remaining steps of its path."""
    steps = field.split(".")
    for depth in range(len(steps), 0, -1):
        if (name := ".".join(steps[:depth])) in column_names:
            return name, steps[depth:]
    return None, steps


def parse_nested_cell(cell: Any) -> Any:
    """Return the list or object that `cell` is or spells out, or else `None`."""
    if type(cell) is not str:
        return cell if type(cell) in (list, dict) else None
    # pandas writes a nested cell to CSV as a Python literal.
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return None


def has_text_field(sample: Sample, field: str) -> bool:
    """Return whether `field` gives a string or number in `sample`, and at most one per row."""
    name, steps = split_field(field, sample)
    if name is None:
        return False
    if not steps:
        return any(type(value) in (str, int, float) for value in sample[name])
    counts = [
        sum(_is_filled(get_nested_value([item], steps)) for item in items)
        for cell in filter(None, map(parse_nested_cell, sample[name]))
        for items in [cell if type(cell) is list else [cell]]
    ]
    return max(counts, default=0) == 1


def _is_filled(value: Any) -> bool:
    return type(value) in (str, int, float) and value != ""
