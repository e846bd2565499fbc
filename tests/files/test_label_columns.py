"""Reading multi-label, target and feature columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tweetsent.errors import InputError
from tweetsent.files.input_columns import InputColumnReader
from tweetsent.files.labels import LabelColumn, LabelReader, read_labeled_rows
from tweetsent.files.opening import open_source

CLASSES = ("joy", "fear")
RECORDS = [
    {"text": "what a day", "moods": ["joy", "fear"], "brand": " Acme", "likes": 3, "blue": True},
    {"text": "just a day", "moods": [], "brand": None, "likes": None, "blue": False},
    {"text": "a fine day", "moods": ["Joy", "joy"], "brand": "Zed", "likes": 0.5, "blue": True},
]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_label_sets(path, column=None, aliases=None):
    reader = LabelReader(CLASSES, column, aliases or {})
    with open_source(path) as source:
        return [labels for batch in source for labels in reader.read_label_sets(batch)]


def read_features(path, *columns):
    reader = InputColumnReader(feature_columns=columns)
    with open_source(path) as source:
        return np.concatenate([reader.read_features(batch) for batch in source])


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_columns(suffix):
    WRITERS[suffix](pd.DataFrame(RECORDS), path := f"a.{suffix}")
    rows = read_labeled_rows(
        path, [LabelColumn("moods", True)], target_column="Brand", feature_columns=["blue", "likes"]
    )
    assert rows.labels == [[("joy", "fear"), (), ("joy",)]] == [read_label_sets(path)]
    assert rows.targets == ["Acme", None, "Zed"]
    np.testing.assert_array_equal(rows.features, [[1, 3], [0, np.nan], [1, 0.5]])


def test_one_column_for_each_class():
    Path("a.csv").write_text("text,Joy,fear\nso good,1,1.0\nso so,0,\nno idea,,\nso bad,,x\n")
    expected = [("joy", "fear"), (), None, ("fear",)]
    assert read_label_sets("a.csv") == read_label_sets("a.csv", "joy, fear") == expected
    with pytest.raises(InputError, match="column 'text' is named after none of"):
        read_label_sets("a.csv", "text,fear")
    with pytest.raises(InputError, match="line 2: 'so good' in the label column 'text' is not 0"):
        read_label_sets("a.csv", "text,fear", {"text": "joy"})


def test_aliases_apply_to_each_name():
    Path("a.csv").write_text("text,label\nso good,joy\nso bad,fear|glee\n")
    assert read_label_sets("a.csv", aliases={"glee": "joy"}) == [("joy",), ("fear", "joy")]
    with pytest.raises(InputError, match="line 3: the label 'glee' in 'label'"):
        read_label_sets("a.csv")


def test_a_row_needs_a_label_for_only_one_task():
    Path("a.csv").write_text("text,a,b,n\nso good,yes,,1\nno idea,,,2\nso bad,,none,3\n")
    columns = [LabelColumn("a"), LabelColumn("b", True)]
    with pytest.raises(InputError, match="line 3: the row has no label"):
        read_labeled_rows("a.csv", columns)
    with pytest.warns(UserWarning, match="1 row with no label"):
        rows = read_labeled_rows("a.csv", columns, skip_unlabelled=True, feature_columns=["n"])
    assert (rows.texts, rows.labels) == (["so good", "so bad"], [["yes", None], [None, ()]])
    assert rows.features.tolist() == [[1], [3]]


@pytest.mark.parametrize(
    ("delimiter", "cell", "expected"),
    [(",", "1,250", 1250), (";", "1,250", 1.25), (";", "1.000,5", 1000.5), (",", "N/A", np.nan)],
)
def test_number_formats(delimiter, cell, expected):
    Path("a.csv").write_text(f'text{delimiter}n\nso good{delimiter}"{cell}"\n')
    np.testing.assert_array_equal(read_features("a.csv", "n"), [[expected]])


@pytest.mark.parametrize("cell", ["many", "inf", "1e99"])
def test_invalid_numbers(cell):
    Path("a.csv").write_text(f"text,n\nso good,1\nso bad,{cell}\n")
    with pytest.raises(InputError, match=f"line 3: '{cell}' in 'n' is not a finite number"):
        read_features("a.csv", "n")
    with pytest.raises(InputError, match="there is no column 'm'"):
        read_features("a.csv", "m")


def test_a_field_that_later_batches_omit_is_missing():
    records = [{"text": "so good", "user": {"followers": 7}}, *[{"text": "so bad"}] * 40_000]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    features = read_features("a.jsonl", "user.followers")
    assert (features[0, 0], np.isnan(features).sum()) == (7, 40_000)
