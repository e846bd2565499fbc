"""Every output format holds the input's values, and no text becomes a formula."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
from compression import zstd
from pathlib import Path
from unittest.mock import Mock

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import clusters
import tweetsent
from constants import FIXTURES_DIRECTORY
from tweetsent import _core

FAULTS_DIRECTORY = FIXTURES_DIRECTORY / "faults"
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1+1", "\t=1"]
TABLE = "id,text\n1900000000000000001,I love it\n007,\n"


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def save_json(texts):
    Path("a.jsonl").write_text("".join(json.dumps({"=n": -1, "text": t}) + "\n" for t in texts))


@pytest.mark.parametrize("name", ["csv", "tsv", "csv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_every_output_reads_back(run_cli, score_file, name):
    Path("a.csv").write_text(TABLE)
    assert run_cli("score", "a.csv", "-o", f"b.{name}")[0] == 0
    first, second = score_file(f"b.{name}")
    assert (first["id"], second["id"]) == ("1900000000000000001", "007")
    assert first["sentiment"] == first["sentiment_2"] == "positive"
    assert float(first["sentiment_score"]) == pytest.approx(tweetsent.score("I love it"), abs=1e-4)
    assert {second["sentiment"], second["sentiment_score"]} <= {"", None}


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("zst", zstd), ("bz2", bz2), ("xz", lzma)]
)
def test_the_suffix_selects_the_compression(run_cli, suffix, module):
    Path("a.csv").write_text(TABLE)
    run_cli("score", "a.csv", "-o", f"b.csv.{suffix}")
    content = module.decompress(Path(f"b.csv.{suffix}").read_bytes())
    assert content.decode() == run_cli("score", "a.csv")[1]


@pytest.mark.parametrize(
    ("inputs", "expects_bom"),
    [("a.jsonl", True), ("a.parquet", True), ("a.csv a.jsonl", True), ("a.csv", False)],
)
def test_csv_has_a_byte_order_mark_unless_it_came_from_plain_csv(run_cli, inputs, expects_bom):
    save_json(["good 😍"])
    pq.write_table(pa.table({"text": ["good 😍"]}), "a.parquet")
    Path("a.csv").write_text("id,text\n1,good 😍\n", "utf-8")
    run_cli("score", *inputs.split(), "-o", "b.csv")
    text = Path("b.csv").read_text("utf-8")
    assert (text.startswith("\ufeff"), "good 😍" in text) == (expects_bom, True)


def test_csv_cells_are_copied_unchanged(run_cli):
    Path("a.csv").write_text("=n,text\n" + "".join(f"-1,{text}\n" for text in FORMULAS))
    output = parse_csv(run_cli("score", "a.csv")[1])
    assert [row[:2] for row in output] == parse_csv(Path("a.csv").read_text())


def test_text_from_elsewhere_is_not_a_formula(run_cli):
    save_json(FORMULAS)
    header, *rows = parse_csv(run_cli("score", "a.jsonl", "--to", "csv")[1])
    assert header[0] == "'=n"
    assert [row[:2] for row in rows] == [["-1", f"'{text}"] for text in FORMULAS]
    _, *rows = parse_csv(run_cli("score", "a.jsonl", "--to", "csv", "--raw")[1])
    assert [row[1] for row in rows] == FORMULAS


def test_cleaned_text_is_not_a_formula(run_cli):
    Path("a.csv").write_text("id,text\n1,RT @x: =1+1\n")
    assert parse_csv(run_cli("clean", "a.csv")[1])[1][2].startswith("'=")


def test_workbook_cells_are_strings(run_cli):
    texts = [*FORMULAS, "{=1+1}", "https://example.com", "<r><t>x</t></r>", "007"]
    save_json(texts)
    run_cli("score", "a.jsonl", "-o", "b.xlsx")
    rows = list(openpyxl.load_workbook("b.xlsx").active.iter_rows(max_col=2))
    assert {cell.data_type for row in rows for cell in row} == {"s"}
    assert [row[1].value for row in rows[1:]] == texts


def test_a_workbook_keeps_characters_that_xml_cannot_hold(run_cli, score_file):
    texts = [" good\r\nday ", "bad\x00\x1b\uffff", "_x0041_ _x005F_x0041_", "<&> &amp; 😍", "\ra\t"]
    save_json(texts)
    run_cli("score", "a.jsonl", "-o", "b.xlsx")
    assert [row["text"] for row in score_file("b.xlsx")] == texts


@pytest.mark.parametrize("error", [KeyboardInterrupt, BrokenPipeError])
def test_a_write_error_propagates_from_saving_a_workbook(error, capfd):
    sheet = _core.Sheet()
    sheet.append([pa.array([str(n**9) for n in range(30_000)])])
    with pytest.raises(error):
        sheet.save(Mock(write=Mock(side_effect=error)))
    assert capfd.readouterr().err == ""


def test_a_cell_too_long_for_a_workbook(run_cli):
    save_json(["good", "good " * 7000])
    exit_code, _, errors = run_cli("score", "a.jsonl", "-o", "b.xlsx")
    assert (exit_code, Path("b.xlsx").exists()) == (1, False)
    assert "Row 3 " in errors
    assert "32,767" in errors


def test_json_fields_of_later_batches_get_columns(run_cli):
    records = [{"text": "good", "n": 1}] * 9000 + [{"text": "bad", "n": "x", "user": {"id": 7}}]
    Path("a.json").write_text(json.dumps(records))
    run_cli("score", "a.json", "-o", "b.parquet")
    table = pq.read_table("b.parquet")
    assert table.column_names == ["text", "n", "user.id", "sentiment", "sentiment_score"]
    assert table["n"].to_pylist() == ["1"] * 9000 + ["x"]


def test_repeated_column_names_lose_nothing(score_file):
    (record,) = score_file("a.csv", "x,x,text\n1,2,good\n")
    assert (record["x"], record["x_2"]) == ("1", "2")


def test_empty_json_objects_get_the_new_fields(score_file):
    records = score_file("a.jsonl", '{"text": "good"}\n{ }\n')
    assert records[1] == {"sentiment": None, "sentiment_score": None}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (1, 2.5, pa.array([1.0, 2.5])),
        (2**53 + 1, 2.5, pa.array(["9007199254740993", "2.5"])),
        (None, 2, pa.array([None, 2])),
    ],
)
@pytest.mark.parametrize("names", ["aa", "ab"], ids=["one batch", "two batches"])
def test_json_numbers_stay_numeric_where_exact(run_cli, first, second, expected, names):
    for name, number in zip(names, (first, second), strict=True):
        with Path(f"{name}.jsonl").open("a") as file:
            print(json.dumps({"text": "good", "n": number}), file=file)
    run_cli("score", *sorted(Path().glob("*.jsonl")), "-o", "out.parquet")
    assert pq.read_table("out.parquet")["n"].combine_chunks() == expected


def test_integer_columns_of_different_widths_stay_integers(run_cli):
    for name, ids in ("a", pa.array([1], pa.int32())), ("b", pa.array([2**62])):
        pq.write_table(pa.table({"text": ["good"], "id": ids}), f"{name}.parquet")
    run_cli("score", "a.parquet", "b.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["id"].to_pylist() == [1, 2**62]


def test_nested_parquet_values_become_strict_json(run_cli):
    output = run_cli("score", FAULTS_DIRECTORY / "nested_nan.parquet", "--to", "jsonl")[1]
    record = json.loads(output, parse_constant=pytest.fail)
    del record["sentiment"], record["sentiment_score"]
    assert record == {
        "id": 9223372036854775813,
        "text": "love it",
        "ts": "2024-03-15 08:30:45.123456789-0400",
        "dec": 1e-7,
        "dur": "PT90S",
        "b": "ff00",
        "st": {"a": 1, "t": "2024-01-01 00:00:00.000000", "n": None},
        "l": [1.5, None],
        "f": 1.2345678901234568e18,
        "m": {"k": 1},
    }


def test_parquet_keeps_its_types(run_cli):
    path = FAULTS_DIRECTORY / "nested_nan.parquet"
    run_cli("score", path, "-o", "out.parquet")
    assert pq.read_schema("out.parquet").types[:-2] == pq.read_schema(path).types


def test_int96_timestamps_outside_the_nanosecond_range_survive(run_cli):
    run_cli("score", FAULTS_DIRECTORY / "int96.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["t"][0].as_py().date() == datetime.date(9999, 12, 31)


def test_spark_sees_the_new_columns(run_cli, tmp_path):
    path = FAULTS_DIRECTORY / "spark_part.parquet"
    run_cli("score", path, "-o", "out.parquet")
    with clusters.spark(tmp_path / "spark") as session:
        before, after = (session.read.parquet(str(p)) for p in (path, tmp_path / "out.parquet"))
        assert after.dtypes == [
            *before.dtypes,
            ("sentiment", "string"),
            ("sentiment_score", "double"),
        ]
        rows = after.collect()
        assert [row[:2] for row in rows] == [tuple(row) for row in before.collect()]
    assert [row.sentiment for row in rows] == ["positive", "negative"]
