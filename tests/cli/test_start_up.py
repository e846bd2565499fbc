"""A command imports only what it needs, and `--help` describes each."""

import subprocess
import sys

import pytest

from tweetsent import cli

HEAVY_PACKAGES = {"jinja2", "matplotlib", "onnxruntime", "pandas", "sklearn", "starlette", "torch"}


@pytest.mark.parametrize(
    ("commands", "packages"),
    [(["--help", "serve"], HEAVY_PACKAGES | {"pyarrow"}), (list(cli.COMMANDS), HEAVY_PACKAGES)],
    ids=["no input files", "all"],
)
def test_help_imports_no_heavy_package(commands, packages):
    script = f"""
import contextlib, sys, tweetsent.cli
for command in {commands}:
    with contextlib.suppress(SystemExit):
        tweetsent.cli.main([command, "--help"])
print(sorted({packages} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.count("usage: tweetsent") == len(commands)
    assert output.splitlines()[-1] == "[]"
