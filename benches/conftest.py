"""Inputs for the benchmarks, and the tables that end a run."""

import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tables import Tables

DATA_DIRECTORY = Path(
    os.environ.get("TWEETSENT_DATA", Path(__file__).parents[2] / "shared" / "data")
)
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TABLES = Tables()


def pytest_addoption(parser):
    parser.addoption("--write", action="store_true", help="put the figures in docs/")


@pytest.fixture(scope="session")
def read_dataset():
    if not DATA_DIRECTORY.is_dir():
        pytest.skip(f"needs the data sets in {DATA_DIRECTORY}")
    return lambda name: pq.read_table(DATA_DIRECTORY / f"{name}.parquet").to_pydict()


@pytest.fixture(scope="session")
def million_posts(read_dataset):
    """The distinct posts of the pool, extended to a million from Sentiment140."""
    texts = read_dataset("pool/all")["text"] + read_dataset("sentiment140/all")["text"][:100_000]
    return list(dict.fromkeys(texts))[:1_000_000]


@pytest.fixture(scope="session")
def posts(read_dataset):
    """500,000 distinct posts, from the half of the shuffled pool that no tuning used."""
    return list(dict.fromkeys(read_dataset("pool/all")["text"]))[-500_000:]


@pytest.fixture(scope="session")
def fasttext_model(read_dataset, tmp_path_factory):
    """With its default settings, on the training split's human labels."""
    import fasttext

    train, path = read_dataset("semeval/train"), tmp_path_factory.mktemp("fasttext") / "train.txt"
    pairs = zip(train["label"], train["text"], strict=True)
    rows = [f"__label__{label} {' '.join(text.lower().split())}\n" for label, text in pairs]
    path.write_text("".join(rows), "utf-8")
    # On fewer threads, it leaves part of its matrix unset.
    return fasttext.train_supervised(str(path), thread=11, verbose=0)


@pytest.fixture(scope="session")
def tables():
    return TABLES


@pytest.fixture
def time_call(benchmark):
    """Returns the median seconds of `call`, and its result for checking."""

    def run(call, rounds):
        result = benchmark.pedantic(call, rounds=rounds, warmup_rounds=int(rounds > 3))
        return benchmark.stats["median"], result

    return run


@pytest.fixture
def measure_rate(time_call):
    """Times `call`, which handles `texts` texts, for a row of a table, and returns its result."""

    def run(table, row, texts, call, *, peer=False, rounds=7):
        seconds, result = time_call(call, rounds)
        TABLES.put_rate(table, row, texts / seconds, peer=peer)
        return result

    return run


def pytest_terminal_summary(terminalreporter, config):
    for table in TABLES.rows:
        terminalreporter.section(table)
        terminalreporter.write(TABLES.to_markdown(table))
    if config.getoption("--write"):
        TABLES.write(PAGE)
