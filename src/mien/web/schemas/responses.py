"""Response schemas other than the timeline. The class names are the OpenAPI schema names."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class ResponseSchema(BaseModel):
    """The base of all response schemas."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Problem(ResponseSchema):
    """The body of an error response."""

    error: str = Field(description="The cause, in one line.")
    file: str | None = Field(None, description="The upload that caused the error.")


class Features(ResponseSchema):
    """The feature values of one recording."""

    file: str
    time: list[float] | None = Field(None, description="With frames, each frame's centre in seconds.")
    features: dict[str, float | list[float | None] | None] = Field(description="Null where undefined.")
    warnings: list[str]


class Model(ResponseSchema):
    """The description of one loaded model."""

    name: str
    recipe: str
    emotions: list[str]
    sources: list[str]
    takes_baseline: bool
    credits: list[str]


class Models(ResponseSchema):
    """The server's models, formats, feature sets and limits."""

    models: list[Model] = Field(description="The first is the default.")
    formats: list[str]
    feature_sets: list[str]
    limits: dict[str, float]


class Health(ResponseSchema):
    """The server's version and current load."""

    status: Literal["ok"] = "ok"
    version: str
    requests: int = Field(description="Number of requests that are uploading, queued or running.")
    streams: int = Field(description="Number of open WebSockets.")


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status_code: {"model": Problem, "description": description}
    for status_code, description in {
        400: "A field is missing, unknown or invalid.",
        401: "The token is missing or invalid.",
        403: "The Host or the Origin is not allowed.",
        408: "The upload timed out.",
        413: "The upload is too large, or the recording is too long.",
        415: "The body is not a multipart form.",
        422: "An uploaded file is invalid.",
        429: "The queue is full.",
    }.items()
}
