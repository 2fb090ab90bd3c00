"""What an analysis returns about a recording besides its segments."""

from array import array
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mien.timeline.segment import Segment


@dataclass(frozen=True, eq=False)
class RecordingInfo:
    """Properties that are known once a recording has been read to its end.

    Attributes
    ----------
    duration : float
        Seconds that were decoded.
    warnings : tuple of str
        Problems that did not stop the analysis.
    waveform : np.ndarray, shape (peak_count,)
        Peak amplitude over all channels, at `WAVEFORM_RATE` values per second.
    face_boxes : dict of str to array, or None
        For each face track, consecutive (time, left, top, right, bottom) records, with coordinates as
        fractions of the frame size. None if no video was analysed.
    revised_segments : tuple of Segment, or None
        The segments given the whole recording, which replace the yielded ones in the timeline.
    """

    duration: float = 0.0
    warnings: tuple[str, ...] = ()
    waveform: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    face_boxes: dict[str, array] | None = None
    revised_segments: tuple[Segment, ...] | None = None

    def with_warnings(self, *warnings: str) -> Self:
        """Return a copy with `warnings` appended."""
        return replace(self, warnings=(*self.warnings, *warnings))
