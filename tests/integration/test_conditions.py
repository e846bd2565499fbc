"""Resource limits, each in its own process: low memory, a kill, no network and no disk."""

import re
import shutil
import signal
import subprocess
import sys

import pytest

from tweetsent.storage.directory import list_bundled_models

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")

MEMORY_LIMIT_CODE = """
import re, resource
def limit_memory(megabytes):
    used = 1024 * int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1])
    resource.setrlimit(resource.RLIMIT_DATA, (used + megabytes * 10**6,) * 2)
"""
SAVE_FUNCTIONS = {
    "index": "tweetsent.Index(numpy.eye(99)).save",
    "vocabulary.json": "tweetsent.Vocabulary(map(str, range(999))).save",
    "model": "functools.partial(tweetsent.fit_knn, ['good', 'bad', 'nice', 'sad'], list('abab'))",
    "report.html": "tweetsent.report.summarise(['good', 'bad']).save",
    "picture.png": "tweetsent.evaluate('cnn', ['good'], ['positive']).plot",
}


def run_python(code, *wrapper):
    return subprocess.run([*wrapper, sys.executable, "-Bc", code], capture_output=True, text=True)


@pytest.mark.parametrize("name", list_bundled_models())
def test_the_longest_text_fits_in_little_memory(name):
    process = run_python(f"""{MEMORY_LIMIT_CODE}
import tweetsent
model = tweetsent.load("{name}", device="cpu", threads=2)
limit_memory(150)
print(model.predict(("wonderful" + " " * 90) * 10_000).label[0])""")
    assert process.stdout == "positive\n", process.stderr


def test_an_index_that_runs_out_of_memory_is_unchanged():
    process = run_python(f"""{MEMORY_LIMIT_CODE}
import numpy, tweetsent
index, more = tweetsent.Index(numpy.eye(64)), numpy.ones((500_000, 64), "float32")
limit_memory(60)
try:
    index.add(more)
except MemoryError:
    print(len(index), index.search(numpy.eye(64)[7], 1)[1])""")
    assert process.stdout == "64 [7]\n", process.stderr


@pytest.mark.parametrize("name", SAVE_FUNCTIONS)
def test_a_kill_in_the_middle_of_a_write_keeps_the_old_file(tmp_path, name):
    out = tmp_path / name
    process = run_python(f"""
import functools, numpy, resource, shutil, signal, tweetsent, tweetsent.report
save = {SAVE_FUNCTIONS[name]}
save({str(out)!r})
(shutil.copytree if {name == "model"} else shutil.copy)({str(out)!r}, {f"{out}.old"!r})
# The kernel now kills the process as a file passes this size.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
save({str(out)!r})""")
    assert process.returncode == -signal.SIGXFSZ, process.stderr
    content = lambda path: [file.read_bytes() for file in sorted(path.glob("*")) or [path]]
    assert content(out) == content(tmp_path / f"{name}.old")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_scoring_opens_no_connection_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    names = list_bundled_models()
    process = run_python(
        f"import tweetsent; print([tweetsent.score('good', name) > 0.5 for name in {names}])",
        *("strace", "--follow-forks", "--trace=%network,%file", "--output", tmp_path / "calls"),
    )
    assert process.stdout == f"{[True] * len(list_bundled_models())}\n", process.stderr
    calls = (tmp_path / "calls").read_text()
    assert "model.onnx" in calls
    forbidden_calls = (
        r"\b(?:socket|connect|creat|mkdir\w*|rename\w*|unlink\w*)\(.*|.*O_(?:WRONLY|RDWR).*"
    )
    assert re.findall(forbidden_calls, calls) == []
