"""JSON responses from the types in `schemas`."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from tweetsent.server.schemas import ErrorResponse


def create_json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def create_error_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    # `detail` may quote a lone surrogate from the request, which UTF-8 cannot hold.
    encodable_detail = detail.encode(errors="backslashreplace").decode()
    return create_json_response(ErrorResponse(encodable_detail), status, headers)
