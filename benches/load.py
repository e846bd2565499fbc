"""An HTTP load generator that costs much less than the server does. It uses keep-alive connections
with one request in flight on each. The baseline server is here too."""

import json
import re
import selectors
import socket
import time
from contextlib import ExitStack
from pathlib import Path

from servers import LOOPBACK, TIMEOUT

CONTENT_LENGTH = re.compile(rb"content-length: (\d+)")


def encode_request(texts):
    body = json.dumps({"texts": texts}).encode()
    head = (
        f"POST /v1/predict HTTP/1.1\r\nHost: {LOOPBACK}\r\nUser-Agent: load\r\nAccept: */*\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


def send_requests(server, requests, connection_count):
    """Yields the index, the status and the body of each response. A lost one raises."""
    numbered_requests, selector = enumerate(requests), selectors.DefaultSelector()
    indices, buffers = {}, {}

    def send_next(connection):
        if item := next(numbered_requests, None):
            indices[connection], buffers[connection] = item[0], b""
            connection.sendall(item[1])
        else:
            selector.unregister(connection)

    with selector, ExitStack() as stack:
        for _ in range(connection_count):
            connection = stack.enter_context(socket.create_connection((LOOPBACK, server.port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(connection, selectors.EVENT_READ)
            send_next(connection)
        while selector.get_map():
            events = selector.select(TIMEOUT)
            assert events, "timed out"
            for key, _ in events:
                received = key.fileobj.recv(65_536)
                assert received, "the server closed a connection"
                buffer = buffers[key.fileobj] = buffers[key.fileobj] + received
                if (start := buffer.find(b"\r\n\r\n") + 4) < 4:
                    continue
                if len(buffer) - start == int(CONTENT_LENGTH.search(buffer, 0, start)[1]):
                    yield indices[key.fileobj], int(buffer[9:12]), buffer[start:]
                    send_next(key.fileobj)


def read_cpu_seconds(server):
    """Reads Linux's CPU clock of that process, as `clock_getcpuclockid` would name it."""
    return time.clock_gettime(~server.process.pid << 3 | 2)


def read_peak_resident_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def time_requests(server, requests, connection_count):
    """Returns the wall-clock seconds, the server's CPU seconds, and the bodies in request order."""
    cpu_start, start = read_cpu_seconds(server), time.perf_counter()
    responses = list(send_requests(server, requests, connection_count))
    seconds, cpu_seconds = time.perf_counter() - start, read_cpu_seconds(server) - cpu_start
    assert {status for _, status, _ in responses} == {200}
    return seconds, cpu_seconds, [body for _, _, body in sorted(responses)]


def serve_empty_endpoint():
    """Starlette and uvicorn, with the same settings. It reads no body and has no middleware."""
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    from tweetsent.server.process import bind_socket, run_app

    async def respond(request):
        return JSONResponse({})

    app = Starlette(routes=[Route("/v1/predict", respond, methods=["POST"])])
    run_app(app, bind_socket(LOOPBACK, 0), 1, lambda url: print("Listening on", url, flush=True))
