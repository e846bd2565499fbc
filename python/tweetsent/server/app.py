"""`create_app`: the routes, as a Starlette application."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tweetsent.inference.loading import get_or_load_model
from tweetsent.inference.model import Model
from tweetsent.server.endpoint import PredictEndpoint
from tweetsent.server.hosts import create_host_check
from tweetsent.server.limits import Limits
from tweetsent.server.openapi import create_openapi_document
from tweetsent.server.responses import create_error_response, create_json_response
from tweetsent.server.schemas import HealthResponse, TasksResponse
from tweetsent.server.tasks import TaskTable, load_default_models
from tweetsent.utils.typing import ModelName

PREDICT_PATH = "/v1/predict"


def create_app(
    models: Sequence[Model | ModelName] | None = None,
    *,
    limits: Limits | None = None,
    allowed_hosts: Iterable[str] = (),
    device: str = "auto",
    threads: int | None = None,
) -> ASGIApp:
    """Load the models, and create the ASGI application that serves them.

    Args:
        models: Bundled names, model directories or loaded models. A request goes to the first that
            supports its task and target. By default, the fastest bundled model for each.
        limits: By default, those of `Limits()`.
        allowed_hosts: The names that a Host header may have besides `localhost` and IP addresses,
            or `["*"]` for any.
        device, threads: As for `tweetsent.load`.

    Returns:
        The application.

    Raises:
        InputError: One of `models` has only tasks that an earlier one has.
        UnknownModelError, ModelFolderError, DeviceError: As for `tweetsent.load`.
    """
    if isinstance(models, str) or isinstance(allowed_hosts, str):
        raise TypeError("models and allowed_hosts must be lists, not str.")
    if models is None:
        models = load_default_models(device, threads)
    else:
        models = [get_or_load_model(model, device, threads) for model in models]
    table, limits = TaskTable(models), limits or Limits()
    endpoint, is_allowed_host = PredictEndpoint(table, limits), create_host_check(allowed_hosts)
    router = _create_starlette_app(endpoint, table, limits)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette's router and middleware cost as much as scoring one text does.
        is_prediction = scope.get("path") == PREDICT_PATH and scope.get("method") == "POST"
        app: ASGIApp = endpoint if is_prediction else router
        for name, value in scope.get("headers", ()):
            if name == b"host":
                if not is_allowed_host(value):
                    app = create_error_response(400, "The Host header is not an allowed host.")
                break
        await app(scope, receive, send)

    return dispatch


def _create_starlette_app(endpoint: PredictEndpoint, table: TaskTable, limits: Limits) -> Starlette:
    async def get_metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(endpoint.metrics.registry), media_type=content_type)

    @asynccontextmanager
    async def stop_at_shutdown(_: Starlette) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await asyncio.to_thread(endpoint.stop)

    routes = [
        Route(PREDICT_PATH, endpoint, methods=["POST"]),
        _create_constant_route("/health", HealthResponse("ok")),
        _create_constant_route("/v1/tasks", TasksResponse([task.info for task in table.tasks])),
        _create_constant_route("/openapi.json", create_openapi_document(table, limits)),
        Route("/metrics", get_metrics),
    ]
    return Starlette(
        routes=routes,
        exception_handlers={HTTPException: _render_error},
        lifespan=stop_at_shutdown,
    )


def _create_constant_route(path: str, content: object) -> Route:
    async def respond(_: Request) -> Response:
        return create_json_response(content)

    return Route(path, respond)


async def _render_error(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return create_error_response(error.status_code, error.detail, error.headers)
