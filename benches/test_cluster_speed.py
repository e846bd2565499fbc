"""The recipes on two one-core workers: read a million posts from Parquet, score, and sum.

Rates are for each core, against the plain API on one.
"""

import itertools

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import clusters
import tweetsent

GROUP, WORKERS, PARTS = "clusters", 2, 4


@pytest.fixture(scope="module")
def directory(million_posts, tmp_path_factory):
    directory = tmp_path_factory.mktemp("posts")
    for part in range(PARTS):
        pq.write_table(
            pa.table({"text": million_posts[part::PARTS]}), directory / f"{part}.parquet"
        )
    return directory


@pytest.fixture
def check(measure_rate, million_posts):
    def run(name, cores, call):
        total = measure_rate(
            GROUP, name, len(million_posts) / cores, call, peer=cores == 1, rounds=4
        )
        assert total == pytest.approx(np.nansum(tweetsent.score(million_posts)), rel=1e-4)

    return run


def test_plain(check, directory):
    texts = lambda: pq.read_table(directory, use_threads=False)["text"]
    check("`score`, one thread", 1, lambda: np.nansum(tweetsent.score(texts(), threads=1)))


def test_spark(check, directory, tmp_path):
    with clusters.spark(tmp_path) as spark:
        scored = clusters.recipe("Spark", spark.read.parquet(str(directory)), tweetsent.load())
        check("Spark", WORKERS, lambda: scored.agg({"sentiment_score": "sum"}).first()[0])


def test_dask(check, directory, tmp_path):
    def total():
        # Dask would answer a repeat of the same graph from memory.
        df = dd.read_parquet(directory).assign(round=next(rounds))
        return clusters.recipe("Dask", df, model)["sentiment_score"].sum().compute()

    model, rounds = tweetsent.load(), itertools.count()
    with clusters.dask(tmp_path):
        check("Dask", WORKERS, total)
