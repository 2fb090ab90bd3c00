"""The fusion stage, for video files and cameras: face-only segments, and utterances fused with a face."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mien.analysis.audiovisual.face_association import UtteranceEvidence, associate_faces, build_face_segment
from mien.analysis.audiovisual.face_history import (
    MAX_WINDOW_SECONDS,
    MIN_SEGMENT_SECONDS,
    WINDOW_SECONDS,
    FaceHistory,
)
from mien.analysis.scoring import MIN_PROBABILITY, ScoredUtterance
from mien.face.active_speaker import ActiveSpeakerDetector
from mien.face.lip_sync import compute_lip_sync
from mien.face.track import TRACKING_FPS
from mien.feature_sets.clip import Clip
from mien.feature_sets.registry import extract_features
from mien.models.model import Model
from mien.timeline.segment import Segment

CONTEXT_SECONDS = 0.7
"""The face is also scored for this long before and after an utterance, as in the training clips."""
MAX_UTTERANCE_LATENCY_SECONDS = 8.0
"""Upper bound of the time from the start of an utterance to its result."""


class AudiovisualFuser:
    """Combines tracked faces with scored utterances. A face's segments do not overlap in time.

    Parameters
    ----------
    model : Model
        Must have a face head.
    emotions : tuple of str, or None
        Labels to which the probabilities are restricted; None keeps all.
    is_revisable : bool
        Whether to keep the evidence of every utterance, which `revise_segments` requires.

    Attributes
    ----------
    last_frame_time : float
        Timestamp of the last frame, in seconds.
    """

    def __init__(self, model: Model, emotions: tuple[str, ...] | None, *, is_revisable: bool = False) -> None:
        self._model, self._head = model, model.heads["face"]
        self._labels = [label for label in model.labels if not emotions or label in emotions]
        self._face_labels = [label for label in self._head.labels if label in self._labels]
        self._histories: dict[str, FaceHistory] = {}
        self._active_speaker_detector = ActiveSpeakerDetector()
        self._is_revisable = is_revisable
        self._utterances: list[UtteranceEvidence] = []
        self.last_frame_time = -math.inf

    @property
    def ignores_faces(self) -> bool:
        """Whether the face head has only one of several labels, to which it would give probability 1."""
        return len(self._face_labels) < min(2, len(self._labels))

    def process_frame(self, time: float, landmarks_by_face: Mapping[str, np.ndarray]) -> None:
        """Add the landmarks of each face in the frame at `time` seconds."""
        self.last_frame_time = time
        if self.ignores_faces:
            return
        for face_id, landmarks in landmarks_by_face.items():
            self._histories.setdefault(face_id, FaceHistory()).add_frame(time, landmarks)

    def fuse_utterance(self, scored: ScoredUtterance) -> Segment:
        """Fuse an utterance with the face that speaks it, given the speaker's utterances so far.

        Parameters
        ----------
        scored : ScoredUtterance

        Returns
        -------
        Segment
            A voice-only segment if no visible face speaks the utterance.
        """
        utterance = scored.utterance
        start, end = utterance.start - CONTEXT_SECONDS, utterance.end + CONTEXT_SECONDS
        tracks = {face_id: history.get_track(start, end) for face_id, history in self._histories.items()}
        lip_sync = compute_lip_sync(tracks, utterance.start, utterance.samples)
        speaking_face = self._active_speaker_detector.find_speaking_face(lip_sync, utterance.speaker)
        face_scores = {
            face_id: self._score_face_track(face_id, start, end)
            for face_id, log_ratios in lip_sync.items()
            if face_id == speaking_face or (self._is_revisable and np.isfinite(log_ratios).all())
        }
        evidence = UtteranceEvidence(scored.segment, lip_sync, face_scores, speaking_face)
        if scored.is_final:
            self._active_speaker_detector.add_utterance(lip_sync, utterance.speaker)
            if speaking_face is not None:
                self._histories[speaking_face].add_speech_range(utterance.start, utterance.end)
            if self._is_revisable:
                self._utterances.append(evidence)
        return evidence.build_segment(speaking_face, self._model)

    def revise_segments(self, streamed_segments: Iterable[Segment]) -> list[Segment]:
        """Return the segments that replace `streamed_segments`, given the whole recording."""
        face_segments = [segment for segment in streamed_segments if "voice" not in segment.sources]
        return associate_faces(self._utterances, face_segments, self._model, self._labels)

    def finalize_segments(self, horizon: float) -> list[Segment]:
        """Return the face-only segments that can no longer change, and discard their frames.

        Parameters
        ----------
        horizon : float
            Time in seconds before which no further utterance can start; infinity at the end of the video.

        Returns
        -------
        list of Segment
            Sorted by start.
        """
        min_seconds = MIN_SEGMENT_SECONDS
        if horizon == math.inf:  # a video shorter than the minimum still gets a segment
            min_seconds = min(min_seconds, self.last_frame_time)
        segments = []
        for face_id, history in list(self._histories.items()):
            for start, end in history.iter_face_only_ranges(horizon, min_seconds):
                segments.append(self._build_face_segment(face_id, start, end))
            history.discard_before(min(history.processed_until, horizon) - CONTEXT_SECONDS)
            expiry_time = min(history.processed_until, horizon - CONTEXT_SECONDS)
            if not history.times or history.times[-1] < expiry_time:
                del self._histories[face_id]
        return sorted(segments, key=lambda segment: segment.start)

    def build_turn_segments(self, start: float, end: float, *, speaking_face: str | None) -> list[Segment]:
        """Build a segment for each face but `speaking_face` that is visible from `start` to `end` seconds.

        When turns are given, this replaces `finalize_segments`.
        """
        min_frame_count = TRACKING_FPS * min(MIN_SEGMENT_SECONDS, (end - start) / 2)
        return [
            self._build_face_segment(face_id, start, min(end, self.last_frame_time + 1 / TRACKING_FPS))
            for face_id, history in self._histories.items()
            if face_id != speaking_face and len(history.get_track(start, end)) > min_frame_count
        ]

    def discard_before(self, time: float) -> None:
        """Discard the frames that no segment starting at `time` seconds or later can use."""
        for face_id, history in list(self._histories.items()):
            history.discard_before(time - CONTEXT_SECONDS)
            if not history.times:
                del self._histories[face_id]

    def get_interim_segments(self) -> list[Segment]:
        """Return a non-final segment over the last `WINDOW_SECONDS` for each face in the last frame."""
        now = self.last_frame_time
        segments = []
        for face_id, history in self._histories.items():
            times = history.get_track(now - WINDOW_SECONDS, math.inf).times
            if len(times) and times[-1] == now and now - times[0] >= MIN_SEGMENT_SECONDS:
                segment = self._build_face_segment(face_id, float(times[0]), now + 1 / TRACKING_FPS)
                segments.append(replace(segment, final=False))
        return segments

    def _build_face_segment(self, face_id: str, start: float, end: float) -> Segment:
        """Build a face-only segment."""
        scores = self._score_face_track(face_id, start, end)
        return build_face_segment(face_id, scores, start, end, self._labels)

    def _score_face_track(self, face_id: str, start: float, end: float) -> dict[str, float]:
        """Average the face head's probabilities over windows about as long as its training clips."""
        window_count = max(1, int((end - start) / MAX_WINDOW_SECONDS))
        windows = pairwise(np.linspace(start, end, window_count + 1))
        tracks = [self._histories[face_id].get_track(*window) for window in windows]
        tracks = [track for track in tracks if len(track)]
        rows = [extract_features(Clip("", face=track), self._head.graph.feature_keys) for track in tracks]
        probabilities = self._head.predict({key: np.array([row[key] for row in rows]) for key in rows[0]})
        mean = np.average(probabilities, axis=0, weights=[len(track) for track in tracks])
        selected = mean[np.isin(self._head.labels, self._face_labels)] + MIN_PROBABILITY
        return dict(zip(self._face_labels, (selected / selected.sum()).tolist(), strict=True))
