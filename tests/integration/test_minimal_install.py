"""The smallest documented install: tweetsent and NumPy, and no other package."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import tweetsent
from constants import RELEASED_FIXTURES_DIRECTORY

PROGRAM = """
import sys
sys.path.append(sys.argv[1])
import tweetsent
assert tweetsent.score(["I love it"] * 2000).min() > 0.5
assert tweetsent.predict("I hate it")[0]["label"] == "negative"
assert tweetsent.explain("a terrible day").strongest(1)[0].text == "terrible"
released = tweetsent.load(sys.argv[2])
assert released.embed(" ".join(released.encoder.vocabulary.tokens[2:20])).any()
print(tweetsent.load().version)
"""


def test_a_cnn_needs_only_numpy(tmp_path):
    for package in np, tweetsent:
        directory = Path(package.__file__).parent
        for source in directory, *directory.parent.glob(f"{directory.name}.libs"):
            shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("tests"))
    # -I and -S leave only the standard library on the path.
    command = [sys.executable, "-ISc", PROGRAM, tmp_path, RELEASED_FIXTURES_DIRECTORY / "cnn"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.stdout.strip() == tweetsent.load().version, process.stderr
