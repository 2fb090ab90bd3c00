"""The result of analyzing one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.errors import validate_type
from mien.storage.files import StrPath
from mien.timeline import schema
from mien.timeline.segment import Segment
from mien.timeline.summary import Summary, format_speaker_name, summarize_segments

if TYPE_CHECKING:
    import pandas as pd

WAVEFORM_RATE = 25
"""Peak values per second in `Timeline.waveform`."""

_VOICE_TRACK, _FACE_TRACK, _FUSED_TRACK = range(3)  # display order


@dataclass(frozen=True)
class Timeline:
    """The result of analyzing one recording.

    Attributes
    ----------
    file : str
        Name of the recording.
    duration : float
        Length of the recording in seconds.
    model : str
        Name of the model.
    segments : tuple of Segment
        Segments sorted by start time.
    warnings : tuple of str
        Defects of the recording, such as truncation.
    waveform : ndarray of shape (peak_count,)
        Peak amplitudes, 25 per second, for plots. Not stored in JSON.
    boxes : mapping or None
        Bounding boxes per face track, for the annotated video. Not stored in JSON.
    """

    file: str
    duration: float
    model: str
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...] = ()
    waveform: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)
    boxes: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        validate_type("duration", self.duration, Real, "a number")
        validate_type("segments", self.segments, Sequence, "a sequence of Segment")
        for segment in self.segments:
            validate_type("each element of segments", segment, Segment, "a Segment")

    @cached_property
    def summary(self) -> Summary | None:
        """The overall and per-speaker summary, or None if there are no segments."""
        return summarize_segments(self.segments)

    @property
    def labels(self) -> list[str]:
        """The sorted emotion labels that have a score in any segment, or that a user set."""
        return sorted({label for segment in self.segments for label in segment.effective_scores})

    def build_tracks(self) -> dict[str, list[Segment]]:
        """Group the segments into display tracks.

        Returns
        -------
        dict of str to list of Segment
            One track per speaker, per face, and per speaker with fused segments. Segments within a track
            do not overlap: an overlapping segment goes to an additional track, such as "voice (2)".
        """
        groups: dict[tuple[int, str], list[Segment]] = {}
        for segment in self.segments:
            speaker_name = format_speaker_name(segment.speaker)
            if "voice" in segment.sources:
                groups.setdefault((_VOICE_TRACK, speaker_name), []).append(segment.only("voice"))
            if "face" in segment.sources:
                groups.setdefault((_FACE_TRACK, f"face {segment.face}"), []).append(segment.only("face"))
            if len(segment.sources) > 1:
                fused_name = f"{speaker_name} both" if segment.speaker else "both"
                groups.setdefault((_FUSED_TRACK, fused_name), []).append(segment)
        tracks: dict[str, list[Segment]] = {}
        for (_, group_name), segments in sorted(groups.items()):
            for segment in segments:
                track_name, track_number = group_name, 1
                while track_name in tracks and tracks[track_name][-1].end > segment.start + 1e-6:
                    track_number += 1
                    track_name = f"{group_name} ({track_number})"
                tracks.setdefault(track_name, []).append(segment)
        return tracks

    def to_dict(self) -> schema.Timeline:
        """Return the timeline as JSON values, as `mien analyze --format json` prints it."""
        return {
            "file": self.file,
            "duration": round(self.duration, schema.TIME_DECIMALS),
            "model": self.model,
            "summary": self.summary.to_dict() if self.summary else None,
            "segments": [segment.to_dict() for segment in self.segments],
            "warnings": list(self.warnings),
            "version": schema.FORMAT_VERSION,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a data frame with one row per segment and one `score_*` column per emotion."""
        from mien.formats.tabular import build_dataframe

        return build_dataframe([self])

    def _repr_html_(self) -> str:
        """Render the plot and the segments for a notebook."""
        from mien.formats.notebook import render_notebook_html

        return render_notebook_html(self)

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write the timeline to a file atomically.

        Parameters
        ----------
        path : str or path-like
            Output file. It must not be the recording.
        format : str, optional
            Any output format of `mien analyze`. By default, the extension of `path` selects it.
        """
        from mien.formats.registry import save_results

        save_results([self], path, format)
