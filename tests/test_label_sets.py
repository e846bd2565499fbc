import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tweetsent.label_sets import encode_label_sets, split_label_set

CLASSES = ("joy", "fear")
EXPECTED = [[True, True], [False, True], [False, False]]
NAMES = [["joy", "fear"], ["fear"], []]


@pytest.mark.parametrize(
    "value",
    [
        "joy,fear",
        " joy; fear; ",
        "joy|fear",
        '["joy", "fe\\u0061r"]',
        "['joy', 'fear']",
        "['joy' 'fear']",
        "('joy', 'fear')",
        "[joy, fear]",
        "{joy,fear}",
        ("joy", "fear"),
        np.array(["joy", "fear"]),
    ],
    ids=repr,
)
def test_each_notation_gives_the_same_names(value):
    assert split_label_set(value) == ["joy", "fear"]


def test_no_class_differs_from_no_label():
    assert [split_label_set(value) for value in ("None", "[]", [], set())] == [[]] * 4
    assert [split_label_set(value) for value in (None, " ", np.nan, pd.NA)] == [None] * 4


@pytest.mark.parametrize(
    "labels",
    [
        NAMES,
        ["JOY, fear", "fear", "none"],
        pa.array(NAMES),
        pl.Series(NAMES),
        pd.Series(NAMES),
        EXPECTED,
        np.array(EXPECTED),
        np.array(EXPECTED, float),
        pd.DataFrame({"Fear": [1, 1, 0], "joy": [1, 0, 0]}),
        pl.DataFrame({"fear": [1, 1, 0], "joy": [1, 0, 0]}),
        pa.table({"fear": [1, 1, 0], "joy": [1, 0, 0]}),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_each_container_gives_the_same_matrix(labels):
    assert encode_label_sets(labels, CLASSES).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["joy", None], "Row 1 has no label"),
        (["joy", "joy,love"], "Row 1 has the label 'love'"),
        (pd.DataFrame({"joy": [1]}), "no column for the class 'fear'"),
        (pd.DataFrame({"joy": [1], "fear": [np.nan]}), "only 0 and 1"),
    ],
)
def test_invalid_label_sets(labels, message):
    with pytest.raises(ValueError, match=message):
        encode_label_sets(labels, CLASSES)
