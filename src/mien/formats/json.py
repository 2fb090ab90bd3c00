"""The JSON reader and serializer of timelines."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from mien.errors import InputError, validate_type
from mien.storage.files import StrPath
from mien.storage.text import read_text
from mien.timeline.schema import FORMAT_VERSION, parse_segment_fields
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline


def load_timeline(path: StrPath) -> Timeline:
    """Load the timeline of one recording from JSON.

    Parameters
    ----------
    path : str or path-like
        File written by `Timeline.save` or `mien analyze`.

    Returns
    -------
    Timeline
        The timeline, without the waveform and the face boxes, which JSON does not store.

    Raises
    ------
    InputError
        If the file is not one timeline, contains NaN or infinity, or has a newer format version.
    """
    validate_type("path", path, str | os.PathLike, "a path")
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise InputError(path, "not the JSON of one timeline") from error
    return parse_timeline(document, str(path))


def parse_timeline(document: Any, source_name: str) -> Timeline:
    """Build a `Timeline` from decoded JSON. Errors name `source_name` as their file."""
    try:
        if (version := document["version"]) > FORMAT_VERSION:
            raise InputError(source_name, f"has the newer timeline format {version}; upgrade mien to open it")
        segments = [Segment(entry["scores"], **parse_segment_fields(entry)) for entry in document["segments"]]
        timeline = Timeline(
            file=document["file"],
            duration=float(document["duration"]),
            model=document["model"],
            segments=tuple(segments),
            warnings=tuple(document.get("warnings", ())),
        )
        for name, value in _iter_numbers(timeline):
            if not math.isfinite(value):
                raise InputError(source_name, f"{name} must be a finite number, got {value}")
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(source_name, "not the JSON of one timeline") from error
    return timeline


def _iter_numbers(timeline: Timeline) -> Iterator[tuple[str, float]]:
    """Yield the JSON path and the value of the duration, and of every time, rating and score."""
    yield "duration", timeline.duration
    for index, segment in enumerate(timeline.segments):
        for name in ("start", "end", "arousal", "valence"):
            if (value := getattr(segment, name)) is not None:
                yield f"segments[{index}].{name}", value
        score_sets = {f"by_source.{modality}": scores for modality, scores in segment.by_source.items()}
        for name, scores in ({"scores": segment.scores} | score_sets).items():
            for label, score in scores.items():
                yield f"segments[{index}].{name}.{label}", score


def serialize_result(result: Timeline | InputError) -> Mapping[str, Any]:
    """Convert a timeline, or the error that its recording raised, to JSON values."""
    if isinstance(result, InputError):
        return {"file": result.file, "error": result.cause}
    return result.to_dict()
