import json
import os
import random
from pathlib import Path

import pytest
from hypothesis import settings

from constants import LABEL_KEYWORDS

settings.register_profile(
    "seeded", derandomize=True, max_examples=300, deadline=None, database=None
)
settings.load_profile("seeded")

DATA_DIRECTORY = Path(
    os.environ.get("TWEETSENT_DATA", Path(__file__).parents[2] / "shared" / "data")
)


@pytest.fixture(scope="session")
def data_directory():
    """The directory of data sets, which is not part of the repository."""
    if not DATA_DIRECTORY.is_dir():
        pytest.skip(f"needs the data sets in {DATA_DIRECTORY}")
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def tweets(data_directory):
    """20,000 real posts."""
    import pyarrow.parquet as pq

    return next(pq.ParquetFile(data_directory / "pool/all.parquet").iter_batches(20_000))[
        "text"
    ].to_pylist()


@pytest.fixture(scope="session")
def labeled_texts():
    """Made-up texts, each with one word that determines its label, and the labels."""
    rng = random.Random(0)
    labels = rng.choices(list(LABEL_KEYWORDS), k=300)
    filler = lambda: " ".join(rng.choices(["the", "a", "day", "it", "was"], k=rng.randint(0, 8)))
    return [f"{filler()} {LABEL_KEYWORDS[label]} {filler()}" for label in labels], labels


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    """What `~` stands for."""
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def run_cli(capfd, tmp_path, monkeypatch):
    """Runs `tweetsent` in-process, in an empty directory. Returns code, stdout and stderr."""
    from tweetsent.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main(list(map(str, arguments)))
        return code, *capfd.readouterr()

    return run


@pytest.fixture
def score_file(run_cli):
    """Scores a file, first saving `content` in it, and returns the rows as dictionaries."""

    def run(path, content=None, *flags):
        if content is not None:
            Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
        code, output, errors = run_cli("score", path, "--to", "jsonl", *flags)
        assert code == 0, errors
        return [json.loads(line) for line in output.split("\n")[:-1]]

    return run


@pytest.fixture
def score_file_expecting_error(run_cli):
    """Like `score_file`, but returns the one line of error, and checks that nothing was written."""

    def run(path, content, *flags):
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
        before = set(Path().iterdir())
        code, _, errors = run_cli("score", path, "-o", "out.csv", *flags)
        assert (code, errors.count("\n"), set(Path().iterdir())) == (1, 1, before), errors
        return errors

    return run
