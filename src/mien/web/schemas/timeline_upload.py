"""Validation of an uploaded timeline, which is untrusted input."""

import codecs
import json
from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from mien.errors import InputError, LimitExceededError
from mien.formats.json import parse_timeline
from mien.media.audio import MAX_SECONDS
from mien.timeline.schema import Name, Scores, SegmentFields, TimelineHeader
from mien.timeline.timeline import Timeline
from mien.web.uploads import get_upload_name, open_upload, validate_sidecar_size

_MAX_TRACKS = 200  # each track is a row in a plot
_MIN_TOP_SCORE = 1e-3


@dataclass(frozen=True, kw_only=True)
class _UploadedSegment(SegmentFields):
    """The stored fields of a segment. Derived keys are ignored, and so is `emotion` unless `corrected`."""

    scores: Scores
    emotion: Name | None = None
    corrected: bool = False

    def __post_init__(self) -> None:
        if self.corrected and self.emotion is None:
            raise ValueError("emotion is required when corrected is true")
        if not self.start < self.end <= MAX_SECONDS:
            raise ValueError(
                f"end must be after start={self.start:g} and at most {MAX_SECONDS}, got {self.end:g}"
            )
        if (top_score := max(self.scores.values())) < _MIN_TOP_SCORE:
            raise ValueError(f"the highest of scores must be at least {_MIN_TOP_SCORE}, got {top_score:g}")

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with a score of 0 for labels that only `by_source` has, so they get a color."""
        scores = dict(self.scores)
        for modality_scores in self.by_source.values():
            scores = dict.fromkeys(modality_scores, 0.0) | scores
        return vars(self) | {"scores": scores}


class _UploadedTimeline(TimelineHeader):
    """A timeline without its derived summary, and with the optional waveform that the page sends."""

    segments: list[_UploadedSegment]
    warnings: NotRequired[list[str]]
    waveform: NotRequired[list[Annotated[float, Field(ge=0, le=1e10)]]]


_TIMELINE_ADAPTER = TypeAdapter(_UploadedTimeline)


def read_timeline(upload: UploadFile) -> Timeline:
    """Validate an uploaded JSON timeline, and return it with its segments sorted by time."""
    return _parse_timeline(_read_content(upload), get_upload_name(upload))


def read_timelines(upload: UploadFile) -> list[Timeline]:
    """Validate the JSON or JSON Lines of one recording or of a batch, whose failed recordings are skipped."""
    content, name = _read_content(upload), get_upload_name(upload)
    texts = [content] if name.lower().endswith(".json") else content.splitlines()
    documents: list[Any] = []
    try:
        for document in map(json.loads, filter(bytes.strip, texts)):
            documents += document if isinstance(document, list) else [document]
    except (ValueError, RecursionError) as error:
        raise InputError(name, f"not a timeline: {error}") from None
    documents = [
        document for document in documents if not (isinstance(document, dict) and "error" in document)
    ]
    if not documents:
        raise InputError(name, "contains no timeline")
    return [_parse_timeline(json.dumps(document).encode(), name) for document in documents]


def _read_content(upload: UploadFile) -> bytes:
    """Read the upload into memory, without a byte order mark."""
    validate_sidecar_size(upload)
    return open_upload(upload).read().removeprefix(codecs.BOM_UTF8)


def _parse_timeline(content: bytes, name: str) -> Timeline:
    """Validate the JSON of one timeline. Errors have `name` as their file."""
    try:
        document = _TIMELINE_ADAPTER.validate_json(content)
    except ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, detail["loc"]))
        cause = f"{location}: {detail['msg']}" if location else detail["msg"]
        raise InputError(name, f"not a timeline: {cause}") from None
    if (duration := document["duration"]) > MAX_SECONDS:
        raise InputError(name, f"not a timeline: duration must be at most {MAX_SECONDS}, got {duration:g}")
    segments = sorted(document["segments"], key=lambda segment: (segment.start, segment.end))
    timeline = parse_timeline({**document, "segments": [segment.to_dict() for segment in segments]}, name)
    # `build_tracks` is quadratic in the number of overlapping segments, so that number is checked first.
    if (
        len(timeline.labels) > _MAX_TRACKS
        or _count_max_overlap(timeline) > _MAX_TRACKS
        or len(timeline.build_tracks()) > _MAX_TRACKS
    ):
        raise LimitExceededError(name, f"exceeds the limit of {_MAX_TRACKS} tracks or emotions")
    return replace(timeline, waveform=np.array(document.get("waveform", [])))


def _count_max_overlap(timeline: Timeline) -> int:
    """Count the largest number of segments that overlap at any time."""
    starts = [segment.start for segment in timeline.segments]
    ends = sorted(segment.end for segment in timeline.segments)
    started_counts = np.arange(1, len(starts) + 1)
    ended_counts = np.searchsorted(ends, starts, "right")
    return int((started_counts - ended_counts).max(initial=0))
