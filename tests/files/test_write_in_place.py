"""Replacing an existing file: its dialect, permissions and ownership, and what is refused."""

import csv
import io
import json
import os
import re
from pathlib import Path
from unittest.mock import Mock

import pytest

from tweetsent.utils.atomic_write import write_atomically

TABLE = "id,text\n1,I love it\n"
OTHER_OWNER = 1234, 5678
requires_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")


@pytest.mark.parametrize(
    ("name", "content", "added_cells", "encoding"),
    [
        (
            "a.csv",
            "id;text;price\r\n1;love it, really;12,5\r\n",
            ";sentiment;sentiment_score",
            "utf-8",
        ),
        ("a.csv", "id|text\n1|love it; really\n", "|sentiment|sentiment_score", "utf-8"),
        ("a.csv", "id,text\r1,love it\r", ",sentiment,sentiment_score", "utf-8-sig"),
        ("a.csv", "id;text\r\n1;I love the café\r\n", ";sentiment;sentiment_score", "cp1252"),
        ("a.txt", 'id\ttext\r\n1\tI love "it" 😍\r\n', "\tsentiment\tsentiment_score", "utf-16"),
        ("a.csv", '"id","text"\n"1","love it"\n', ',"sentiment","sentiment_score"', "utf-8"),
    ],
    ids=["semicolons", "bars", "CR and BOM", "cp1252", "UTF-16 tabs", "all quoted"],
)
def test_the_dialect_is_kept(run_cli, name, content, added_cells, encoding):
    Path(name).write_bytes(content.encode(encoding))
    assert run_cli("score", name, "-o", name)[0] == 0
    written = Path(name).read_bytes()
    text = written.decode(encoding)
    assert text.encode(encoding) == written
    added_values = added_cells.replace("sentiment_score", "SCORE").replace("sentiment", "positive")
    header, row = content.splitlines()
    terminator = content[len(header) : content.index(row)]
    expected = f"{header}{added_cells}{terminator}{row}{added_values}{terminator}"
    assert re.sub(r"0\.\d+", "SCORE", text) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_the_byte_order_mark_is_kept_with_a_named_encoding(run_cli, encoding):
    Path("a.csv").write_bytes(f"\ufeff{TABLE}".encode(encoding))
    assert run_cli("score", "a.csv", "-o", "a.csv", "--encoding", encoding)[0] == 0
    assert Path("a.csv").read_bytes().decode(encoding).startswith("\ufeffid,text,sentiment,")


def test_no_header_is_added(run_cli):
    Path("a.csv").write_text("1,I love it so very much\n2,I hate it so very much\n")
    run_cli("score", "a.csv", "-o", "a.csv")
    rows = csv.reader(io.StringIO(Path("a.csv").read_text()))
    assert [(row[0], row[2]) for row in rows] == [("1", "positive"), ("2", "negative")]


def test_json_lines_stay_lines_whatever_the_name(run_cli):
    Path("a.json").write_text('{"text": "good"}\n{"text": "bad"}\n')
    run_cli("score", "a.json", "-o", "a.json")
    lines = Path("a.json").read_text().splitlines()
    assert [json.loads(line)["sentiment"] for line in lines] == ["positive", "negative"]


def test_a_json_array_stays_an_array(run_cli):
    Path("a.json").write_text('[{"text": "good"}, {"text": "bad"}]')
    run_cli("score", "a.json", "-o", "a.json")
    assert len(json.loads(Path("a.json").read_text())) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"A title\n{TABLE}"),
        ("a.csv", f"{TABLE}1,2,3\n"),
        ("a.txt", "good\n"),
        ("tweets.js", 'window.YTD.tweets.part0 = [{"tweet": {"full_text": "good"}}]'),
    ],
    ids=["title", "skipped record", "only the added columns", "archive prefix"],
)
def test_the_input_is_not_replaced_by_less(run_cli, name, content):
    Path(name).write_text(content)
    exit_code, _, errors = run_cli("score", name, "-o", name, "--skip-broken")
    assert (exit_code, Path(name).read_text()) == (1, content)
    assert "is unchanged" in errors


def test_a_character_outside_the_inputs_encoding_is_an_error(run_cli):
    content = "id,text\n1,café\n".encode("cp1252")
    Path("a.csv").write_bytes(content)
    exit_code, _, errors = run_cli("score", "a.csv", "-o", "a.csv", "--name", "感情")
    assert (exit_code, Path("a.csv").read_bytes()) == (1, content)
    assert "cp1252" in errors


def test_an_error_keeps_the_old_output(score_file_expecting_error):
    Path("out.csv").write_text("old")
    score_file_expecting_error("a.csv", f"{TABLE}1,2,3\n")
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize(("command", "name"), [("score", "b.csv"), ("report", "b.html")])
def test_a_read_only_file_is_refused(run_cli, command, name):
    Path("a.csv").write_text(TABLE)
    Path(name).write_text("old")
    Path(name).chmod(0o444)
    exit_code, _, errors = run_cli(command, "a.csv", "-o", name)
    assert (exit_code, Path(name).read_text()) == (1, "old")
    assert "read-only" in errors


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and symbolic links")
def test_the_mode_and_a_symbolic_link_are_kept(run_cli):
    Path("a.csv").write_text(TABLE)
    Path("a.csv").chmod(0o600)
    Path("link.csv").symlink_to("a.csv")
    expected = run_cli("score", "a.csv")[1]
    assert run_cli("score", "a.csv", "-o", "link.csv")[0] == 0
    assert (Path("a.csv").read_text(), Path("a.csv").stat().st_mode & 0o777) == (expected, 0o600)
    assert Path("link.csv").is_symlink()


@requires_root
@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_and_group_are_kept(run_cli, monkeypatch, may_chown):
    path = Path("a.csv")
    path.write_text(TABLE)
    os.chown(path, *OTHER_OWNER)
    if not may_chown:
        monkeypatch.setattr(os, "chown", Mock(side_effect=PermissionError))
    assert run_cli("score", path, "-o", path)[0] == 0
    assert (path.stat().st_uid, path.stat().st_gid) == OTHER_OWNER
    assert ("positive" in path.read_text(), list(Path().iterdir())) == (True, [path])


@requires_root
def test_a_replaced_directory_keeps_its_owner(tmp_path):
    (target := tmp_path / "model").mkdir()
    os.chown(target, *OTHER_OWNER)
    with write_atomically(target) as directory:
        directory.mkdir()
        (directory / "config.json").touch()
    assert {(p.stat().st_uid, p.stat().st_gid) for p in tmp_path.rglob("*")} == {OTHER_OWNER}


def test_a_name_of_the_maximum_length(run_cli):
    name = "a" * 251 + ".csv"
    assert (run_cli("score", "good", "-o", name)[0], Path(name).exists()) == (0, True)
