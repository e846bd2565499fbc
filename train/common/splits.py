"""Reads the data sets and their splits. No held-out text reaches a training row."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import tweetsent
from tweetsent.text.deduplication import get_duplicate_keys
from tweetsent.text.options import Options

type Row = dict[str, Any]
type LabeledTexts = tuple[list[str], list[str]]

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = Path(os.environ.get("TWEETSENT_DATA", REPOSITORY_ROOT.parent / "shared" / "data"))
BEHAVIOR_CASE_FILE = DATA_DIRECTORY.parent / "cases" / "behaviour.jsonl"
CONSTRUCTION_CASE_FILE = REPOSITORY_ROOT / "train" / "cases" / "behaviour.jsonl"
COMPARISON_CASE_FILE = REPOSITORY_ROOT / "train" / "cases" / "comparisons.jsonl"
CASE_FILES = (BEHAVIOR_CASE_FILE, CONSTRUCTION_CASE_FILE, COMPARISON_CASE_FILE)
# These sets are held out whole, as is every split named `val` or `test`.
TEST_ONLY_SETS = ("uk_mps21/all", "apple/all", "airline/all", "dynasent/all")
# The breadth check is the mean macro recall over these sets.
BREADTH_SETS = ("tse/test", "uk_mps21/all", "apple/all", "airline/all")
# For a set with no validation split: how many of its rows, in hash order, serve as one.
VALIDATION_ROW_COUNTS = {
    "tse/train": 2_000,
    "dynasent/train": 1_000,
    "gop/all": 2_000,
    "brands/all": 2_000,
    "selfdrive/all": 1_000,
    "isarcasm/train": 400,
    "dong14/train": 500,
}


def read_column(name: str, column: str) -> list[str]:
    """Return one column of a set such as "pool/all", in the file's order."""
    table = pq.read_table(DATA_DIRECTORY / f"{name}.parquet", columns=[column])
    values: list[str] = table[column].to_pylist()
    return values


def read_labeled_texts(*names: str) -> LabeledTexts:
    """Return all texts and labels of the named sets, concatenated in the files' order."""
    texts = [text for name in names for text in read_column(name, "text")]
    return texts, [label for name in names for label in read_column(name, "label")]


def read_cases(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def read_rows(name: str) -> list[Row]:
    """Return the rows of a set such as "semeval/train", ordered by the hash of their text.

    The order is random but does not depend on the cleaning rules, so slices of it are stable.
    """
    rows: list[Row] = pq.read_table(DATA_DIRECTORY / f"{name}.parquet").to_pylist()
    return sorted(rows, key=lambda row: hashlib.sha256(row["text"].encode()).digest())


def read_validation_rows(name: str) -> list[Row]:
    """Return a `val` split whole, or the slice of another set that is reserved for validation."""
    rows = read_rows(name)
    return rows if name.endswith("/val") else rows[: VALIDATION_ROW_COUNTS[name]]


def read_validation_sets(names: Iterable[str]) -> dict[str, LabeledTexts]:
    rows_by_set = {name: read_validation_rows(name) for name in names}
    return {
        name: ([row["text"] for row in rows], [row["label"] for row in rows])
        for name, rows in rows_by_set.items()
    }


def read_training_rows(name: str, max_row_count: int | None = None) -> list[Row]:
    """Return up to `max_row_count` rows with distinct (text, target) and no held-out text."""
    rows, held_out_keys = read_rows(name), get_held_out_keys()
    distinct_rows: dict[tuple[str, str | None], Row] = {}
    for row, key in zip(rows, get_duplicate_keys([row["text"] for row in rows]), strict=True):
        if key not in held_out_keys:
            distinct_rows.setdefault((key, row.get("target")), row)
    return list(distinct_rows.values())[:max_row_count]


def filter_training_texts(texts: list[str], excluded_texts: Sequence[str] = ()) -> list[str]:
    """Return `texts` without duplicates of an earlier, a held-out or an excluded text."""
    seen_keys = {*get_held_out_keys(), *get_duplicate_keys(list(excluded_texts))}
    training_texts = []
    for text, key in zip(texts, get_duplicate_keys(texts), strict=True):
        if key not in seen_keys:
            seen_keys.add(key)
            training_texts.append(text)
    return training_texts


def find_uncontaminated_rows(cleaned_texts: list[str], options: Options) -> list[int]:
    """Return the indices of the texts that augmentation has not turned into a held-out text.

    `options` are the cleaning options that `cleaned_texts` went through.
    """
    held_out_keys = set(get_duplicate_keys(tweetsent.clean(_read_held_out_texts(), **options)))
    keys = get_duplicate_keys(cleaned_texts)
    return [index for index, key in enumerate(keys) if key not in held_out_keys]


@cache
def get_held_out_keys() -> frozenset[str]:
    """Return the deduplication keys of every validation text, test text and test case."""
    return frozenset(get_duplicate_keys(_read_held_out_texts()))


@cache
def _read_held_out_texts() -> list[str]:
    paths = [
        path for split in ("val", "test") for path in DATA_DIRECTORY.glob(f"*/{split}.parquet")
    ]
    texts = [text for path in paths for text in pq.read_table(path)["text"].to_pylist()]
    texts += [text for name in TEST_ONLY_SETS for text in read_column(name, "text")]
    texts += [row["text"] for name in VALIDATION_ROW_COUNTS for row in read_validation_rows(name)]
    return texts + [case["text"] for path in CASE_FILES for case in read_cases(path)]
