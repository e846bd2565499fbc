"""Limits, start-up and shutdown. An unfinished upload holds a request in the queue."""

import os
import signal
import socket
import sys
from contextlib import ExitStack, contextmanager

import pytest

from servers import JSON_HEADERS, LOOPBACK, read_response, run_server, wait_until
from tweetsent.server.process import select_allowed_hosts

BODY = b'{"texts": ["good"]}'


@contextmanager
def start_upload(server, body=BODY):
    """Sends all but the last byte. Yields a function that finishes it and returns the status."""
    expected_bytes = server.read_metric("tweetsent_queue_bytes") + len(body) - 1
    with server.connect() as connection:
        headers = JSON_HEADERS | {"Content-Length": len(body)}
        connection.request("POST", "/v1/predict", body[:-1], headers)
        wait_until(lambda: server.read_metric("tweetsent_queue_bytes") == expected_bytes)

        def finish():
            connection.send(body[-1:])
            return read_response(connection)[0]

        yield finish


def wait_until_idle(server):
    wait_until(lambda: not server.read_metric("tweetsent_queue_requests"))
    assert server.read_metric("tweetsent_queue_bytes") == 0


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("size", "expected_status"), [(2000, 200), (2001, 413), (10**7, 413)])
def test_the_body_size_limit(small_server, is_chunked, size, expected_status):
    body = BODY.ljust(size)
    data = iter([body[:1000], body[1000:]]) if is_chunked else body
    status, response = small_server.request("POST", "/v1/predict", data)
    assert status == expected_status
    assert status == 200 or "2,000 bytes" in response["detail"]
    wait_until_idle(small_server)


def test_a_declared_oversized_body_is_refused_before_it_is_sent(small_server):
    headers = JSON_HEADERS | {"Content-Length": 10**12}
    assert small_server.request("POST", "/v1/predict", None, headers)[0] == 413


@pytest.mark.parametrize("sizes", [(20, 20, 20), (1500, 1500)], ids=["requests", "bytes"])
def test_a_full_queue_refuses_new_requests_and_answers_the_accepted(small_server, sizes):
    with ExitStack() as stack:
        uploads = [stack.enter_context(start_upload(small_server, BODY.ljust(n))) for n in sizes]
        for body in BODY, iter([BODY]):
            with small_server.connect() as connection:
                connection.request("POST", "/v1/predict", body, JSON_HEADERS)
                response = connection.getresponse()
                assert (response.status, response.getheader("Retry-After")) == (503, "1")
        assert small_server.request("GET", "/health") == (200, {"status": "ok"})
        assert [finish() for finish in uploads] == [200] * len(sizes)
    assert small_server.predict(["good"])[0] == 200
    wait_until_idle(small_server)


def test_a_disconnected_client_leaves_the_queue(small_server):
    with start_upload(small_server):
        assert small_server.read_metric("tweetsent_queue_requests") == 1
    wait_until_idle(small_server)
    assert small_server.read_log().count("\n") == 1


def test_a_stalled_upload_gets_408():
    with run_server("--model", "cnn", "--body-timeout", 0.2) as server:
        for _ in range(2):
            headers = JSON_HEADERS | {"Content-Length": 100}
            status, body = server.request("POST", "/v1/predict", BODY, headers)
            assert (status, "0.2 seconds" in body["detail"]) == (408, True)
            wait_until_idle(server)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT], ids=lambda s: s.name)
def test_a_shutdown_answers_accepted_requests(signal_number):
    # This body is large enough for the model's thread.
    with (
        run_server("--model", "cnn") as server,
        start_upload(server, BODY.ljust(10_000)) as finish,
        server.connect() as idle_connection,
    ):
        idle_connection.request("GET", "/health")
        read_response(idle_connection)
        server.process.send_signal(signal_number)
        assert idle_connection.sock.recv(1) == b""
        assert finish() == 200
        assert server.process.wait(60) == 0
        assert server.read_log() == f"Listening on {server.url}\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-queue", 0], "--max-queue must be positive"),
        (["--host", ""], "--host must be an address"),
        (["--port", 70_000], "--port from 0 to 65535"),
        (["--model", "brt"], "brt"),
        (["--model", "cnn", "--model", "cnn"], "No request could reach cnn@"),
    ],
    ids=str,
)
def test_invalid_flags_fail_at_start_up(run_cli, flags, message):
    exit_code, _, errors = run_cli("serve", "--port", 0, *flags)
    assert (exit_code, errors.count("\n")) == (1, 1)
    assert message in errors


def test_a_port_in_use_is_named(run_cli):
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        exit_code, _, errors = run_cli("serve", "--port", port)
    assert (exit_code, f"port {port}" in errors) == (1, True)


def test_the_missing_extra_is_named(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "tweetsent.server.process")
    assert "needs uvicorn. Install tweetsent with its `server` extra" in run_cli("serve")[2]


def test_only_a_loopback_server_restricts_hosts_by_default():
    assert select_allowed_hosts("localhost", "127.0.0.1", []) == ["localhost"]
    assert select_allowed_hosts("0.0.0.0", "0.0.0.0", []) == ["*"]
    assert select_allowed_hosts("0.0.0.0", "0.0.0.0", ["a.example"]) == ["0.0.0.0", "a.example"]
