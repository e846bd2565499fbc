"""The polars expressions and DuckDB functions, against the plain API on the same Arrow column.
Rounds alternate between the two, and each ratio is the median over the rounds."""

import os
import time
from statistics import median

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import tweetsent
import tweetsent.polars as ts
from tweetsent.duckdb import register_functions

ROUND_COUNT = 7
# Under 1, the runs are shorter.
SCALE = float(os.environ.get("TWEETSENT_BENCH_SCALE", "1"))
PLAIN_CALLS = {
    "score": tweetsent.score,
    "label": lambda texts: tweetsent.predict(texts).to_arrow()["label"],
    "predict": lambda texts: tweetsent.predict(texts).to_arrow()["score"],
}


@pytest.fixture(scope="module")
def table(posts):
    return pa.table({"text": posts[: int(len(posts) * SCALE)]})


@pytest.fixture
def compare(tables, table):
    def time_call(call):
        start, cpu_start = time.perf_counter(), time.process_time()
        result = call()
        return (time.perf_counter() - start, time.process_time() - cpu_start), result

    def run(row, function_name, call):
        rounds = []
        for _ in range(ROUND_COUNT):
            seconds, result = time_call(call)
            plain_seconds, expected = time_call(lambda: PLAIN_CALLS[function_name](table["text"]))
            rounds.append([seconds[0], *np.divide(plain_seconds, seconds)])
        np.testing.assert_array_equal(np.asarray(result), np.asarray(expected))
        seconds, ratio, cpu_ratio = map(median, zip(*rounds, strict=True))
        cells = {"Texts/s": len(table) / seconds, "Ratio": ratio, "Ratio by CPU time": cpu_ratio}
        tables.put("engines", row, cells)

    return run


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("function_name", PLAIN_CALLS)
def test_polars(compare, table, engine, function_name):
    query = pl.DataFrame(table).lazy().select(getattr(ts, function_name)("text"))

    def collect():
        column = query.collect(engine=engine).to_series()
        return column.struct["score"] if function_name == "predict" else column

    compare(f"polars {engine}, `{function_name}`", function_name, collect)


@pytest.mark.parametrize(
    ("function_name", "expression"),
    [
        ("score", "sentiment_score(text)"),
        ("label", "sentiment(text)"),
        ("predict", "sentiment_prediction(text).score"),
    ],
)
def test_duckdb(compare, table, function_name, expression):
    with duckdb.connect() as connection:
        connection.from_arrow(table).create("posts")
        register_functions(connection)
        query = f"SELECT {expression} FROM posts"
        compare(
            f"DuckDB, `{expression}`",
            function_name,
            lambda: connection.sql(query).to_arrow_table().column(0),
        )
