"""`serve`: runs the application in uvicorn until a signal, and answers what it has accepted."""

import ipaddress
import signal
import socket
from collections.abc import Callable, Iterable, Sequence
from types import FrameType

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tweetsent.errors import InputError
from tweetsent.inference.model import Model
from tweetsent.server.app import create_app
from tweetsent.server.limits import Limits
from tweetsent.utils.typing import ModelName

MAX_PORT = 65_535
# Longer than the 60 seconds of common load balancers, which would otherwise reuse a closed socket.
KEEP_ALIVE_SECONDS = 75


def serve(
    models: Sequence[Model | ModelName] | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    limits: Limits | None = None,
    allowed_hosts: Iterable[str] = (),
    device: str = "auto",
    threads: int | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve predictions over HTTP. After `SIGINT` or `SIGTERM`, finish the requests in progress
    and return.

    Args:
        models, limits, device, threads: As for `create_app`.
        host: The address to listen on.
        port: The port to listen on, or 0 for any free one.
        allowed_hosts: As for `create_app`. If there is none and `host` is not a loopback address,
            any Host header is accepted.
        on_ready: Called with the server's URL once it accepts requests.

    Raises:
        InputError: `host` and `port` cannot be bound, or as for `create_app`.
        UnknownModelError, ModelFolderError, DeviceError: As for `tweetsent.load`.
    """
    with bind_socket(host, port) as listener:
        names = select_allowed_hosts(host, listener.getsockname()[0], list(allowed_hosts))
        limits = limits or Limits()
        app = create_app(models, limits=limits, allowed_hosts=names, device=device, threads=threads)
        run_app(app, listener, limits.shutdown_timeout, on_ready)


def select_allowed_hosts(host: str, address: str, allowed_hosts: list[str]) -> list[str]:
    """Return the Host names to accept on `address`, which `host` resolved to."""
    is_restricted = allowed_hosts or ipaddress.ip_address(address).is_loopback
    return [host, *allowed_hosts] if is_restricted else ["*"]


def bind_socket(host: str, port: int) -> socket.socket:
    """Return a listening socket. uvicorn would log a failure and exit the process."""
    # To the operating system, an empty host means every interface.
    if not host or not 0 <= port <= MAX_PORT:
        raise InputError(f"`host` must be an address, and `port` from 0 to {MAX_PORT}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Change `host` or `port`."
        ) from None
    # Connections inherit this. asyncio would not set it on a socket from `create_server`.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_app(
    app: ASGIApp,
    listener: socket.socket,
    shutdown_timeout: int,
    on_ready: Callable[[str], object] | None,
) -> None:
    """Run `app` on `listener` until a signal."""
    config = uvicorn.Config(
        app,
        http=_HttpProtocol,
        ws="none",
        workers=1,
        lifespan="on",
        log_config=None,
        # Its warnings are about single requests, so one client could flood the log.
        log_level="error",
        # It would record query strings, where a mistaken client may put a text.
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=shutdown_timeout,
    )
    address, port = listener.getsockname()[:2]
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    _Server(config, lambda: on_ready and on_ready(url)).run([listener])


class _HttpProtocol(HttpToolsProtocol):
    def data_received(self, data: bytes | memoryview) -> None:
        """Java's HttpClient asks to upgrade to HTTP/2 by default, and httptools drops the body of
        such a request. Those connections go to uvicorn's slower parser, which keeps it."""
        if self.scope is not None or b"h2c" not in bytes(data):
            return super().data_received(data)
        self.connections.discard(self)
        protocol = H11Protocol(self.config, self.server_state, self.app_state)
        protocol.connection_made(self.transport)
        self.transport.set_protocol(protocol)
        protocol.data_received(bytes(data))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_ready: Callable[[], object]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn would raise the signal again after a clean shutdown, which supervisors record as
        a failure. A second Ctrl-C stops the wait for requests."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True
