"""The writer of NIST's Rich Transcription Time Marked (RTTM) format."""

from pathlib import Path

from mien.storage.text import escape_control_characters
from mien.timeline.timeline import Timeline


def format_rttm(timeline: Timeline) -> str:
    """Format one SPEAKER record per speech segment. An unknown speaker or channel is written as 1."""
    recording = _format_field(Path(timeline.file).stem)
    lines = []
    for segment in timeline.segments:
        if "voice" in segment.sources:
            start, end = round(segment.start, 3), round(segment.end, 3)
            speaker = _format_field(segment.speaker or "1")
            times = f"{start:.3f} {end - start:.3f}"
            lines.append(
                f"SPEAKER {recording} {segment.channel or 1} {times} <NA> <NA> {speaker} <NA> <NA>\n"
            )
    return "".join(lines)


def _format_field(text: str) -> str:
    """Replace whitespace, which separates fields, with underscores."""
    return escape_control_characters("_".join(text.split())) or "<NA>"
