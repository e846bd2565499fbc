"""schemathesis generates valid and invalid requests from the server's own OpenAPI document."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("server_name", "flags"),
    [
        ("default_server", []),
        # JSON Schema cannot say that `target` and `features` depend on `task` and on `texts`.
        ("small_server", ["--exclude-checks", "positive_data_acceptance"]),
    ],
)
def test_responses_conform_to_the_schema(request, tmp_path, server_name, flags):
    server = request.getfixturevalue(server_name)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--checks", "all", "--max-examples", "30", "--seed", "0", *flags]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert server.read_log().count("\n") == 1
