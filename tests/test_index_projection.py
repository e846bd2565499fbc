"""When an index projects its rows, and that no result changes. The data is seeded."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tweetsent import Index
from tweetsent.index import projection

DIMENSIONS, ROW_COUNT, QUERY_COUNT = 96, 6000, 1000


def generate_vectors(count, *, seed=0, axes_seed=0, rank=10):
    """Vectors away from the origin, with nearly all of their variance on `rank` random axes."""
    rotation = np.linalg.qr(np.random.default_rng(axes_seed).normal(size=(DIMENSIONS,) * 2)).Q
    deviations = np.where(np.arange(DIMENSIONS) < rank, 1, 0.03)
    values = np.random.default_rng(seed).normal(size=(count, DIMENSIONS)) * deviations
    return (values @ rotation + 0.2).astype(np.float32)


VECTORS, QUERIES = generate_vectors(ROW_COUNT), generate_vectors(QUERY_COUNT, seed=1)


@pytest.fixture(autouse=True)
def _remove_fixed_planning_cost(monkeypatch):
    """Lets small batches on a small index pay for planning."""
    monkeypatch.setattr(projection, "FIXED_PLANNING_COST", 0)


class RecordingCore:
    """Records each axis count, and the row count at each projection."""

    def __init__(self, core):
        self._core, self.axis_counts, self.row_counts = core, [], []

    def __getattr__(self, name):
        return getattr(self._core, name)

    def __len__(self):
        return len(self._core)

    def set_axes(self, axes):
        self.axis_counts.append(len(axes))
        self._core.set_axes(axes)

    def project_rows(self, *arguments):
        self.row_counts.append(len(self._core))
        return self._core.project_rows(*arguments)


def make_recorded_index(vectors, metric="cosine"):
    index = Index(vectors, metric, threads=1)
    index._scheduler._core = record = RecordingCore(index._core)
    return index, record


def assert_matches_full_search(index, queries, k):
    """A copy has no projection, and with `k` equal to its row count it scores every row."""
    copy = Index.from_bytes(index.to_bytes())
    for actual, expected in zip(
        index.search(queries, k), copy.search(queries, len(copy)), strict=True
    ):
        np.testing.assert_array_equal(actual, expected[:, :k])


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
@pytest.mark.parametrize("magnitude", [1, 1e-15, 1e14])
def test_results_are_exact_for_duplicates_other_distributions_and_added_rows(metric, magnitude):
    vectors = magnitude * np.vstack([VECTORS, VECTORS[:500], np.zeros_like(VECTORS[:9])])
    other = generate_vectors(8, seed=2, axes_seed=1)
    queries = magnitude * np.vstack([QUERIES[:8], VECTORS[:8], -QUERIES[:4], other, 0 * other[:1]])
    index, record = make_recorded_index(vectors, metric)
    index.search(magnitude * QUERIES)
    assert record.axis_counts == [15]
    for k in 1, 40:
        assert_matches_full_search(index, queries, k)
    index.add(np.vstack([queries] * 3))
    assert_matches_full_search(index, queries, 5)
    index.search(magnitude * QUERIES)
    assert record.row_counts == [len(vectors), len(index)]
    assert_matches_full_search(index, queries, 5)


def test_width_follows_the_spectrum():
    index, record = make_recorded_index(generate_vectors(ROW_COUNT, rank=25))
    index.search(generate_vectors(QUERY_COUNT, seed=1, rank=25))
    assert record.axis_counts == [31]


@pytest.mark.parametrize(
    ("vectors", "queries"),
    [
        (generate_vectors(ROW_COUNT, rank=DIMENSIONS), QUERIES),
        (np.ones_like(VECTORS), QUERIES),
        (VECTORS, np.zeros_like(QUERIES)),
        (VECTORS, QUERIES[:100]),
    ],
    ids=["flat spectrum", "equal rows", "zero queries", "small batch"],
)
def test_rows_are_not_projected_where_that_cannot_save_time(vectors, queries):
    index, record = make_recorded_index(vectors)
    index.search(queries, 1)
    assert record.axis_counts == []


def test_batches_add_up_and_single_queries_do_not():
    index, record = make_recorded_index(VECTORS)
    for query in QUERIES:
        index.search(query)
    assert record.row_counts == []
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(index.search, np.split(np.vstack([QUERIES] * 3), 30)))
    assert record.row_counts == [ROW_COUNT]
    np.testing.assert_array_equal(
        np.vstack([rows for _, rows in results[-10:]]),
        np.vstack([rows for _, rows in results[:10]]),
    )


def test_axes_are_chosen_again_after_the_index_doubles_or_k_grows():
    index, record = make_recorded_index(VECTORS)
    for k, expected_count in (1, 1), (4, 1), (20, 2):
        index.search(QUERIES, k)
        assert len(record.axis_counts) == expected_count
    index.add(generate_vectors(ROW_COUNT + 1, seed=2, axes_seed=1))
    index.search(QUERIES)
    assert len(record.axis_counts) == 3


def test_projection_is_not_saved():
    index = Index(VECTORS, threads=1)
    expected = index.to_bytes()
    index.search(QUERIES)
    assert pickle.loads(pickle.dumps(index)).to_bytes() == expected


def test_invalid_trial_query_names_its_row():
    queries = QUERIES.copy()
    queries[7, 0] = np.nan
    with pytest.raises(ValueError, match="Row 7 has a value"):
        Index(VECTORS, threads=1).search(queries)


def test_search_continues_without_memory_for_a_projection(monkeypatch):
    def fail(*_):
        raise MemoryError

    expected = Index(VECTORS, threads=1).search(QUERIES)[1]
    monkeypatch.setattr(projection, "make_plan", fail)
    np.testing.assert_array_equal(Index(VECTORS, threads=1).search(QUERIES)[1], expected)
