"""Annotation tiers, shared by the TextGrid and EAF writers."""

from mien.formats.labels import format_transcript
from mien.storage.text import escape_control_characters
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

_OPTIONAL_SUFFIXES = (" arousal", " valence", " text", " corrected")


def build_tiers(timeline: Timeline) -> dict[str, list[tuple[int, int, str]]]:
    """Build each track's tiers, as (start, end, text) in milliseconds.

    A track has an emotion and a confidence tier, followed by the optional tiers for which it has values.
    """
    tiers = {}
    for track_name, segments in (timeline.build_tracks() or {"voice": []}).items():
        intervals_by_suffix: dict[str, list[tuple[int, int, str]]] = {
            suffix: [] for suffix in ("", " confidence", *_OPTIONAL_SUFFIXES)
        }
        for segment in segments:
            start, end = round(1000 * segment.start), round(1000 * segment.end)
            for suffix, label in _format_labels(segment).items():
                if label and start < end:
                    intervals_by_suffix[suffix].append((start, end, label))
        tier_name = escape_control_characters(track_name)  # XML cannot contain control characters
        for suffix, intervals in intervals_by_suffix.items():
            if intervals or suffix not in _OPTIONAL_SUFFIXES:
                tiers[tier_name + suffix] = intervals
    return tiers


def _format_labels(segment: Segment) -> dict[str, str]:
    """Format a segment's label for each tier, by the suffix of the tier's name. No value gives ""."""
    return {
        "": escape_control_characters(segment.emotion),
        " confidence": f"{segment.confidence:.2f}",
        " arousal": "" if segment.arousal is None else f"{segment.arousal:z.2f}",
        " valence": "" if segment.valence is None else f"{segment.valence:z.2f}",
        " text": format_transcript(segment) if segment.sources == ("voice",) else "",
        " corrected": "corrected" if segment.corrected else "",
    }
