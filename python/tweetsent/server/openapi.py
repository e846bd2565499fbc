"""The OpenAPI 3.1 document of one server, with its own tasks and limits."""

from typing import Any

import msgspec

from tweetsent import _core
from tweetsent.server import schemas
from tweetsent.server.limits import Limits
from tweetsent.server.tasks import TaskTable

type JsonObject = dict[str, Any]

BODY_TYPES = (
    schemas.PredictRequest,
    schemas.PredictResponse,
    schemas.TasksResponse,
    schemas.HealthResponse,
    schemas.ErrorResponse,
)
REFERENCE_TEMPLATE = "#/components/schemas/{name}"


def create_openapi_document(table: TaskTable, limits: Limits) -> JsonObject:
    """Return the document. Its request has only the fields that some served model takes."""
    _, components = msgspec.json.schema_components(BODY_TYPES, ref_template=REFERENCE_TEMPLATE)
    fields = components["PredictRequest"]["properties"]
    fields["texts"] |= {"maxItems": limits.max_texts, "examples": [["I love it"]]}
    fields["task"]["enum"] = [*dict.fromkeys(task.name for task in table.tasks), None]
    if not any(task.with_target for task in table.tasks):
        fields["target"] = {"type": "null", "description": "No served model takes a target."}
    if not any(task.info.feature_count for task in table.tasks):
        fields["features"] = {"type": "null", "description": "No served model takes features."}
    errors = {
        408: f"The body did not arrive within {limits.body_timeout:g} seconds.",
        413: f"The body is over {limits.max_body_bytes:,} bytes.",
        415: "The content type is not application/json.",
        422: "The body is invalid, has too many texts, or asks for what no served model does.",
        500: "The prediction failed.",
        503: "The queue is full. Retry after the seconds in Retry-After.",
    }
    predict = _describe_operation(
        "predict", "Predict a label for each text", _describe_json(schemas.PredictResponse), errors
    )
    predict["requestBody"] = {"required": True, "content": _describe_json(schemas.PredictRequest)}
    read_operations = {
        "/v1/tasks": ("list_tasks", "List the served tasks", _describe_json(schemas.TasksResponse)),
        "/health": ("get_health", "Check readiness", _describe_json(schemas.HealthResponse)),
        "/metrics": ("get_metrics", "Get Prometheus metrics", {"text/plain": {}}),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "tweetsent", "version": _core.VERSION},
        "paths": {"/v1/predict": {"post": predict}}
        | {path: {"get": _describe_operation(*o, {})} for path, o in read_operations.items()},
        "components": {"schemas": components},
    }


def _describe_operation(
    operation_id: str, summary: str, content: JsonObject, errors: dict[int, str]
) -> JsonObject:
    error_content = _describe_json(schemas.ErrorResponse)
    responses = {"200": {"description": "Success.", "content": content}} | {
        str(status): {"description": description, "content": error_content}
        for status, description in ({400: "The Host header is not allowed."} | errors).items()
    }
    return {"operationId": operation_id, "summary": summary, "responses": responses}


def _describe_json(body_type: type) -> JsonObject:
    reference = REFERENCE_TEMPLATE.format(name=body_type.__name__)
    return {"application/json": {"schema": {"$ref": reference}}}
