"""The command as a process: pipes, terminals, signals and full disks."""

import gzip
import os
import signal
import subprocess
import sys
import time

import pytest

import tweetsent

COMMAND = [sys.executable, "-m", "tweetsent", "score"]
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
GOOD, BAD = "I love it 😍", "I hate it"
TABLE = f"id,text\n1,{GOOD}\n".encode()
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def score_stdin(stdin):
    return subprocess.check_output([*COMMAND, "--quiet"], input=stdin).decode().splitlines()


def get_expected_lines():
    good_score, bad_score = tweetsent.score([GOOD, BAD])
    return [f"positive\t{good_score:.4f}", "\tnan", f"negative\t{bad_score:.4f}"]


@pytest.mark.parametrize(
    "layout",
    ["{}\n\n{}\n", "{}\n\n{}", "\ufeff{}\r\n\r\n{}\r\n", "{}\r\r{}\r", "{}\u2028\n\x0c\n{}\n"],
)
def test_one_line_out_for_each_line_in(layout):
    assert score_stdin(layout.format(GOOD, BAD).encode()) == get_expected_lines()


def test_input_longer_than_a_pipe():
    assert (
        score_stdin(f"{GOOD}\r\n\r\n{BAD}\r\n".encode() * 20_000) == get_expected_lines() * 20_000
    )


def test_no_input():
    assert score_stdin(b"") == []


def test_a_gzipped_table_through_a_pipe():
    assert score_stdin(gzip.compress(TABLE))[1].startswith(f"1,{GOOD},positive,")


@pytest.mark.parametrize("line", [BAD, f'{{"text": "{BAD}"}}'])
def test_a_live_pipe_is_answered_line_by_line_and_may_close(line):
    with subprocess.Popen(COMMAND, bufsize=0, **PIPES) as process:
        for _ in range(2):
            process.stdin.write(f"{line}\n".encode())
            assert b"negative" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(f"{line}\n".encode())
        assert process.stderr.read() == b""
    assert process.returncode == 141


@requires_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_keeps_the_old_output(tmp_path, name):
    output_path = tmp_path / "out.csv"
    output_path.write_text("old")
    # A child of a background test run would inherit an ignored SIGINT.
    restore_sigint = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*COMMAND, "-o", output_path], bufsize=0, preexec_fn=restore_sigint, **PIPES
    ) as process:
        process.stdin.write(TABLE)
        while not any(file.stat().st_size for file in tmp_path.glob(".*/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        assert process.stderr.read() == b""
    assert output_path.read_text() == "old"
    assert name == "SIGKILL" or list(tmp_path.iterdir()) == [output_path]


@requires_posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failed_write_keeps_the_old_output(tmp_path, name):
    import resource

    output_path = tmp_path / name
    output_path.write_text("old")
    result = subprocess.run(
        # Under this limit Python would leave truncated bytecode files behind.
        [sys.executable, "-B", *COMMAND[1:], "-o", output_path],
        input=b"id,text\n" + b"".join(b"%d,good\n" % i for i in range(9000)),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        check=False,
    )
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1), result.stderr
    assert (output_path.read_text(), list(tmp_path.iterdir())) == ("old", [output_path])


def test_output_appended_to_the_input_is_refused(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(TABLE)
    with path.open("ab") as file:
        assert subprocess.run([*COMMAND, path], stdout=file, check=False).returncode == 1
    assert path.read_bytes() == TABLE


@requires_posix
def test_a_terminal_shows_progress(tmp_path):
    import termios

    (tmp_path / "a.csv").write_bytes(TABLE)
    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*COMMAND, "a.csv", "-o", "b.csv"], stderr=terminal, cwd=tmp_path, check=True)
    assert b"%|" in os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)


@requires_posix
def test_an_interrupted_stream_reports_its_skipped_records():
    restore_sigint = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, "--skip-broken", "--quiet"]
    with subprocess.Popen(command, bufsize=0, preexec_fn=restore_sigint, **PIPES) as process:
        for line in b'{"text": "bad"}\n', b'{"text" 1}\n{"text": "bad"}\n':
            process.stdin.write(line)
            assert b"negative" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"1 broken record skipped" in process.stderr.read()
    assert process.returncode == 130


def test_scoring_does_not_import_pandas(tmp_path):
    (tmp_path / "a.csv").write_bytes(TABLE)
    script = "import sys, tweetsent.cli as c; c.run_entry_point(); print('pandas' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, "score", tmp_path / "a.csv"])
    assert output.split()[-1] == b"False"
