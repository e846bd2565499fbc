import pickle

import numpy as np
import polars as pl
import pytest

import tweetsent
import tweetsent.polars as ts
from small_models import build_small_model

TEXTS = [None, "I love it", "", "I hate it", "[deleted]", "It is on Monday"]
COLLECTORS = {
    "eager": lambda frame, *columns: frame.with_columns(*columns),
    "lazy": lambda frame, *columns: frame.lazy().with_columns(*columns).collect(engine="in-memory"),
    "streaming": lambda frame, *columns: (
        frame.lazy().with_columns(*columns).collect(engine="streaming")
    ),
}


@pytest.fixture(params=COLLECTORS)
def add_columns(request):
    return COLLECTORS[request.param]


def test_results_equal_the_plain_api_with_null_for_no_answer(add_columns):
    texts = TEXTS * 500
    frame = add_columns(pl.DataFrame({"text": texts}), ts.label("text"), ts.score(pl.col("text")))
    expected = tweetsent.predict(texts)
    assert frame["text"].to_list() == texts
    assert frame["sentiment"].to_list() == expected.label.tolist()
    np.testing.assert_array_equal(frame["sentiment_score"], expected.score)
    assert frame["sentiment_score"].null_count() == 1500
    assert set(frame.filter(pl.col("sentiment_score") > 0.8)["text"]) == {"I love it"}


def test_the_struct_has_every_column_of_predictions(add_columns):
    expression = ts.predict("text", min_confidence=0.8).struct.unnest()
    frame = add_columns(pl.DataFrame({"text": TEXTS}), expression)
    for row, expected in zip(
        frame.to_dicts(), tweetsent.predict(TEXTS, min_confidence=0.8), strict=True
    ):
        assert row["p_positive"] == (expected.pop("probabilities") or {}).get("positive")
        assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Categorical])
@pytest.mark.parametrize("row_count", [0, 1, 3])
def test_a_column_with_no_text_keeps_the_result_types(add_columns, dtype, row_count):
    frame = pl.DataFrame({"text": pl.Series([None] * row_count, dtype=dtype)})
    frame = add_columns(frame, ts.label("text"), ts.score("text"), ts.predict("text").alias("p"))
    assert frame.dtypes[1:3] == [pl.String, pl.Float32]
    assert frame["sentiment"].null_count() == frame["sentiment_score"].null_count() == row_count
    assert frame["p"].struct["reason"].to_list() == ["empty"] * row_count


def test_a_file_streams_through_a_filter_into_another(tmp_path):
    pl.DataFrame({"text": TEXTS * 500}).write_parquet(tmp_path / "a.parquet", row_group_size=100)
    query = pl.scan_parquet(tmp_path / "a.parquet").filter(ts.score("text") > 0.8)
    query.sink_parquet(tmp_path / "b.parquet")
    assert pl.read_parquet(tmp_path / "b.parquet")["text"].to_list() == ["I love it"] * 500


def test_an_expression_aggregates_by_group():
    frame = pl.DataFrame({"text": TEXTS, "group": list("aaabbc")})
    means = frame.group_by("group").agg(ts.score("text").mean()).sort("group")
    expected = tweetsent.score(["I love it", "I hate it", "It is on Monday"])
    np.testing.assert_allclose(means["sentiment_score"], expected, atol=1e-6)


def test_tasks_and_targets(add_columns):
    model = build_small_model()
    frame = pl.DataFrame({"text": ["good acme", "good day", "day"], "brand": [None, "day", "acme"]})
    frame = add_columns(
        frame,
        ts.label("text", model, task="emotion"),
        ts.label("text", model, target="acme").alias("by_name"),
        ts.label("text", model, target=pl.col("brand")).alias("by_column"),
        ts.label(pl.lit("good acme"), model, target=pl.col("brand")).alias("one_text"),
    )
    assert frame["emotion"].to_list() == ["joy", "joy", "none"]
    assert frame["by_name"].to_list() == ["negative", None, None]
    assert frame["by_column"].to_list() == [None, "negative", None]
    assert frame["one_text"].to_list() == [None, None, "negative"]


def test_invalid_arguments_raise_before_the_query_runs():
    model = build_small_model()
    with pytest.raises(ValueError, match="no order"):
        ts.score("text", model, task="emotion")
    with pytest.raises(ValueError, match="no target"):
        ts.label("text", model, task="emotion", target="acme")
    with pytest.raises(ValueError, match="must be a name"):
        ts.label("text", model, target=" ")
    with pytest.raises(ValueError, match="needs 2 features"):
        ts.label("text", build_small_model(feature_names=("a", "b")))
    with pytest.raises(TypeError, match="column name or a polars expression, not Series"):
        ts.label(pl.Series(["good"]))


def test_a_query_can_be_pickled():
    query = pl.LazyFrame({"text": ["I love it"]}).select(ts.label("text"))
    assert pickle.loads(pickle.dumps(query)).collect().item() == "positive"
