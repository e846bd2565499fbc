"""Runs a server as a child process on a free loopback port, and talks HTTP to it."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

LOOPBACK = "127.0.0.1"
JSON_HEADERS = {"Content-Type": "application/json"}
TIMEOUT = 120


class Server:
    def __init__(self, process, log_path):
        self.process, self._log_path = process, log_path
        pattern = re.compile(rf"Listening on (http://{re.escape(LOOPBACK)}:(\d+))\n")
        wait_until(lambda: pattern.search(self.read_log()) or process.poll() is not None)
        match = pattern.search(self.read_log())
        assert match, self.read_log()
        self.url, self.port = match[1], int(match[2])

    def read_log(self):
        """Standard output and standard error so far."""
        return self._log_path.read_text("utf-8")

    def connect(self):
        return closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=TIMEOUT))

    def request(self, method, path, body=None, headers=JSON_HEADERS):
        """Returns the status and the parsed body."""
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            return read_response(connection)

    def predict(self, texts, **fields):
        return self.request("POST", "/v1/predict", json.dumps({"texts": texts, **fields}))

    def read_metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.request("GET", "/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


def read_response(connection):
    response = connection.getresponse()
    body = response.read().decode()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(body) if is_json else body


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


@contextmanager
def run_server(*flags, program=("-m", "tweetsent", "serve", "--port", "0")):
    with tempfile.TemporaryDirectory() as directory:
        log_path = Path(directory) / "log"
        command = [sys.executable, *program, *map(str, flags)]
        with (
            log_path.open("wb") as log,
            subprocess.Popen(command, stdout=log, stderr=log) as process,
        ):
            try:
                yield Server(process, log_path)
            finally:
                process.kill()
