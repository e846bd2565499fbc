"""The index through Python. rust/knn/tests.rs holds each kernel and the bound to an oracle."""

import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import reference
from constants import FIXTURES_DIRECTORY
from tweetsent import Index

METRICS = ["cosine", "dot", "l2"]
VECTORS = np.random.default_rng(0).standard_normal((700, 37), np.float32)
QUERIES = np.random.default_rng(1).standard_normal((600, 37), np.float32)


def assert_same(a, b):
    for mine, theirs in zip(a, b, strict=True):
        np.testing.assert_array_equal(mine, theirs)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 10, 100])
def test_against_plain_python(metric, k):
    distances, rows = Index(VECTORS, metric).search(QUERIES[:9], k)
    expected = np.array(
        [reference.nearest(VECTORS.tolist(), query, k, metric) for query in QUERIES[:9].tolist()]
    )
    assert (distances.dtype, rows.dtype) == (np.float32, np.int64)
    np.testing.assert_allclose(distances, expected[..., 0], rtol=1e-5)
    np.testing.assert_array_equal(rows, expected[..., 1])


@pytest.mark.parametrize("metric", METRICS)
def test_batches_threads_and_additions_change_nothing(metric):
    expected = Index(VECTORS, metric, threads=1).search(QUERIES)
    index = Index(VECTORS[:0], metric, threads=3)
    for part in VECTORS[0], *np.array_split(VECTORS[1:], 23):
        index.add(part)
    assert_same(index.search(QUERIES), expected)
    with ThreadPoolExecutor(4) as pool:
        assert_same(zip(*pool.map(index.search, QUERIES), strict=True), expected)


def test_zero_vectors_and_ties():
    vectors = [[0, 0], [1, 0], [-1, 0], [2, 0], [1, 0]]
    assert_same(Index(vectors).search([3, 0], 5), [[1, 1, 1, 0, -1], [1, 3, 4, 0, 2]])
    assert_same(Index(vectors).search([0, 0], 3), [[0, 0, 0], [0, 1, 2]])
    assert_same(Index(vectors, "l2").search([1, 0], 4), [[0, 0, 1, 1], [1, 4, 0, 3]])


def test_cosine_takes_any_size():
    distances, _ = Index([[3e38, 3e38], [1e-44, 1e-44]]).search([1, 1], 2)
    np.testing.assert_allclose(distances, 1, rtol=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda array: pd.Series(list(array)),
        lambda array: array.astype(np.float64),
        lambda array: array.astype(">f4"),
        lambda array: array.repeat(2, axis=1)[:, ::2],
        lambda array: np.frombuffer(b"." + array.tobytes(), "f4", offset=1).reshape(array.shape),
    ],
)
def test_forms_of_input(form):
    assert_same(Index(form(VECTORS)).search(form(QUERIES)), Index(VECTORS).search(QUERIES))


def test_no_queries():
    assert Index(VECTORS).search(QUERIES[:0], 3)[1].shape == (0, 3)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300, 1e20])
def test_a_bad_value_names_its_row_and_adds_nothing(value):
    index, bad = Index(VECTORS, "dot"), QUERIES.astype(float)
    bad[599, 5] = value
    for call in index.add, index.search:
        with pytest.raises(ValueError, match="Row 599 has a value"):
            call(bad)
    assert index.to_bytes() == Index(VECTORS, "dot").to_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index(VECTORS, "l1"), "metric='l1'"),
        (lambda: Index(VECTORS[0]), r"\[rows, dimensions\]"),
        (lambda: Index(VECTORS[:, :0]), "1 to 65,536 dimensions"),
        (lambda: Index([["a post"]]), "real numbers"),
        (lambda: Index(VECTORS * 1j), "real numbers"),
        (lambda: Index(VECTORS).add(VECTORS[:, :5]), "has 37 dimensions"),
        (lambda: Index(VECTORS).search(QUERIES[0, :5]), "has 37 dimensions"),
        (lambda: Index(VECTORS).search(QUERIES, 0), "k=0"),
        (lambda: Index(VECTORS).search(QUERIES, 10**12), "which is 700"),
        (lambda: Index(VECTORS[:0]).search(QUERIES, 1), "which is 0"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("metric", METRICS)
def test_save_load_and_pickle(tmp_path, metric):
    path, expected = tmp_path / "index", Index(VECTORS, metric).search(QUERIES)
    Index(VECTORS[:500], metric).save(path)
    first, second = Index.load(path), Index.load(path)
    first.add(VECTORS[500:])
    first.save(path)
    for index in first, Index.load(path), pickle.loads(pickle.dumps(Index.load(path))):
        assert_same(index.search(QUERIES), expected)
    assert_same(second.search(QUERIES), Index(VECTORS[:500], metric).search(QUERIES))


def test_truncation_or_any_changed_byte_is_detected(tmp_path):
    whole, path = Index(VECTORS[:3, :2]).to_bytes(), tmp_path / "index"
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="truncated"):
            Index.load(path)
        with pytest.raises(ValueError, match=r"corrupt|truncated|not a tweetsent|Upgrade"):
            Index.from_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])


@pytest.mark.parametrize("part", [slice(192, 216), slice(216, -8), slice(-8, None)])
def test_nans_in_a_file_with_a_valid_checksum_are_an_error(part):
    """In the vectors, the panel's bounds or the centre."""
    changed = bytearray(Index(VECTORS[:3, :2]).to_bytes()[:-4])
    changed[part] = b"\xff" * len(changed[part])
    signed = bytes(changed) + zlib.crc32(changed).to_bytes(4, "little")
    with pytest.raises(ValueError, match="corrupt"):
        Index.from_bytes(signed).search([1, 2], 1)


@pytest.mark.parametrize("metric", METRICS)
def test_format_1_still_opens(metric):
    """The files hold the 40 x 5 vectors below."""
    vectors = (np.arange(200) ** 2 % 101 - 50).reshape(40, 5)
    saved = Index.load(FIXTURES_DIRECTORY / f"{metric}-1.index")
    assert_same(saved.search(vectors, 3), Index(vectors, metric).search(vectors, 3))
