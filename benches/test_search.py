"""`Index.search` against faiss's flat indexes and others. Unset any OPENBLAS_* variables first.

`-k headline` selects the cells on posts and one on random vectors, and takes under 2 minutes.
"""

import multiprocessing
import time
from dataclasses import dataclass, field

import faiss
import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import reference
import tweetsent
from memory import read_resident_bytes, reset_peak

# Data, rows, dimensions (for posts, `words`), metric and k.
PEERS_CELL = ("random", 200_000, 128, "cosine", 10)
CELLS = [
    ("random", 10_000, 32, "l2", 1),
    ("random", 10_000, 32, "cosine", 100),
    ("random", 10_000, 768, "dot", 1),
    ("random", 10_000, 768, "cosine", 100),
    PEERS_CELL,
    ("random", 200_000, 128, "l2", 100),
    ("random", 200_000, 768, "cosine", 10),
    ("random", 2_000_000, 32, "dot", 10),
    ("random", 2_000_000, 128, "cosine", 100),
    ("random", 2_000_000, 768, "l2", 10),
    ("posts", 10_000, 0, "cosine", 10),
    ("posts", 200_000, 0, "l2", 100),
    ("posts", 200_000, 0.75, "cosine", 10),
    ("posts", 990_000, 0, "cosine", 1),
]
QUERIES = 4096
MODES = ("Batch", "Single")


@dataclass
class Cell:
    name: str
    vectors: np.ndarray
    queries: np.ndarray
    metric: str
    k: int
    answers: dict = field(default_factory=dict)
    rates: dict = field(default_factory=dict)

    def measure_rate(self, time_call, search, *, single, count=None):
        """Queries per second. The rows must be as near as those of this cell's first search."""
        products = 1e9 if single else 4e10
        count = count or int(np.clip(products // self.vectors.size, 4 if single else 512, QUERIES))
        queries = self.queries[:count]
        parts = np.split(queries, count if single else 1)
        seconds, rows = time_call(lambda: [search(part) for part in parts], 3)
        rows = np.vstack(rows)
        neighbors, queries = self.vectors[rows[:64]].astype(float), queries[:64, None]
        terms = (neighbors - queries) ** 2 if self.metric == "l2" else neighbors * queries
        values = terms.sum(axis=2)
        expected = self.answers.setdefault(single, values)
        # Rows may only differ where float32 cannot tell them apart.
        np.testing.assert_allclose(values, expected[: len(values)], rtol=1e-5, atol=2e-6)
        return count / seconds


def get_cell_id(cell):
    is_headline = cell[0] == "posts" or cell == PEERS_CELL
    return "-".join(map(str, ["headline"] * is_headline + list(cell)))


@pytest.fixture(scope="module", params=CELLS, ids=get_cell_id)
def cell(request):
    data, rows, size, metric, k = request.param
    if data == "posts":
        # Some posts have no embedding.
        texts = request.getfixturevalue("million_posts")[-(rows + rows // 50 + 2 * QUERIES) :]
        vectors = tweetsent.load().embed(texts, words=size)
        vectors = vectors[vectors.any(axis=1)]
    else:
        vectors = np.random.default_rng(0).standard_normal((rows + QUERIES, size), np.float32)
        if metric == "cosine":
            faiss.normalize_L2(vectors)
    name = f"{data}, {rows:,} x {vectors.shape[1]}, {metric}, k={k}"
    assert len(vectors) >= rows + QUERIES, "the queries must not be among the rows"
    cell = Cell(name, vectors[:rows], vectors[-QUERIES:], metric, k)
    yield cell
    # pytest keeps fixtures' values alive, and these are up to 6 GB.
    cell.vectors = cell.queries = None


@pytest.mark.parametrize("library", ["faiss", "tweetsent"])
@pytest.mark.parametrize("single", [False, True], ids=["batch", "single"])
def test_search(time_call, tables, cell, library, single):
    """Single queries get a new index, so they are timed without a projection."""
    if library == "faiss":
        index = (faiss.IndexFlatL2 if cell.metric == "l2" else faiss.IndexFlatIP)(
            cell.vectors.shape[1]
        )
        index.add(cell.vectors)
        # By default faiss takes its fast path only for far larger batches than these.
        faiss.cvar.distance_compute_blas_threshold = 2**30 if single else 1
    else:
        index = tweetsent.Index(cell.vectors, cell.metric)
    search = lambda queries: index.search(queries, cell.k)[1]
    columns = {}
    if library == "tweetsent" and cell.name.startswith("posts") and not single:
        # The first batch includes any projecting.
        start = time.perf_counter()
        search(cell.queries)
        first_rate = QUERIES / (time.perf_counter() - start)
        columns["First batch, times faiss"] = first_rate / cell.rates["faiss", single]
        # Where projecting repays its cost more slowly, it happens within two more batches.
        for _ in range(2):
            search(cell.queries)
    rate = cell.rates[library, single] = cell.measure_rate(time_call, search, single=single)
    if library == "tweetsent":
        mode, ratio = MODES[single], rate / cell.rates["faiss", single]
        columns = {f"{mode}, queries/s": rate, f"{mode}, times faiss": ratio} | columns
        tables.put("search", cell.name, columns)


@pytest.mark.parametrize("single", [False, True], ids=["batch", "single"])
@pytest.mark.parametrize("library", ["scikit-learn", "NumPy", "pure Python"])
@pytest.mark.parametrize("cell", [PEERS_CELL], indirect=True, ids=["peers"])
def test_other_peers(time_call, tables, cell, library, single):
    count = None if single else 512
    if library == "scikit-learn":
        # On unit vectors its Euclidean search finds the same rows, and is its fastest.
        fitted = NearestNeighbors(n_neighbors=cell.k, algorithm="brute").fit(cell.vectors)
        search = lambda queries: fitted.kneighbors(queries)[1]
    elif library == "NumPy":

        def search(queries):
            scores = queries @ cell.vectors.T
            rows = scores.argpartition(-cell.k)[:, -cell.k :]
            return np.take_along_axis(rows, (-np.take_along_axis(scores, rows, 1)).argsort(), 1)
    else:
        count, lists = 1, cell.vectors.tolist()
        nearest = lambda query: reference.nearest(lists, query, cell.k, "dot")
        search = lambda queries: [[row for _, row in nearest(q)] for q in queries.tolist()]
    rate = cell.measure_rate(time_call, search, single=single, count=count)
    tables.put("search peers", library, {f"{MODES[single]}, queries/s": rate})


def measure_memory_ratio(rows, dimensions, queries):
    rng = np.random.default_rng(0)
    vectors, queries = (rng.random((n, dimensions), np.float32) for n in (rows, queries))
    before = reset_peak()
    result = tweetsent.Index(vectors).search(queries, 1)
    return (read_resident_bytes("VmHWM") - before - sum(a.nbytes for a in result)) / vectors.nbytes


@pytest.mark.parametrize("shape", [(2_000_000, 32, 1000), (200_000, 128, 20_000)], ids=str)
def test_memory(shape, tables):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        ratio = pool.apply(measure_memory_ratio, shape)
    row = "{:,} x {}, with {:,} queries".format(*shape)
    tables.put("search memory", row, {"Peak, times the vectors": ratio})
    assert ratio <= 1.3
