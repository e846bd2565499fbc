import json
import os
import shutil
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import clusters
import tweetsent
from tweetsent.storage.directory import BUNDLED_MODELS_DIRECTORY
from tweetsent.utils.parallel import get_default_thread_count

KINDS = ["I love it 😍", "the bus is late", None, "so awful", "", "今日は晴れ"]
POSTS = pd.DataFrame({"id": range(600), "text": KINDS * 100})


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with clusters.spark(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with clusters.dask(tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.fixture(params=["bundled", "own"])
def model(request, tmp_path):
    if request.param == "bundled":
        return tweetsent.load()
    directory = shutil.copytree(BUNDLED_MODELS_DIRECTORY / "cnn", tmp_path / "own")
    config = json.loads((directory / "config.json").read_bytes())
    config["tasks"]["sentiment"]["classes"] = ["low", "mid", "high"]
    (directory / "config.json").write_text(json.dumps(config))
    own = tweetsent.load(directory)
    shutil.rmtree(directory)
    return own


def check_answers(result, model):
    result, expected = result.sort_values("id"), model.predict(POSTS["text"])
    assert result["id"].tolist() == POSTS["id"].tolist()
    assert result["sentiment"].fillna("").tolist() == [label or "" for label in expected.label]
    np.testing.assert_allclose(result["sentiment_score"], expected.score, atol=1e-4)


def reporter(model):
    """A task that says where it ran, on how many threads, and with which copy of the model."""
    return lambda _: (
        os.getpid(),
        get_default_thread_count(),
        vars(model).setdefault("copy", uuid.uuid4()),
    )


def check_workers(reports):
    processes, threads, copies = map(set, zip(*reports, strict=True))
    assert 2 <= len(processes) == len(copies) < len(reports)
    assert threads == {1}


def test_spark(spark, model):
    df = spark.createDataFrame(pa.table(POSTS)).repartition(4)
    check_answers(clusters.recipe("Spark", df, model).toArrow().to_pandas(), model)
    check_workers(spark.sparkContext.parallelize(range(8), 8).map(reporter(model)).collect())


def test_dask(dask, model):
    check_answers(clusters.recipe("Dask", dd.from_pandas(POSTS, 4), model).compute(), model)
    check_workers(dask.gather(dask.map(reporter(model), range(8))))
