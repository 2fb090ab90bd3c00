"""A reviewer's edits, and their application to the model's timeline.

A speaker ID is the model's speaker label, `face N` for a face without speech, or "" for an unlabelled voice.
Edits refer to IDs, so renaming a speaker changes nothing but one entry of `Edits.speaker_names`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mien.timeline.schema import TIME_DECIMALS
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline


class SegmentKey(NamedTuple):
    """Identifies a segment across analyses of one recording: its track, and its times in seconds."""

    track: str
    start: float
    end: float


class Correction(NamedTuple):
    """The label and the speaker ID that a reviewer gave one segment. None keeps the model's."""

    label: str | None = None
    speaker_id: str | None = None


def get_segment_key(segment: Segment) -> SegmentKey:
    """Return the key of `segment`. Its track is the face, the channel, or `voice` for mixed audio."""
    if "voice" not in segment.sources:
        track = f"face {segment.face}"
    else:
        track = f"channel {segment.channel}" if segment.channel else "voice"
    return SegmentKey(track, round(segment.start, TIME_DECIMALS), round(segment.end, TIME_DECIMALS))


@dataclass(frozen=True)
class Edits:
    """The edits of one recording. Methods that change them return a copy.

    Attributes
    ----------
    corrections : mapping of SegmentKey to Correction
        Includes the segments of earlier analyses, whose corrections apply again if they return.
    speaker_names : mapping of str to str
        Display name by speaker ID; "" for no name. IDs that have the same name appear as one speaker.
    """

    corrections: Mapping[SegmentKey, Correction] = field(default_factory=dict)
    speaker_names: Mapping[str, str] = field(default_factory=dict)

    def get_correction(self, segment: Segment) -> Correction:
        """Return the correction of `segment`, which is empty if it has none."""
        return self.corrections.get(get_segment_key(segment), Correction())

    def get_speaker_id(self, segment: Segment) -> str:
        """Return the speaker ID of the model's `segment`, after any reassignment."""
        if (speaker_id := self.get_correction(segment).speaker_id) is not None:
            return speaker_id
        if "voice" not in segment.sources:
            return f"face {segment.face}"
        return segment.speaker or ""

    def get_speaker_name(self, speaker_id: str) -> str:
        """Return the display name for `speaker_id`, which is the ID itself until it is renamed."""
        return self.speaker_names.get(speaker_id, speaker_id)

    def find_speaker_ids(self, name: str, segments: Sequence[Segment]) -> list[str]:
        """Return the IDs that are displayed as `name` among `segments`, in order of appearance."""
        speaker_ids = dict.fromkeys(map(self.get_speaker_id, segments))
        return [speaker_id for speaker_id in speaker_ids if self.get_speaker_name(speaker_id) == name]

    def set_label(self, segment: Segment, label: str | None) -> Edits:
        """Label `segment`, or remove its label for None."""
        return self._set_correction(segment, self.get_correction(segment)._replace(label=label))

    def rename_speaker(self, segment: Segment, name: str, segments: Sequence[Segment]) -> Edits:
        """Give `name` to the speaker of `segment`, in all of `segments`."""
        speaker_ids = self.find_speaker_ids(self.get_speaker_name(self.get_speaker_id(segment)), segments)
        return replace(self, speaker_names={**self.speaker_names, **dict.fromkeys(speaker_ids, name)})

    def assign_speaker(self, segment: Segment, name: str, segments: Sequence[Segment]) -> Edits:
        """Assign only `segment` to the speaker called `name`, who is created if `segments` have none."""
        speaker_names = dict(self.speaker_names)
        if speaker_ids := self.find_speaker_ids(name, segments):
            speaker_id = speaker_ids[0]
        else:
            speaker_id = f"added {len(speaker_names)}"  # unique, because names are never removed
            speaker_names[speaker_id] = name
        edits = self._set_correction(segment, self.get_correction(segment)._replace(speaker_id=speaker_id))
        return replace(edits, speaker_names=speaker_names)

    def apply_to_timeline(self, timeline: Timeline) -> Timeline:
        """Return `timeline` with the reviewer's labels and speaker names. The scores stay the model's."""
        return replace(timeline, segments=tuple(map(self._apply_to_segment, timeline.segments)))

    def count_unmatched_labels(self, segments: Sequence[Segment]) -> int:
        """Count the labels whose time range is not that of any of `segments`."""
        unmatched_keys = self.corrections.keys() - set(map(get_segment_key, segments))
        return sum(self.corrections[key].label is not None for key in unmatched_keys)

    def _set_correction(self, segment: Segment, correction: Correction) -> Edits:
        """Replace the correction of `segment`, removing it if `correction` is empty."""
        corrections = {**self.corrections, get_segment_key(segment): correction}
        if correction == Correction():
            del corrections[get_segment_key(segment)]
        return replace(self, corrections=corrections)

    def _apply_to_segment(self, segment: Segment) -> Segment:
        """Return `segment` with its label and its speaker's display name."""
        speaker_id = self.get_speaker_id(segment)
        is_unnamed_face = "voice" not in segment.sources and speaker_id == f"face {segment.face}"
        speaker = self.speaker_names.get(speaker_id, segment.speaker if is_unnamed_face else speaker_id)
        label = self.get_correction(segment).label
        return replace(segment, speaker=speaker or None, corrected_emotion=label)


def extract_edits(timeline: Timeline) -> tuple[Timeline, Edits]:
    """Separate an exported timeline into the model's timeline and the reviewer's labels."""
    corrections = {
        get_segment_key(segment): Correction(segment.emotion)
        for segment in timeline.segments
        if segment.corrected
    }
    segments = tuple(replace(segment, corrected_emotion=None) for segment in timeline.segments)
    return replace(timeline, segments=segments), Edits(corrections)
