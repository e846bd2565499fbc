"""Fuzz the search for records in JSON: `python fuzz/records.py CORPUS -max_total_time=600`.

An input is JSON Lines, and most mutations keep it valid. It is either refused with `InputError`,
or gives one output row for each record, with the same labels in every output format.
"""

import copy
import csv
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["tweetsent.files"]):
    import pyarrow.parquet as pq

    from tweetsent.errors import InputError
    from tweetsent.files import ReadOptions, Source, score_file

EXPORTS = Path(__file__).parents[1] / "tests" / "fixtures" / "exports"
SEEDS = [path.read_bytes() for path in sorted(EXPORTS.glob("*.*json*")) if path.stem != "expected"]
VALUES = [None, True, 0, -1.5, 1e308, 2**64, "", "0", "I love it", "\ud83d", "a\0b", [], {}, [[]]]


def parse_values(data: bytes) -> list[Any]:
    """Return the top-level values of one document or of JSON Lines. Raises `ValueError`."""
    try:
        return [json.loads(data)]
    except ValueError:
        return [json.loads(line) for line in data.splitlines()]


def list_entries(container: Any) -> list[tuple[Any, Any]]:
    """Return the container and the key or index of every value, at any depth."""
    if not isinstance(container, dict | list):
        return []
    keys = list(container) if isinstance(container, dict) else range(len(container))
    return [entry for key in keys for entry in [(container, key), *list_entries(container[key])]]


SEED_ENTRIES = [entry for seed in SEEDS for entry in list_entries(parse_values(seed))]
KEYS = sorted({key for _, key in SEED_ENTRIES if isinstance(key, str)} | {"", "a.b", "0", "page"})


def mutate_input(data: bytes, max_size: int, seed: int) -> bytes:
    rng = random.Random(seed)
    try:
        values = parse_values(data)
    except ValueError, RecursionError:
        values = parse_values(rng.choice(SEEDS))
    if not values or rng.random() < 0.05:
        return atheris.Mutate(data, max_size)
    entries = list_entries(values)
    container, key = rng.choice(entries)
    donor, donor_key = rng.choice(rng.choice([entries, SEED_ENTRIES]))
    value = copy.deepcopy(rng.choice([donor[donor_key], rng.choice(VALUES)]))
    match rng.randrange(6):
        case 0:
            del container[key]
        case 1:
            container[key] = rng.choice([[container[key]], {rng.choice(KEYS): container[key]}])
        case 2 if isinstance(container, dict):
            container[rng.choice(KEYS)] = rng.choice([value, container[key]])
        case 2:
            container.insert(key, rng.choice([value, container[key]]))
        case _:
            container[key] = value
    return "".join(json.dumps(value) + "\n" for value in values).encode()[:max_size]


def read_labels(path: Path, column: str) -> list[str | None]:
    if path.suffix == ".parquet":
        return pq.read_table(path)[column].to_pylist()
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
        return [row[column] or None for row in rows]


def check_input(directory: Path, data: bytes) -> None:
    path = directory / "input.json"
    path.write_bytes(data)
    try:
        row_count = sum(len(batch.rows) for batch in Source([str(path)], ReadOptions()))
    except InputError:
        return
    results = []
    for name in "output.jsonl", "output.csv", "output.parquet":
        try:
            score_file(path, directory / name)
        except InputError:
            continue
        results.append(read_labels(directory / name, "sentiment"))
    assert all(len(labels) == row_count and labels == results[0] for labels in results)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS):
        (corpus / f"seed-{index}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        atheris.Setup(
            sys.argv, lambda data: check_input(directory, data), custom_mutator=mutate_input
        )
        atheris.Fuzz()
