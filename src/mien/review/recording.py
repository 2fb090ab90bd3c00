"""A stored recording: its timeline, the inputs of its analysis, and a reviewer's edits."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, BinaryIO, Literal, NamedTuple

from mien.formats.summary_table import build_summary_rows
from mien.review.corrections import Edits
from mien.review.turn_file import TurnFile
from mien.timeline.timeline import Timeline

type Origin = Literal["directory", "upload", "timeline"]


class Baseline(NamedTuple):
    """Neutral speech: a time range in seconds, or the name of a separate file, whose audio is not stored.

    A `speaker_id` of None applies to every speaker.
    """

    speaker_id: str | None
    start: float | None = None
    end: float | None = None
    file_name: str | None = None


@dataclass(frozen=True)
class Recording:
    """The stored state of one recording. It contains no audio.

    Attributes
    ----------
    digest : str
        SHA-256 of the recording's bytes, or of its timeline while `origin` is "timeline".
    timeline : Timeline
        The model's result, without edits. Its `file` is the recording's display name.
    origin : {"directory", "upload", "timeline"}
        Whether it came from a served directory, was uploaded, or is a saved timeline without its audio.
    path : str or None
        Absolute path at which it was last found in a served directory.
    has_video : bool
    options : mapping
        Keyword arguments of `Analyzer` that produced `timeline`, with the model's name as `model`.
    turn_file : TurnFile or None
    baselines : tuple of Baseline
    edits : Edits
    is_reviewed : bool
        Whether the reviewer has marked it as finished.
    can_undo : bool
        Whether an earlier state of `edits` is stored.
    """

    digest: str
    timeline: Timeline
    origin: Origin = "upload"
    path: str | None = None
    has_video: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    turn_file: TurnFile | None = None
    baselines: tuple[Baseline, ...] = ()
    edits: Edits = field(default_factory=Edits)
    is_reviewed: bool = False
    can_undo: bool = False

    @classmethod
    def from_name(cls, digest: str, name: str, origin: Origin) -> Recording:
        """Create a recording that has not been analysed yet."""
        return cls(digest, Timeline(name, 0.0, "", ()), origin)

    @cached_property
    def corrected_timeline(self) -> Timeline:
        """The timeline with the reviewer's labels and speaker names."""
        return self.edits.apply_to_timeline(self.timeline)

    def build_overview(self) -> dict[str, Any]:
        """Build the values of this recording's row in the list. `escalation` is the highest speaker's."""
        timeline = self.corrected_timeline
        escalations = [row["escalation"] for row in build_summary_rows(timeline)]
        return {
            "name": timeline.file,
            "duration": timeline.duration,
            "emotion": timeline.summary.emotion if timeline.summary else None,
            "escalation": max((value for value in escalations if value is not None), default=None),
            "correction_count": sum(segment.corrected for segment in timeline.segments),
            "is_reviewed": self.is_reviewed,
        }


def compute_digest(file: BinaryIO) -> str:
    """Compute the hexadecimal SHA-256 of a seekable binary file."""
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
