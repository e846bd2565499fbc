"""Local clusters of two worker processes on loopback, and the recipes in docs/scaling.md."""

import os
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

LOOPBACK = "127.0.0.1"


def recipe(heading, df, model):
    page = (Path(__file__).parents[2] / "docs/scaling.md").read_text("utf-8")
    names = {"df": df, "model": model, "__name__": "__main__"}
    exec(re.search(rf"### {heading}\n\n```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["scored"]


@contextmanager
def spark(directory):
    if not shutil.which("java"):
        pytest.skip("needs Java")
    import pyspark.sql

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        patch.setenv("SPARK_WORKER_DIR", os.fspath(directory))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.driver.host": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
        }
        with pyspark.sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@contextmanager
def dask(directory):
    from dask.distributed import Client

    # Dask sets OMP_NUM_THREADS=1 in this process too, which would slow whatever runs next.
    with (
        mock.patch.dict(os.environ),
        Client(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            local_directory=directory,
        ) as client,
    ):
        yield client
