"""The core imports and exports Arrow arrays as the C data and stream interfaces specify."""

import ctypes
import gc

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from tweetsent import _core

TEXTS = [None if n % 3 == 1 else "é" * (n % 9) + "x" * (n % 2) for n in range(40)]
KEY_TYPES = [
    pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)
]
STRING_TYPES = [pa.string(), pa.large_string(), pa.string_view()]


class Capsules:
    """Offers the same capsules on every call."""

    def __init__(self, array):
        self.capsules = array.__arrow_c_array__()

    def __arrow_c_array__(self, requested_schema=None):
        return self.capsules


def read_texts(column):
    return [text for chunk in _core.Reader(column, True, 7) for text in chunk.to_list()]


@pytest.mark.parametrize("data_type", STRING_TYPES, ids=str)
def test_every_slice_has_its_own_rows(data_type):
    array = pa.array(TEXTS, data_type)
    for start in range(len(TEXTS) + 1):
        assert read_texts(array[start : start + 11]) == TEXTS[start : start + 11]


@pytest.mark.parametrize("value_type", STRING_TYPES, ids=str)
@pytest.mark.parametrize("key_type", KEY_TYPES, ids=str)
def test_dictionary_with_sliced_keys_and_values(key_type, value_type):
    keys = [None if n % 5 == 0 else 7 * n % 30 for n in range(50)]
    values = pa.array(TEXTS, value_type)[3:]
    array = pa.DictionaryArray.from_arrays(pa.array(keys, key_type), values)[9:]
    assert read_texts(array) == [None if key is None else TEXTS[3 + key] for key in keys[9:]]


def test_unsigned_keys_use_their_highest_bit():
    values = pa.array(map(str, range(256)))
    assert read_texts(pa.DictionaryArray.from_arrays(pa.array([255], pa.uint8()), values)) == [
        "255"
    ]


def test_views_into_several_buffers():
    array = pa.concat_arrays([pa.array([text], pa.string_view()) for text in TEXTS])
    assert len(array.buffers()) > 3
    assert read_texts(array) == TEXTS


def test_unaligned_offsets():
    offsets = pa.py_buffer(b"\0" + np.array([0, 1, 3], np.int64).tobytes())[1:]
    array = pa.Array.from_buffers(pa.large_string(), 2, [None, offsets, pa.py_buffer(b"abc")])
    assert read_texts(array) == ["a", "bc"]


def test_uncounted_nulls():
    source = Capsules(pa.array(TEXTS))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # The struct starts with `length` and `null_count`.
    (ctypes.c_int64 * 2).from_address(get_pointer(source.capsules[1], b"arrow_array"))[1] = -1
    assert read_texts(source) == TEXTS


def test_other_types_are_accepted_only_if_all_null():
    assert read_texts(pa.array([1.0, None, None])[1:]) == [None, None]
    assert read_texts(pl.Series([None, None])) == [None, None]
    with pytest.raises(TypeError, match="column of Float64"):
        read_texts(pa.array([None, 1.0]))


def test_consumed_capsules_are_rejected():
    source = Capsules(pa.array(TEXTS))
    assert read_texts(source) == TEXTS
    with pytest.raises(ValueError, match="already consumed"):
        read_texts(source)


def test_stream_error_has_the_producers_message():
    def generate_batches():
        raise OSError("the disk is gone")
        yield

    stream = pa.RecordBatchReader.from_batches(pa.schema({"text": pa.string()}), generate_batches())
    with pytest.raises(ValueError, match="the disk is gone"):
        read_texts(stream)


@pytest.mark.parametrize("wrap", [lambda array: array, lambda array: pa.chunked_array([array] * 2)])
def test_a_chunk_holds_its_array_until_it_is_dropped(wrap):
    gc.collect()
    allocated_bytes = pa.total_allocated_bytes()
    chunk = next(_core.Reader(wrap(pa.array(TEXTS)), True, 7))
    assert pa.total_allocated_bytes() > allocated_bytes
    assert chunk.to_list() == TEXTS[:7]
    del chunk
    assert pa.total_allocated_bytes() == allocated_bytes


@pytest.mark.parametrize("texts", [[], [""], [None], ["a", None, "é"] * 7])
def test_an_export_outlives_its_source_and_can_be_repeated(texts):
    exported = _core.Cleaner({}).clean(_core.Chunk.from_list(texts)).take_arrow()
    array, series = pa.array(exported), pl.Series(exported)
    del exported
    array.validate(full=True)
    assert array.to_pylist() == series.to_list() == texts
