"""Peak memory for ten million texts, beyond the input and the output. Linux only.

Each case runs in a new process, and the figure includes importing tweetsent and loading the model.
"""

import multiprocessing
import sys

import pyarrow as pa
import pytest

from memory import read_resident_bytes, reset_peak

ROWS = 10_000_000


def measure_overhead(posts, container, job):
    # Each post is numbered to make ten million distinct strings.
    parts = ([f"{text} {i}" for text in posts] for i in range(ROWS // len(posts)))
    if container == "list":
        texts = [text for part in parts for text in part]
    else:
        texts = pa.chunked_array([pa.array(part) for part in parts])
        pa.default_memory_pool().release_unused()
    before = reset_peak()

    import tweetsent

    if job == "encode":
        result = tweetsent.Vocabulary.fit(posts[:50_000]).encode(texts)
    else:
        result = getattr(tweetsent, job)(texts)
    peak = read_resident_bytes("VmHWM")
    assert len(result) == ROWS
    if isinstance(result, list):
        # Python's allocator hands out multiples of 16 bytes.
        output = sys.getsizeof(result) + sum(-(-sys.getsizeof(text) // 16) * 16 for text in result)
    else:
        output = result.nbytes
    return (peak - before - output) / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("job", ["score", "clean", "encode"])
@pytest.mark.parametrize("container", ["list", "Arrow"])
def test_ten_million_texts(posts, container, job, tables):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        megabytes = pool.apply(measure_overhead, (posts, container, job))
    tables.put("memory", container, {f"`{job}`, MB": f"{megabytes:.0f}"})
    assert megabytes < 300


def read_large_file(path, words):
    from tweetsent.vectors import read_vectors

    reset_peak()
    return read_vectors(path, words).sum(1), read_resident_bytes("VmHWM") / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_5_gb_file_of_word_vectors(time_call, tables, tmp_path):
    """50,000 of its two million words are requested. Each row's values sum to its index."""
    path, rows, zeros = tmp_path / "glove.txt", range(2_000_000), " 0.000000" * 279
    with path.open("w") as file:
        file.writelines(f"word{row} {row}.0{zeros}\n" for row in rows)
    assert path.stat().st_size > 5e9
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        call = lambda: pool.apply(read_large_file, (path, [f"word{row}" for row in rows[::40]]))
        seconds, (sums, peak) = time_call(call, 1)
    path.unlink()
    tables.put("vectors", "5 GB", {"Seconds": seconds, "Peak MB": peak})
    assert sums.tolist() == list(rows[::40])
