"""The native JSON Lines path equals the general scanner, and keeps each record's bytes."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetsent import _core
from tweetsent.files import ReadDiagnostics, ReadOptions
from tweetsent.files.batches import ParsedJsonBatch
from tweetsent.files.readers.json_lines import parse_json_lines
from tweetsent.files.readers.json_records import RecordExtractor

FIELDS = ["a.text", "a.b.text", "text", "b"]
KEY = st.sampled_from(['"a"', '"b"', '"text"', '"a.text"', '"type"', '"t\\u0065xt"', '"other"'])
SCALARS = ['"x"', '""', '"é\\n\\ud83d\\ude0d"', '"\\ud83d"', '"b"', "null", "true", "1e400", "NaN"]
SCALAR = st.sampled_from([*SCALARS, "-1.50", "123456789012345678901234567890"])


def create_objects(values):
    """Keys may repeat."""
    pairs = st.lists(st.tuples(KEY, values).map(": ".join), max_size=4)
    return pairs.map(lambda items: f"{{{','.join(items)}}}")


VALUE = st.recursive(
    SCALAR,
    lambda inner: (
        create_objects(inner)
        | st.lists(inner, max_size=2).map(lambda items: f"[{','.join(items)}]")
    ),
    max_leaves=6,
)


def parse(lines, fields=FIELDS):
    extractor = RecordExtractor(ReadOptions(), ReadDiagnostics("a.jsonl"))
    return parse_json_lines("".join(f"{line}\n" for line in lines).encode(), 1, fields, extractor)


@settings(max_examples=300)
@given(st.lists(create_objects(VALUE), min_size=1, max_size=4))
def test_fields_and_keys_equal_those_of_parsed_records(lines):
    batch, line_count = parse(lines)
    expected = ParsedJsonBatch(np.arange(len(lines)), list(map(json.loads, lines)), lines)
    assert line_count == len(lines)
    for name in FIELDS:
        assert batch.coalesce_as_text([name]) == expected.coalesce_as_text([name])
        assert batch.has_any_column([name]) == expected.has_any_column([name])


def test_blank_lines_count_but_are_not_rows():
    batch, line_count = parse(["", ' {"text": "a"}\r', "\t", '{"text":"b"}', ""])
    assert (batch.line_numbers.tolist(), line_count) == ([2, 4], 5)
    assert batch.to_json_objects().to_pylist() == ['{"text": "a"}', '{"text":"b"}']
    assert len(parse([" "])[0]) == 0


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "a"}{"text": "b"}',
        '{"text": "a",}',
        '{"other": tru}',
        '{"other": "\t"}',
        '{"other": "\\x"}',
        '["a"]',
        '{"error": "rate limit"}',
        '{"message": "Too many requests", "status": 429}',
        '{"meta": {"result_count": 0}}',
        f'{{"text": "a", "other": {"[" * 500_000}{"]" * 500_000}}}',
    ],
    ids=lambda line: line[:28],
)
def test_other_lines_are_left_to_the_scanner(line):
    assert parse(['{"text": "a"}', line], ["text", "message"]) is None


def test_fields_are_appended_to_the_original_bytes():
    objects = pa.array(['{"a": 1.50 }', "{ }", "{}"])
    values = [pa.array(['"x"', None, '"y"']), pa.array(["1", "2", None])]
    output = _core.extend_json_objects(objects, ['"b"', '"c"'], values, "\n").tobytes()
    assert output == b'{"a": 1.50 ,"b":"x","c":1}\n{"b":null,"c":2}\n{"b":"y","c":null}'
