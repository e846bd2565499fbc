import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tweetsent

TEXTS = ["I love it", None, "I hate it", ""]
LABELS = ["positive", None, "negative", None]


@pytest.mark.parametrize("dtype", [object, "str", "string[python]", "string[pyarrow]", "category"])
@pytest.mark.parametrize(
    "index", [[9, 2, 2, 0], list("dcba"), pd.MultiIndex.from_product([[1, 0], [1, 0]])], ids=str
)
def test_pandas(dtype, index):
    df = pd.DataFrame({"text": pd.array(TEXTS, dtype)}, index)
    df["s"] = tweetsent.score(df["text"])
    np.testing.assert_array_equal(df["s"], tweetsent.score(TEXTS))
    table = tweetsent.predict(df["text"]).to_pandas()
    assert table.index.equals(df.index)
    assert table["label"].fillna("").tolist() == [label or "" for label in LABELS]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_polars(dtype):
    df = pl.DataFrame({"text": TEXTS}, {"text": dtype})
    df = df.with_columns(s=tweetsent.score(df["text"]))
    np.testing.assert_array_equal(df["s"], tweetsent.score(TEXTS))
    assert df.hstack(pl.DataFrame(tweetsent.predict(df["text"])))["label"].to_list() == LABELS


def test_arrow_has_nulls_for_no_answer():
    table = pa.table(tweetsent.predict(TEXTS))
    assert table.column_names == ["label", "score", "p_negative", "p_neutral", "p_positive"]
    assert table["label"].to_pylist() == LABELS
    assert {column.null_count for column in table.columns} == {2}


def test_a_long_result_prints_its_ends():
    lines = repr(tweetsent.predict(TEXTS * 100)).splitlines()
    assert (len(lines), lines[6]) == (12, "...")
    assert lines[-1].split() == ["399", "None", "nan", "nan", "nan", "nan"]
    assert len(repr(tweetsent.predict([])).splitlines()) == 1


def test_a_polars_column_of_only_nulls_gets_no_answers():
    predictions = tweetsent.predict(pl.Series([None, None]))
    assert predictions.reason.tolist() == ["empty", "empty"]
    assert predictions.to_pandas()["label"].dtype == "str"
