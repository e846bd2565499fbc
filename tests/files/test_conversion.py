"""Values survive conversion between Arrow, text and JSON."""

import datetime
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetsent.files.conversion import cast_to_text, encode_json_objects, to_typed_array

NAN, INFINITY = float("nan"), float("inf")
ID = uuid.UUID(int=1)


def encode(array):
    return encode_json_objects(pa.table({"x": array})).to_pylist()


@pytest.mark.parametrize(
    ("value", "data_type", "expected_text", "expected_json"),
    [
        (2**63 + 5, pa.uint64(), "9223372036854775813", "9223372036854775813"),
        (True, pa.bool_(), "true", "true"),
        (0.1, pa.float32(), "0.1", "0.1"),
        (0.5, pa.float16(), "0.5", "0.5"),
        (-1.0, pa.float64(), "-1", "-1.0"),
        (12345678901.0, pa.float64(), "12345678901", "1.2345678901e+10"),
        (NAN, pa.float64(), "nan", "null"),
        (Decimal("1e-7"), pa.decimal128(20, 8), "0.00000010", "0.00000010"),
        (90, pa.duration("s"), "PT90S", '"PT90S"'),
        (-1500, pa.duration("ms"), "PT-1.5S", '"PT-1.5S"'),
        (b"\xff\x00", pa.binary(), "ff00", '"ff00"'),
        ("é".encode(), pa.binary(), "é", '"é"'),
        (ID.bytes, pa.uuid(), str(ID), f'"{ID}"'),
        (datetime.date(2024, 3, 15), pa.date32(), "2024-03-15", '"2024-03-15"'),
        ('"a"\n', pa.dictionary(pa.int8(), pa.string()), '"a"\n', r'"\"a\"\n"'),
        ("a", pa.string_view(), "a", '"a"'),
        ([1.5, INFINITY, None], pa.large_list(pa.float64()), *["[1.5,null,null]"] * 2),
        ([1, 2], pa.list_(pa.int8(), 2), *["[1,2]"] * 2),
        ([(7, "a")], pa.map_(pa.int8(), pa.string()), *['{"7":"a"}'] * 2),
        (
            {"n": NAN, "t": 1},
            pa.struct({"n": pa.float64(), "t": pa.timestamp("ns")}),
            *['{"n":null,"t":"1970-01-01 00:00:00.000000001"}'] * 2,
        ),
    ],
    ids=str,
)
def test_arrow_types(value, data_type, expected_text, expected_json):
    array = pa.array([value, None, value], data_type).slice(1)
    assert cast_to_text(array).to_pylist() == [None, expected_text]
    assert encode(array) == ['{"x":null}', f'{{"x":{expected_json}}}']
    assert encode(array.slice(0, 0)) == []


def test_invalid_bytes_do_not_change_other_rows():
    assert cast_to_text(pa.array([b"good", b"\xff"])).to_pylist() == ["good", "ff"]


FIELDS = {"s": st.none() | st.text(), "n": st.floats(allow_nan=False, allow_infinity=False)}


@given(st.lists(st.none() | st.lists(st.none() | st.fixed_dictionaries(FIELDS), max_size=3)))
def test_json_round_trip(values):
    array = pa.array(values, pa.list_(pa.struct({"s": pa.string(), "n": pa.float64()})))
    assert [json.loads(line)["x"] for line in encode(array)] == values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2.5], pa.array([1.0, None, 2.5])),
        ([2**62, 1], pa.array([2**62, 1])),
        ([2**53 + 1, 2.5], pa.array(["9007199254740993", "2.5"])),
        ([2**64, 1], pa.array(["18446744073709551616", "1"])),
        ([True, 1, "a", [1]], pa.array(["true", "1", "a", "[1]"])),
    ],
)
def test_json_values_are_typed_only_if_exact(values, expected):
    assert to_typed_array(values) == expected


@pytest.mark.parametrize("last_value", [None, -0.0, float("nan"), 0.12345, 1.5])
def test_looked_up_scores_equal_formatted_ones(last_value):
    column = pa.array([*(round(n * 1e-4, 4) for n in range(10_001)), last_value])
    assert cast_to_text(column) == column.cast(pa.string())
