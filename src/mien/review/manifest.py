"""The training manifest that `mien train` reads."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mien.formats.tabular import format_csv
from mien.review.recording import Recording
from mien.timeline.timeline import Timeline

_COLUMNS = ("file", "start", "end", "channel", "speaker", "emotion")


def format_manifest(timelines: Iterable[Timeline]) -> str:
    """Format every segment of `timelines` as a CSV row. `channel` is 1-based, and empty for mixed audio."""
    rows: list[Any] = [_COLUMNS]
    for timeline in timelines:
        for segment in timeline.segments:
            start, end = segment.start, segment.end
            rows.append([timeline.file, start, end, segment.channel, segment.speaker, segment.emotion])
    return format_csv(rows)


def select_training_segments(recording: Recording) -> Timeline:
    """Return the segments that the reviewer labelled, in a timeline whose `file` locates the recording.

    A numbered speaker gets the recording's name as a prefix, because speaker 1 of another recording is
    another person.
    """
    timeline = recording.corrected_timeline
    has_speech = any("voice" in segment.sources for segment in timeline.segments)
    segments = []
    for segment in timeline.segments:
        # The label of a listener's face does not describe the voice that is audible at that time.
        if segment.corrected and ("voice" in segment.sources or not has_speech):
            is_numbered = segment.speaker is not None and segment.speaker.isdigit()
            speaker = f"{timeline.file} speaker {segment.speaker}" if is_numbered else segment.speaker
            segments.append(replace(segment, speaker=speaker))
    return replace(timeline, file=recording.path or timeline.file, segments=tuple(segments))
