"""Request schemas, for validation and for the OpenAPI document."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mien.errors import UsageError
from mien.extraction.writers import TABLE_FORMATS
from mien.feature_sets.registry import SET_NAMES
from mien.formats.registry import OUTPUT_FORMATS
from mien.media.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from mien.web.uploads import Upload

_CaseInsensitive = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
BaselineMode = Annotated[Literal["auto", "none"], _CaseInsensitive]
_LIST_FIELDS = ("emotions", "set")  # may be repeated, or comma-separated


class RequestSchema(BaseModel):
    """The base of all request schemas. Unknown fields are errors."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def parse_fields(cls, fields: Iterable[tuple[str, Any]]) -> Self:
        """Validate (name, value) pairs. Repeated list fields are joined with commas."""
        values: dict[str, Any] = {}
        for name, value in fields:
            if name in values and not (name in _LIST_FIELDS and isinstance(value, str)):
                raise UsageError(f"{name!a} is given twice")
            values[name] = f"{values[name]},{value}" if name in values else value
        return cls.parse_mapping(values)

    @classmethod
    def parse_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, or raise a one-line `UsageError` for the first unknown or else invalid field."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        causes = {
            "extra_forbidden": f"unknown field; choose from {', '.join(cls.model_fields)}",
            "is_instance_of": "must be an uploaded file; the server opens no path or URL",
            "missing": "is missing",
        }
        cause = causes.get(detail["type"], detail["msg"][:1].lower() + detail["msg"][1:])
        location = ascii(".".join(map(str, detail["loc"])) or "the request")[1:-1]
        raise UsageError(f"{location}: {cause}")

    @classmethod
    def build_openapi_extra(cls) -> dict[str, Any]:
        """Describe the schema as the multipart request body of an OpenAPI operation."""
        content = {"multipart/form-data": {"schema": cls.model_json_schema()}}
        return {"requestBody": {"required": True, "content": content}}


class _ModelFields(RequestSchema):
    model: str | None = Field(None, description="A name from /v1/models. By default, the first.")
    emotions: str | None = Field(None, description="Restrict the labels, such as anger,neutral.")
    speakers: str | None = Field(
        None, description="The number of speakers to find, or auto. 1 skips diarization."
    )


class _RecordingFields(RequestSchema):
    file: Upload = Field(description="The recording: audio or video.")
    jobs: int | None = Field(None, ge=1, description="Maximum number of CPU cores to use.")


class AnalysisOptions(_ModelFields):
    """The fields that are keyword arguments of `Analyzer`. A field added here reaches all file analyses."""

    channels: Annotated[Literal["mix", "split"], _CaseInsensitive] | None = Field(
        None, description="Downmix, or treat each channel as a speaker. By default, detected from the audio."
    )
    use: Annotated[Literal["voice", "face", "both"], _CaseInsensitive] | None = Field(
        None, description="The modalities to use. By default, all that the recording has."
    )
    per_turn: bool = Field(False, description="One segment per turn of `segments`, not per utterance.")

    def get_options(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        return self.model_dump(include=set(AnalysisOptions.model_fields), exclude_defaults=True)


class AnalyzeForm(AnalysisOptions, _RecordingFields):
    """The fields of POST /v1/analyze."""

    segments: Upload | None = Field(
        None, description="Speaker turns or a transcript, in any format of `mien analyze --segments`."
    )
    baseline: Upload | str | None = Field(
        None,
        description="The speaker's neutral speech: an uploaded file, or a time range such as 0-8. "
        "May be repeated. For one speaker only, name the field baseline:SPEAKER. "
        "Or auto, to infer it from the recording, or none.",
    )
    format: str = Field("json", description=f"One of {', '.join(OUTPUT_FORMATS)}.")
    progress: bool = Field(False, description="Return JSON Lines: progress reports, then the result.")
    view: bool = Field(False, description="Return the page's view model, with the result as its `timeline`.")


class FeaturesForm(_RecordingFields):
    """The fields of POST /v1/features."""

    set: str = Field("classic", description=f"One or more of {', '.join(SET_NAMES)}.")
    frames: bool = Field(False, description="Return frame-level values with their times.")
    phones: Upload | None = Field(None, description="TextGrid or xlabel phone labels, for haq.")
    format: Annotated[str, _CaseInsensitive] = Field(
        "json", description=f"One of json, {', '.join(TABLE_FORMATS)}."
    )


class ExportForm(RequestSchema):
    """The fields of POST /v1/export."""

    timeline: Upload = Field(description="The JSON from /v1/analyze, with any corrections.")
    format: Annotated[str, _CaseInsensitive] = Field(
        description=f"One of {', '.join(OUTPUT_FORMATS)}; manifest, for `mien train`; or view, for the page."
    )
    file: Upload | None = Field(None, description="The recording. Required for mp4.")


class StreamQuery(_ModelFields):
    """The query parameters of the WebSocket at /v1/stream."""

    rate: int = Field(
        16000,
        ge=MIN_SAMPLE_RATE,
        le=MAX_SAMPLE_RATE,
        description=f"Sample rate in Hz, from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}.",
    )
    channels: int = Field(1, ge=1, le=8, description="Number of interleaved channels.")
    split: bool | None = Field(
        None, description="Treat each channel as a speaker, or downmix. By default, detected from the audio."
    )
    baseline: BaselineMode | None = Field(
        None, description="Whether to adapt to each speaker. By default, auto."
    )
    interim: bool = Field(False, description="Also send an interim result every second of an utterance.")
    view: bool = Field(False, description="Also send the page's view model after new results.")
    token: str | None = Field(None, description="For a client that cannot set the Authorization header.")
