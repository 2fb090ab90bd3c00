"""Stream selection and timing metadata of FFmpeg containers, shared by audio and video decoding."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer
    from av.stream import Stream

MAX_TIMESTAMP_GAP_SECONDS = 3600
"""A larger forward jump between timestamps is a clock discontinuity, and is not filled."""

_MICROSECONDS_PER_SECOND = 1e6


def select_default_stream[S: Stream](streams: Sequence[S]) -> S:
    """Return the first of `streams` with the default disposition, or the first if none has it."""
    from av.stream import Disposition

    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))


def list_video_streams(container: InputContainer) -> list[VideoStream]:
    """Return the container's video streams, excluding cover art."""
    from av.stream import Disposition

    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def get_start_time(container: InputContainer) -> float:
    """Return the container timestamp, in seconds, that is time 0 for both audio and video."""
    return (container.start_time or 0) / _MICROSECONDS_PER_SECOND


def read_matroska_duration(container: InputContainer, stream: Stream) -> float | None:
    """Return the duration in seconds from the stream's `DURATION` tag, or None if it has no valid tag."""
    match = re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d*)?)", stream.metadata.get("DURATION", ""))
    if match is None:
        return None
    hours, minutes, seconds = map(float, match.groups())
    # The tag holds the end timestamp, which includes the start offset.
    return 3600 * hours + 60 * minutes + seconds - get_start_time(container)
