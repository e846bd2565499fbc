"""Which arguments are paths and which are posts, and wildcards in inputs and in `-o`."""

from pathlib import Path

import pytest

from tweetsent.cli import paths

TABLE = "id,text\n1,I love it\n"


@pytest.fixture(autouse=True)
def files(run_cli):
    for directory in "exports", "good":
        Path(directory).mkdir()
    for name in "a.csv", "b.csv", "tweets.csv", "my posts.csv", "exports/march.csv":
        Path(name).write_text(TABLE)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("missing.csv", "no file 'missing.csv'"),
        ("missing.jsonl.zst", "no file"),
        ("tweets.cvs", "Is it 'tweets.csv'?"),
        ("tweets", "Is it 'tweets.csv'?"),
        ("my posts.cvs", "Is it 'my posts.csv'?"),
        ("exports/april", "no file"),
        ("exports/my april", "no file"),
        ("exprots/march", "no file"),
        ("~/x", "no file"),
        (r"C:\x", "no file"),
        ("part-00000", "no file"),
        ("posts_2024", "no file"),
        ("s3://bucket/posts", "is a URL"),
        ("https://example.com/a.csv", "is a URL"),
        ("*.parquet", "No file matches"),
        ("april*", "No file matches"),
        ("exports", "is a directory"),
        ("./good", "is a directory"),
    ],
)
def test_a_mistyped_path_is_an_error(run_cli, argument, message):
    exit_code, output, errors = run_cli("score", argument)
    assert (exit_code, output) == (1, "")
    assert message in errors


@pytest.mark.parametrize(
    "argument",
    [
        *["good", "", " ", "10/10", "N/A", ":/", "f*ck", "f***", "why?", "???", "wow...", "4.5"],
        *["#good_day", "@some_one", "~sigh~", "https://example.com/a", "so-so", "a\0b"],
        *["love it. Thanks", "I love/hate it", "see example.com", "*sigh* again"],
        pytest.param("I love " * 999 + "https://example.com/a.csv", id="long"),
    ],
)
def test_a_post_is_not_a_path(argument):
    assert not paths.is_path(argument)


def test_text_flag_overrides_an_existing_file(run_cli):
    Path("awful").write_text("I love it")
    assert run_cli("score", "awful")[1].startswith("positive")
    assert run_cli("score", "--text", "awful")[1].startswith("negative")


def test_a_file_option_makes_the_argument_a_path(run_cli):
    assert "no file 'april'" in run_cli("score", "april", "--column", "text")[2]


@pytest.mark.parametrize("pattern", ["?.csv", "[ab].cs*"])
def test_wildcards_are_expanded_only_if_the_shell_does_not(run_cli, monkeypatch, pattern):
    monkeypatch.setattr(paths, "SHELL_EXPANDS_WILDCARDS", True)
    assert "did not expand" in run_cli("score", pattern)[2]
    monkeypatch.setattr(paths, "SHELL_EXPANDS_WILDCARDS", False)
    assert run_cli("score", pattern)[1] == run_cli("score", "a.csv", "b.csv")[1] != ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score -o a.csv b.csv tweets.csv", "first match of a wildcard"),
        ("clean --output a.csv b.csv", "first match of a wildcard"),
        ("score exports/march.csv -o a.csv b.csv", "first match of a wildcard"),
        ("score a.csv b.csv -o a.csv b.csv", "first match of a wildcard"),
        ("score a.csv b.csv -o a.csv", "one of several inputs"),
        ("score a.csv -o *.csv", "has a wildcard"),
    ],
)
def test_a_wildcard_after_the_output_flag_replaces_no_input(run_cli, arguments, message):
    exit_code, _, errors = run_cli(*arguments.split())
    assert (exit_code, Path("a.csv").read_text()) == (1, TABLE)
    assert message in errors


@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_an_earlier_output_is_replaced(run_cli, suffix):
    for text, label in ("I love it", "positive"), ("I hate it", "negative"):
        Path(f"posts.{suffix}").write_text(f"text\n{text}\n")
        assert run_cli("score", "-o", f"out.{suffix}", f"posts.{suffix}")[0] == 0
        assert label in Path(f"out.{suffix}").read_text()


@pytest.mark.parametrize("arguments", ["--output=a.csv b.csv", "b.csv -o a.csv"])
def test_an_unambiguous_output_is_replaced(run_cli, arguments):
    assert run_cli("score", *arguments.split())[0] == 0
    assert "sentiment" in Path("a.csv").read_text()
