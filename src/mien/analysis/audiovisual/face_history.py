"""The recent frames of one face track, and their division into face-only time ranges."""

import math
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from mien.face.track import TRACKING_FPS, FaceTrack

WINDOW_SECONDS = 3.0
"""Nominal duration of a face-only segment."""
MAX_WINDOW_SECONDS = 1.5 * WINDOW_SECONDS
"""A longer time range is divided into windows."""
MIN_SEGMENT_SECONDS = 0.4
"""Minimum duration of a face-only segment."""
MIN_SECONDS_BESIDE_SPEECH = 1.2
"""Minimum duration of a face-only segment next to the face's own speech."""

_MAX_GAP_SECONDS = 0.5  # a face that is not detected for this long ends its time range


class FaceHistory:
    """Buffers one face's landmarks until they have been assigned to a segment.

    Attributes
    ----------
    times : list of float
        Timestamps of the buffered frames, in seconds.
    processed_until : float
        Time up to which face-only ranges have been yielded or rejected.
    """

    def __init__(self) -> None:
        self.times: list[float] = []
        self.processed_until = -math.inf
        self._landmarks: list[np.ndarray] = []
        self._speech_ranges: list[tuple[float, float]] = []

    def add_frame(self, time: float, landmarks: np.ndarray) -> None:
        """Append the `landmarks` of the frame at `time` seconds."""
        self.times.append(time)
        self._landmarks.append(landmarks)

    def add_speech_range(self, start: float, end: float) -> None:
        """Exclude a range in which this face speaks from the face-only ranges."""
        self._speech_ranges.append((start, end))

    def get_track(self, start: float, end: float) -> FaceTrack:
        """Return the frames from `start` up to, but excluding, `end` seconds."""
        rows = slice(bisect_left(self.times, start), bisect_left(self.times, end))
        return FaceTrack(np.array(self.times[rows]), np.array(self._landmarks[rows]))

    def discard_before(self, time: float) -> None:
        """Discard the frames and speech ranges that precede `time`."""
        frame_count = bisect_left(self.times, time)
        del self.times[:frame_count], self._landmarks[:frame_count]
        self._speech_ranges = [(start, end) for start, end in self._speech_ranges if end > time]

    def iter_face_only_ranges(self, horizon: float, min_seconds: float) -> Iterator[tuple[float, float]]:
        """Yield the next (start, end) ranges in which the face is visible and does not speak.

        Parameters
        ----------
        horizon : float
            Time before which no further utterance can start. A range that later speech or later frames
            could still change is left for another call.
        min_seconds : float
            Shorter ranges are rejected. The minimum is greater next to the face's own speech.
        """
        while (first_index := bisect_left(self.times, self.processed_until)) < len(self.times):
            first_time = self.times[first_index]
            is_contiguous = first_time - self.processed_until < _MAX_GAP_SECONDS
            start = self.processed_until if is_contiguous else first_time
            speech_ends = [offset for onset, offset in self._speech_ranges if onset <= start < offset]
            if speech_ends:
                self.processed_until = max(speech_ends)
                continue
            next_onset = min((onset for onset, _ in self._speech_ranges if onset > start), default=math.inf)
            end = min(next_onset, self._find_visibility_end(first_index, start + 2 * WINDOW_SECONDS))
            if end - start > MAX_WINDOW_SECONDS:
                end, required_horizon = start + WINDOW_SECONDS, start + MAX_WINDOW_SECONDS
            else:
                required_horizon = end + _MAX_GAP_SECONDS
            if required_horizon > horizon:
                return
            self.processed_until = end
            min_duration = MIN_SECONDS_BESIDE_SPEECH if self._is_beside_speech(start, end) else min_seconds
            if end - start >= min_duration and first_time < end:
                yield start, end

    def _is_beside_speech(self, start: float, end: float) -> bool:
        """Return whether this face speaks within `_MAX_GAP_SECONDS` of the range."""
        return any(
            onset < end + _MAX_GAP_SECONDS and start - _MAX_GAP_SECONDS < offset
            for onset, offset in self._speech_ranges
        )

    def _find_visibility_end(self, index: int, max_time: float) -> float:
        """Find the end of the gapless run of frames that starts at `index`, searching up to `max_time`."""
        times = self.times
        while index + 1 < len(times) and times[index] < max_time:
            if times[index + 1] - times[index] >= _MAX_GAP_SECONDS:
                break
            index += 1
        return times[index] + 1 / TRACKING_FPS
