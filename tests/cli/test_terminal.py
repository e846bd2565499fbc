"""No control character from an input reaches a terminal, in a result or in a message."""

import json
import os
import re
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tweetsent.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

# ESC, BEL, the 8-bit CSI, backspace, DEL and a right-to-left override.
CONTROLS = "\x1b[31m\x1b]0;title\x07\x9b2J\x08\x7f\u202e"
POST = f"I love {CONTROLS}it"


@pytest.fixture
def run_in_terminal(tmp_path, monkeypatch):
    """Returns a function that runs a command on a pseudo-terminal and returns what it received."""
    import tty

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_COLOR", "1")
    Path("a.csv").write_text(f'id{CONTROLS},text,label\n1,"{POST}\r",{CONTROLS}\n', "utf-8")
    Path("a.jsonl").write_text(json.dumps({"text": POST}, ensure_ascii=False), "utf-8")

    def run(*arguments):
        controller, terminal = os.openpty()
        tty.setraw(terminal)
        with ExitStack() as stack:
            stack.callback(os.close, terminal)
            patch = stack.enter_context(monkeypatch.context())
            for descriptor, name in (1, "stdout"), (2, "stderr"):
                original = os.dup(descriptor)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, descriptor)
                os.dup2(terminal, descriptor)
                stream = stack.enter_context(open(descriptor, "w", encoding="utf-8", closefd=False))
                patch.setattr(sys, name, stream)
            with suppress(SystemExit):
                main([argument.replace("TTY", os.ttyname(terminal)) for argument in arguments])
            os.write(terminal, b"\0")
            received = b""
            while not received.endswith(b"\0"):
                received += os.read(controller, 4096)
        os.close(controller)
        return received[:-1].decode()

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ["score", "a.csv"],
        ["score", "a.csv", "--to", "json"],
        ["score", "a.jsonl"],
        ["score", "a.csv", "-o", "TTY"],
        ["score", "a.csv", "--explain", "--quiet"],
        ["score", "a.csv", "--explain", "--to", "tsv"],
        ["score", "a.csv", "--column", "missing"],
        ["score", f"{CONTROLS}.csv"],
        ["score", "a.csv", f"--{CONTROLS}"],
        ["clean", "a.csv"],
        ["similar", "I love it", "a.csv", "--quiet"],
        ["evaluate", "a.csv", "--quiet"],
    ],
    ids=repr,
)
def test_control_characters_are_escaped(run_in_terminal, arguments):
    received = run_in_terminal(*arguments)
    assert "title" in received
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", received)


def test_json_on_a_terminal_has_the_same_value(run_in_terminal):
    assert json.loads(run_in_terminal("score", "a.jsonl", "--quiet"))["text"] == POST


def test_a_file_keeps_control_characters(run_cli):
    Path("a.csv").write_text(f"id,text\n1,{POST}\n", "utf-8")
    assert POST in run_cli("score", "a.csv")[1]
