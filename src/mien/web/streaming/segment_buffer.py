"""The final and interim segments of a stream, for the page's rolling timeline."""

from dataclasses import replace

from mien.timeline.segment import Segment

_WINDOW_SECONDS = 60
_INTERIM_EXPIRY_SECONDS = 1.5
_MAX_FACE_LATENCY_SECONDS = 13  # until a face segment is final
_MIN_INTERIM_SECONDS = 0.5


class SegmentBuffer:
    """The final segments of a stream, and the interim segments that they have not yet replaced."""

    def __init__(self) -> None:
        self.final_segments: list[Segment] = []
        self._interim_by_speaker: dict[str | None, Segment] = {}
        self._interim_by_face: dict[str | None, Segment] = {}
        # Consecutive earlier interim segments, which fill a face track until its final segments arrive.
        self._face_history: list[Segment] = []

    def add_segment(self, segment: Segment) -> None:
        """Store `segment`, replacing the previous interim segment of its speaker or face."""
        if segment.final:
            self.final_segments.append(segment)
            if "voice" in segment.sources:
                self._interim_by_speaker.pop(segment.speaker, None)
        elif "voice" in segment.sources:
            self._interim_by_speaker[segment.speaker] = segment
        else:
            self._interim_by_face[segment.face] = segment
            cutoff = segment.end - _MAX_FACE_LATENCY_SECONDS
            self._face_history = [earlier for earlier in self._face_history if earlier.end > cutoff]
            earlier_ends = [earlier.end for earlier in self._face_history if earlier.face == segment.face]
            if all(end - _MIN_INTERIM_SECONDS < segment.start for end in earlier_ends):
                self._face_history.append(segment)

    def get_recent_segments(self, now: float) -> list[Segment]:
        """Return the segments to display at `now` seconds, with overlapping face segments trimmed."""
        recent = [segment for segment in self.final_segments if segment.end > now - _WINDOW_SECONDS]
        cutoff = now - _INTERIM_EXPIRY_SECONDS
        recent += [segment for segment in self._interim_by_speaker.values() if segment.end > cutoff]
        current_faces = [segment for segment in self._interim_by_face.values() if segment.end > cutoff]
        for segment in (*self._face_history, *current_faces):
            covered_ends = [
                other.end for other in recent if other.face == segment.face and other.start < segment.end
            ]
            start = max([segment.start, *covered_ends])
            if start < segment.end - _MIN_INTERIM_SECONDS:
                recent.append(replace(segment, start=start))
        return recent
