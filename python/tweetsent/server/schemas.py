"""The JSON bodies. The same types validate requests and generate the OpenAPI schema."""

import json
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException

MAX_TARGET_LENGTH = 200
FLOAT32_MAX = 3.4e38

type TargetName = Annotated[str, Meta(max_length=MAX_TARGET_LENGTH)]
type Feature = Annotated[float, Meta(ge=-FLOAT32_MAX, le=FLOAT32_MAX)]
type Fraction = Annotated[float, Meta(ge=0, le=1)]


class PredictRequest(Struct, forbid_unknown_fields=True):
    texts: Annotated[list[str | None], Meta(description="Null is a missing text.")]
    task: Annotated[str | None, Meta(description="By default, the first task served.")] = None
    target: Annotated[
        TargetName | list[TargetName | None] | None,
        Meta(description="The name to judge the texts towards, or one for each text."),
    ] = None
    min_confidence: Annotated[
        float, Meta(ge=0, le=1, description="A less probable label is no answer.")
    ] = 0
    features: Annotated[
        list[list[Feature | None]] | None,
        Meta(description="A row for each text, if the model takes numeric features."),
    ] = None


class Prediction(Struct):
    """With no answer, all but `language` and `reason` are null."""

    label: str | None
    score: Annotated[Fraction | None, Meta(description="Null if the classes have no order.")]
    confidence: Fraction | None
    probabilities: dict[str, Fraction] | None
    language: Annotated[str | None, Meta(description="The detected ISO 639-1 code.")]
    reason: Annotated[str | None, Meta(description="Why there is no answer.")]


class PredictResponse(Struct):
    """`predictions` has one item for each text, in order."""

    model_version: str
    task: str
    predictions: list[Prediction]


class TaskInfo(Struct):
    """A task, with or without a target, and the model that serves it."""

    task: str
    with_target: bool
    model_version: str
    classes: tuple[str, ...]
    ordered: bool
    thresholds: Annotated[
        tuple[float, ...] | None,
        Meta(description="If multi-label: the probability from which each class applies."),
    ]
    languages: Annotated[
        tuple[str, ...] | None, Meta(description="Null if no language is refused.")
    ]
    feature_count: int
    feature_names: tuple[str, ...] | None


class TasksResponse(Struct):
    tasks: list[TaskInfo]


class HealthResponse(Struct):
    status: str


class ErrorResponse(Struct):
    detail: str


_decode = msgspec.json.Decoder(PredictRequest).decode


def decode_request(body: bytearray) -> PredictRequest:
    """Return the request in `body`, or raise `HTTPException` with status 422."""
    try:
        try:
            return _decode(body)
        except msgspec.DecodeError as error:
            if isinstance(error, msgspec.ValidationError):
                raise
            # A post that was cut inside an emoji has a lone surrogate, which JSON allows and
            # msgspec refuses.
            return msgspec.convert(json.loads(body), PredictRequest)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"The request is invalid: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(422, f"The body is not valid JSON: {error}.") from None
