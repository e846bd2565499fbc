import pytest

from servers import run_server
from small_models import TASKS, build_small_model


@pytest.fixture(scope="package")
def default_server():
    with run_server() as server:
        yield server


@pytest.fixture(scope="package")
def small_server(tmp_path_factory):
    """Two models and low limits. The second model's task is `ranking`, which takes features."""
    directory = tmp_path_factory.mktemp("models")
    build_small_model().artifacts.write(directory / "tasks")
    ranking_model = build_small_model({"ranking": TASKS["sentiment"]}, feature_names=("a", "b"))
    ranking_model.artifacts.write(directory / "features")
    with run_server(
        *("--model", directory / "tasks", "--model", directory / "features"),
        *("--max-body-bytes", 2000, "--max-texts", 5),
        *("--max-queue", 3, "--max-queue-bytes", 3000),
        *("--allow-host", "Sentiment.example"),
    ) as server:
        yield server
