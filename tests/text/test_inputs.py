"""Every kind of input gives the same rows, in order, on any number of threads."""

import _thread
import itertools
import sqlite3
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tweetsent
from tweetsent import clean
from tweetsent.text.chunking import map_chunks

TEXTS = ["Good!", None, "", "Café ☕ for a long, long while", "Good!"]
CLEANED = ["good !", None, "", "café ☕ for a long , long while", "good !"]

ARROW_FACTORIES = {
    "string": lambda texts: pa.array(texts),
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "view": lambda texts: pa.array(texts, pa.string_view()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "null in dictionary": lambda texts: pa.array(texts).dictionary_encode(null_encoding="encode"),
    "sliced": lambda texts: pa.array(["x", None, "y", *texts, "z"])[3:-1],
    "sliced view": lambda texts: pa.array(["x", *texts, "z"], pa.string_view())[1:-1],
    "chunked": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.string()),
}
OTHER_FACTORIES = {
    "list": list,
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "numpy object": lambda texts: np.array(texts, object),
    "numpy StringDType": lambda texts: np.array(texts, np.dtypes.StringDType(na_object=None)),
    "pandas": lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
    "pandas object": lambda texts: pd.Series(texts, dtype=object),
    "pandas python": lambda texts: pd.Series(texts, dtype="string[python]"),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "pandas arrow": lambda texts: pd.Series(texts, dtype=pd.ArrowDtype(pa.string())),
    "pandas index": pd.Index,
    "polars": pl.Series,
    "polars categorical": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}


@pytest.mark.parametrize("repeat_count", [1, 4000])
@pytest.mark.parametrize("kind", OTHER_FACTORIES)
def test_other_inputs_give_a_list(kind, repeat_count):
    assert clean(OTHER_FACTORIES[kind](TEXTS * repeat_count), threads=3) == CLEANED * repeat_count


@pytest.mark.parametrize("repeat_count", [1, 4000])
@pytest.mark.parametrize("kind", ARROW_FACTORIES)
def test_arrow_gives_arrow(kind, repeat_count):
    texts = ARROW_FACTORIES[kind](TEXTS * repeat_count)
    cleaned = clean(texts, threads=3)
    cleaned.validate(full=True)
    assert cleaned.to_pylist() == CLEANED * repeat_count
    assert isinstance(cleaned, pa.ChunkedArray) == isinstance(texts, pa.ChunkedArray)
    assert cleaned.type == (pa.string() if texts.type == pa.string() else pa.large_string())


@pytest.mark.parametrize(
    "factory",
    [*ARROW_FACTORIES.values(), *OTHER_FACTORIES.values()],
    ids=[*ARROW_FACTORIES, *OTHER_FACTORIES],
)
def test_scores_do_not_depend_on_the_container(factory):
    np.testing.assert_array_equal(tweetsent.score(factory(TEXTS)), tweetsent.score(TEXTS))


def test_empty_and_all_missing():
    assert clean([]) == []
    assert clean(pa.array([], pa.string())).to_pylist() == []
    assert clean(pa.nulls(2)).to_pylist() == [None, None]
    assert clean([None, float("nan"), np.float32("nan"), pd.NA, pd.NaT]) == [None] * 5
    assert clean(pd.Series([np.nan, np.nan])) == [None, None]
    assert clean(None) is None


def test_fixed_width_numpy():
    assert clean(np.array(["A", "B c"])) == ["a", "b c"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a"] * 9000 + [7], "Row 9000 is of type int"),
        ([b"a"], "Row 0 is of type bytes"),
        ([["a"]], "Row 0 is of type list"),
        (b"abc", "not bytes"),
        (7, "not int"),
        ({"a": "b"}, "not one column"),
        (pd.DataFrame({"text": ["a"]}), "not one column"),
        (pl.DataFrame({"text": ["a"]}), "not one column"),
        (pa.table({"text": ["a"]}), "not one column"),
        (np.array([["a"]]), "not one column"),
        (pa.array([1]), "column of Int64"),
    ],
)
def test_error_names_the_invalid_type(texts, message):
    with pytest.raises(TypeError, match=message):
        clean(texts)


def test_invalid_utf8_in_arrow_names_the_row():
    with pytest.raises(ValueError, match="Row 1 is not valid UTF-8"):
        clean(pa.array([b"ok", b"\xff\xfe"]).view(pa.string()))


@pytest.mark.parametrize("factory", [list, pa.array])
def test_oversized_text_names_the_row(factory):
    assert len(clean(factory(["ab" * 500_000]))) == 1
    with pytest.raises(ValueError, match=r"Row 9000 has 1000002 bytes.*1 MB"):
        clean(factory(["a"] * 9000 + ["é" * 500_001]))


def test_input_strings_do_not_cache_utf8():
    text = "é" * 1000 + str(1)
    size = sys.getsizeof(text)
    clean([text])
    assert sys.getsizeof(text) == size


def test_an_iterator_is_read_on_the_calling_thread():
    database = sqlite3.connect(":memory:")
    numbers = "with recursive n(i) as (values(1) union all select i + 1 from n limit 50000)"
    rows = database.execute(f"{numbers} select 'A' || i from n")
    assert clean((text for (text,) in rows), threads=2) == [f"a{i + 1}" for i in range(50_000)]
    database.close()


@pytest.mark.parametrize(
    ("model", "rows", "starts_threads"),
    [("cnn", 100, False), ("cnn", 50_000, True), ("gru", 50, False), ("gru", 100, True)],
)
def test_only_large_calls_start_threads(monkeypatch, model, rows, starts_threads):
    started = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    tweetsent.score(["good"] * rows, model, threads=2)
    assert bool(started) == starts_threads
    assert not any(thread.is_alive() for thread in started)


@pytest.mark.parametrize(
    ("rows", "threads", "sizes"), [(512, 2, [512]), (600, 2, [300] * 2), (1500, 16, [500] * 3)]
)
def test_threads_get_equal_chunk_sizes(rows, threads, sizes):
    size = lambda chunk: len(chunk.to_list())
    assert list(map_chunks(size, ["good"] * rows, threads, min_rows=512)) == sizes


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("function", [tweetsent.score, tweetsent.Vocabulary.fit, clean])
def test_keyboard_interrupt_stops_an_infinite_input(function, threads):
    # The timer's thread also shows that the call releases the GIL.
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        function(iter(itertools.repeat("a good day " * 10).__next__, None), threads=threads)
