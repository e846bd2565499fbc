"""`Admission`: accepts a request and reads its body, or refuses it. The bodies in memory never
exceed the limits, whatever a client declares and however slowly it sends."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from tweetsent.server.limits import Limits

JSON_MEDIA_TYPE = b"application/json"
# How often, as a fraction of `body_timeout`, uploads are checked for expiry.
EXPIRY_CHECK_FRACTION = 0.25


class Admission:
    """Counts the requests in progress. Use it on the event loop only.

    Attributes:
        request_count: The requests that are being read, queued, scored or answered.
        byte_count: The total size of their bodies.
    """

    def __init__(self, limits: Limits) -> None:
        self.request_count = self.byte_count = 0
        self._limits = limits
        self._max_byte_count = max(limits.max_queue_bytes, limits.max_body_bytes)
        # `asyncio.timeout` would cost each request about as much as scoring a text does, so all
        # uploads share one timer.
        self._upload_deadlines: dict[asyncio.Task[object], float] = {}
        self._timer_loop: asyncio.AbstractEventLoop | None = None

    async def accept(self, scope: Scope, receive: Receive) -> bytearray:
        """Return the request's body. The caller must pass it to `release` afterwards.

        Raises:
            HTTPException: With status 408, 413, 415 or 503.
            ClientDisconnect: The connection closed before the end of the body.
        """
        declared_size = _check_headers(scope)
        if (
            declared_size > self._limits.max_body_bytes
            or self.byte_count + declared_size > self._max_byte_count
            or self.request_count >= self._limits.max_queue
        ):
            raise self._create_refusal(declared_size)
        task = asyncio.current_task()
        assert task is not None
        loop = task.get_loop()
        self._upload_deadlines[task] = loop.time() + self._limits.body_timeout
        if self._timer_loop is not loop:
            self._expire_uploads(loop)
        self.request_count += 1
        # Unlike a list of chunks, this has no overhead for a client that sends single bytes.
        body = bytearray()
        try:
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise ClientDisconnect
                chunk = message.get("body", b"")
                body += chunk
                self.byte_count += len(chunk)
                if (
                    len(body) > self._limits.max_body_bytes
                    or self.byte_count > self._max_byte_count
                ):
                    raise self._create_refusal(len(body))
                if not message.get("more_body"):
                    return body
        except BaseException as error:
            self.release(body)
            is_expired = task not in self._upload_deadlines
            if isinstance(error, asyncio.CancelledError) and is_expired and not task.uncancel():
                detail = f"The body did not arrive within {self._limits.body_timeout:g} seconds."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            raise
        finally:
            self._upload_deadlines.pop(task, None)

    def release(self, body: bytearray) -> None:
        self.request_count -= 1
        self.byte_count -= len(body)

    def _create_refusal(self, body_size: int) -> HTTPException:
        if body_size > (limit := self._limits.max_body_bytes):
            detail = f"The body is over the limit of {limit:,} bytes. Send fewer texts at a time."
            return HTTPException(413, detail)
        return HTTPException(503, "The queue is full. Retry later.", {"Retry-After": "1"})

    def _expire_uploads(self, loop: asyncio.AbstractEventLoop) -> None:
        """Cancel the overdue uploads, and run again while any remain."""
        for task, deadline in list(self._upload_deadlines.items()):
            if deadline <= loop.time():
                del self._upload_deadlines[task]
                task.cancel()
        self._timer_loop = loop if self._upload_deadlines else None
        if self._upload_deadlines:
            delay = self._limits.body_timeout * EXPIRY_CHECK_FRACTION
            loop.call_later(delay, self._expire_uploads, loop)


def _check_headers(scope: Scope) -> int:
    """Return the declared size of the body, or 0. Raise `HTTPException` unless it is JSON."""
    content_type, declared_size = b"", 0
    for name, value in scope["headers"]:
        if name == b"content-type":
            content_type = value
        elif name == b"content-length":
            declared_size = int(value)
    # A web page can post any other type to a loopback port without a CORS preflight.
    if (
        content_type != JSON_MEDIA_TYPE
        and content_type.partition(b";")[0].strip().lower() != JSON_MEDIA_TYPE
    ):
        raise HTTPException(415, "Send the header Content-Type: application/json.")
    return declared_size
