"""The WebVTT subtitle writer."""

import html

from mien.formats.labels import format_dimensions, format_prediction, format_transcript
from mien.formats.timestamps import format_timestamp
from mien.timeline.segment import Segment
from mien.timeline.summary import format_speaker_name
from mien.timeline.timeline import Timeline


def format_webvtt(timeline: Timeline) -> str:
    """Format `timeline` as WebVTT, with one cue per segment."""
    return "\n".join(["WEBVTT\n", *map(_format_cue, timeline.segments)])


def _format_cue(segment: Segment) -> str:
    """Format one cue, with a voice tag if the segment has a speaker or only a face.

    Its second line is the transcript. Arousal and valence precede it as a comment, which players hide.
    """
    start, end = (format_timestamp(time, 3, always_hours=True) for time in (segment.start, segment.end))
    text = _escape_cue_text(format_prediction(segment))
    if "voice" not in segment.sources:
        text = f"<v {_escape_cue_text(f'face {segment.face}')}>{text}"
    elif segment.speaker:
        text = f"<v {_escape_cue_text(format_speaker_name(segment.speaker))}>{text}"
    if transcript := format_transcript(segment):
        text += f"\n{_escape_cue_text(transcript)}"
    cue = f"{start} --> {end}\n{text}\n"
    dimensions = format_dimensions(segment)
    return f"NOTE {dimensions}\n\n{cue}" if dimensions else cue


def _escape_cue_text(text: str) -> str:
    """Escape markup, and collapse whitespace because a blank line would end the cue."""
    return html.escape(" ".join(text.split()), quote=False)
