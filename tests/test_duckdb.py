import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tweetsent
from small_models import build_small_model
from tweetsent.duckdb import register_functions

TEXTS = [None, "I love it", "", "I hate it", "[deleted]", "It is on Monday"]


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        connection.register("posts", pa.table({"text": TEXTS}))
        yield connection


def test_results_equal_the_plain_api_across_row_groups_and_threads(connection, tmp_path):
    texts = TEXTS * 2000
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", row_group_size=3000)
    register_functions(connection)
    relation = connection.read_parquet(str(tmp_path / "a.parquet"))
    table = pa.table(relation.select("sentiment(text) AS label, sentiment_score(text) AS score"))
    expected = tweetsent.predict(texts)
    assert table["label"].to_pylist() == expected.label.tolist()
    np.testing.assert_array_equal(table["score"], expected.score)
    assert table["score"].null_count == 6000


def test_a_filter_selects_no_unanswered_row(connection):
    register_functions(connection)
    query = "SELECT text FROM posts WHERE sentiment_score(text) > 0.8"
    assert connection.sql(query).fetchall() == [("I love it",)]


def test_the_struct_has_every_column_of_predictions(connection):
    register_functions(connection, min_confidence=0.8)
    rows = connection.sql("SELECT sentiment_prediction(text) FROM posts").fetchall()
    for (row,), expected in zip(rows, tweetsent.predict(TEXTS, min_confidence=0.8), strict=True):
        assert row["p_positive"] == (expected.pop("probabilities") or {}).get("positive")
        assert {name: row[name] for name in expected} == expected


def test_constants_and_nulls(connection):
    register_functions(connection)
    query = "SELECT sentiment('I love it'), sentiment(NULL), sentiment_score(NULL) FROM posts"
    assert connection.sql(query).fetchall() == [("positive", None, None)] * len(TEXTS)


def test_tasks_and_targets(connection):
    model = build_small_model()
    register_functions(connection, model)
    register_functions(connection, model, with_target=True)
    names = register_functions(connection, model, task="emotion")
    assert names == ["emotion", "emotion_prediction"]
    query = """SELECT sentiment(text), emotion(text), sentiment_towards(text, brand),
                      sentiment_towards(text, 'Acme')
               FROM (VALUES ('good acme', NULL), ('good day', 'day')) AS t(text, brand)"""
    assert connection.sql(query).fetchall() == [
        ("positive", "joy", None, "negative"),
        ("positive", "joy", "negative", None),
    ]


def test_registering_again_replaces_the_functions(connection):
    query = "SELECT sentiment('good')"
    register_functions(connection, build_small_model())
    assert connection.sql(query).fetchall() == [("positive",)]
    register_functions(connection, build_small_model(), task="emotion", name="sentiment")
    assert connection.sql(query).fetchall() == [("joy",)]
    with pytest.raises(duckdb.CatalogException):
        connection.sql("SELECT sentiment_score('good')")


def test_the_default_connection():
    register_functions(name="mood")
    assert duckdb.sql("SELECT mood('I love it')").fetchall() == [("positive",)]
