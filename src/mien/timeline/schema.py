"""The JSON schema of a timeline.

This is the only definition. It serves `to_dict`, `load_timeline`, the OpenAPI document and the validation
of uploads. To add a segment field, add it to `SegmentFields`.

The `TypedDict` class names are the OpenAPI schema names. This module must not import pydantic, which would
slow the start of `mien analyze`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict, get_type_hints

FORMAT_VERSION = 1
DOUBT_THRESHOLD = 0.5
"""Below this confidence, a label is more likely wrong than right and is marked as doubtful."""
TIME_DECIMALS = 3
SCORE_DECIMALS = 4


class LazyField:
    """`Annotated` metadata that acts as `pydantic.Field(**options)` when pydantic builds a schema."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def __get_pydantic_core_schema__(self, annotation: Any, handler: Any) -> Any:
        from pydantic import Field

        return handler.generate_schema(Annotated[annotation, Field(**self._options)])


# The constraints are enforced on uploads only.
Name = Annotated[str, LazyField(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Seconds = Annotated[float, LazyField(ge=0, allow_inf_nan=False)]
Probability = Annotated[float, LazyField(ge=0, le=1)]
Rating = Annotated[float, LazyField(ge=-1, le=1)]
Scores = Annotated[Mapping[Name, Probability], LazyField(min_length=1)]
if TYPE_CHECKING:
    Modality = str  # model heads are keyed by plain strings
else:
    Modality = Literal["voice", "face"]


@dataclass(frozen=True, kw_only=True)
class SegmentFields:
    """The stored fields of a segment, besides its scores.

    A field that is not in `_REQUIRED_SEGMENT_KEYS` is omitted from the JSON while it has its default value.
    """

    start: Seconds = field(metadata={"description": "Start time in seconds."})
    end: Seconds = field(metadata={"description": "End time in seconds."})
    speaker: Name | None = field(default=None, metadata={"description": "Speaker label, if known."})
    sources: Annotated[tuple[Modality, ...], LazyField(min_length=1, max_length=2)] = field(
        default=("voice",), metadata={"description": "The modalities that the scores come from."}
    )
    face: Name | None = field(
        default=None, metadata={"description": "Face track label, if face is among the sources."}
    )
    by_source: Mapping[Modality, Scores] = field(
        default_factory=dict, metadata={"description": "Each modality's scores before fusion."}
    )
    arousal: Rating | None = field(
        default=None, metadata={"description": "From -1 (calm) to 1 (excited). Null if the model gives none."}
    )
    valence: Rating | None = field(
        default=None,
        metadata={"description": "From -1 (negative) to 1 (positive). Null if the model gives none."},
    )
    text: str | None = field(default=None, metadata={"description": "Transcript, if one was supplied."})
    channel: Annotated[int, LazyField(ge=1)] | None = field(
        default=None, metadata={"description": "One-based audio channel. Null for mono or a downmix."}
    )


_REQUIRED_SEGMENT_KEYS = ("start", "end", "speaker", "sources", "arousal", "valence", "text", "channel")
_TIME_KEYS = ("start", "end")
_SEGMENT_DEFAULTS = vars(SegmentFields(start=0.0, end=0.0))


def _forbid_extra_keys[T](schema: type[T]) -> type[T]:
    """Make pydantic reject keys that the `TypedDict` does not declare."""
    schema.__pydantic_config__ = {"extra": "forbid"}  # type: ignore[attr-defined]
    return schema


class Prediction(TypedDict):
    """Class probabilities, and the values derived from them."""

    emotion: str
    confidence: float
    doubtful: Annotated[bool, LazyField(description=f"The confidence is below {DOUBT_THRESHOLD}.")]
    scores: Annotated[dict[str, float], LazyField(description="A probability for each emotion.")]


def _build_segment_schema() -> Any:
    """Build the `TypedDict` of a serialized segment from `Prediction` and `SegmentFields`."""
    annotations = get_type_hints(Prediction, include_extras=True)
    unconstrained_types = get_type_hints(SegmentFields)
    for definition in fields(SegmentFields):
        name = definition.name
        annotation: Any = Annotated[unconstrained_types[name], LazyField(**definition.metadata)]
        annotations[name] = annotation if name in _REQUIRED_SEGMENT_KEYS else NotRequired[annotation]
    description = "A user set `emotion`. `scores`, `arousal` and `valence` remain the model's."
    annotations["corrected"] = Annotated[bool, LazyField(description=description)]
    return _forbid_extra_keys(TypedDict("Segment", annotations))  # type: ignore[operator]


if TYPE_CHECKING:
    Segment = dict[str, Any]
else:
    Segment = _build_segment_schema()


class Aggregate(Prediction):
    """Duration-weighted means over segments."""

    arousal: float | None
    valence: float | None


@_forbid_extra_keys
class Person(Aggregate):
    """The summary of one speaker, or of one face track while it is silent."""

    speaker: str | None
    face: NotRequired[str]
    seconds: Annotated[dict[str, float], LazyField(description="Total duration of each emotion.")]
    moments: Annotated[
        list[dict[str, float | str]], LazyField(description="The strongest non-neutral segments.")
    ]


@_forbid_extra_keys
class Summary(Aggregate):
    """The duration-weighted mean scores of a recording."""

    speakers: list[Person]


class TimelineHeader(TypedDict):
    """The keys that a timeline has in both responses and uploads."""

    file: Annotated[str, LazyField(max_length=4096)]
    duration: Seconds
    model: str
    version: int


@_forbid_extra_keys
class Timeline(TimelineHeader):
    """The result of analyzing one recording."""

    summary: Annotated[Summary | None, LazyField(description="Null if there is no speech and no face.")]
    segments: list[Segment]
    warnings: list[str]


def serialize_segment(segment: SegmentFields, prediction: Prediction) -> Segment:
    """Convert a segment's fields to JSON values, and merge them with its `prediction`."""
    leading_keys = {
        "start": round(segment.start, TIME_DECIMALS),
        "end": round(segment.end, TIME_DECIMALS),
        "speaker": segment.speaker,
    }
    document: dict[str, Any] = {**leading_keys, **prediction}
    for name, default in _SEGMENT_DEFAULTS.items():
        value = getattr(segment, name)
        if name not in leading_keys and (name in _REQUIRED_SEGMENT_KEYS or value != default):
            document[name] = _serialize_value(value)
    return document


def parse_segment_fields(document: Mapping[str, Any]) -> dict[str, Any]:
    """Extract the keyword arguments of a `Segment` from a serialized segment."""
    arguments: dict[str, Any] = {}
    for name in _SEGMENT_DEFAULTS:
        if name in _TIME_KEYS:
            arguments[name] = float(document[name])
        elif name in document:
            value = document[name]
            arguments[name] = tuple(value) if isinstance(value, list) else value
    if document.get("corrected"):
        arguments["corrected_emotion"] = document["emotion"]
    return arguments


def _serialize_value(value: Any) -> Any:
    """Round floats to `SCORE_DECIMALS` and convert tuples to lists, recursively."""
    if isinstance(value, float):
        return round(value, SCORE_DECIMALS)
    if isinstance(value, tuple):
        return [_serialize_value(element) for element in value]
    if isinstance(value, Mapping):
        return {key: _serialize_value(element) for key, element in value.items()}
    return value
