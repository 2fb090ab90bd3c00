"""Division of utterances where the diarized speaker changes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mien.media.audio import SAMPLE_RATE
from mien.timeline.turn import Turn
from mien.vad.utterance import Utterance

_FRAME_SECONDS = 0.01
_MIN_EXCLUSIVE_FRAMES = 25  # a shorter interjection is too little audio for an emotion
# The VAD also responds to line noise and breaths, which diarization rejects. Longer audio may be a scream.
_MAX_DISCARDED_SECONDS = 1.2
_MIN_OVERLAP_SECONDS = 0.1
_PADDING_SECONDS = 0.1
_MIN_TRIM_SECONDS = 0.15  # an utterance with unchanged edges keeps its cached scores


class SpeakerSplitter:
    """Labels speech with the speakers of diarized turns, which may overlap and need not cover it.

    Parameters
    ----------
    turns : sequence of Turn
        At least one turn.
    """

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._starts = np.array([turn.start for turn in turns])
        self._ends = np.array([turn.end for turn in turns])
        self._speakers, self._speaker_indices = np.unique(
            [str(turn.speaker) for turn in turns], return_inverse=True
        )

    def find_main_speaker(self, start: float, end: float) -> str:
        """Return the speaker with the most time from `start` to `end` seconds, or else the nearest one."""
        overlaps = self._compute_overlaps(start, end)
        if overlaps.max() <= 0:
            return str(self._speakers[self._speaker_indices[overlaps.argmax()]])
        return str(self._speakers[np.bincount(self._speaker_indices, np.maximum(overlaps, 0)).argmax()])

    def split_utterance(self, utterance: Utterance) -> list[Utterance]:
        """Return the parts of `utterance`, each labelled with one speaker and trimmed to their turns."""
        parts = map(self._trim_to_turns, self._divide_utterance(utterance))
        return [part for part in parts if part is not None]

    def _divide_utterance(self, utterance: Utterance) -> list[Utterance]:
        """Cut `utterance` midway through each pause or overlap between two speakers."""
        runs = self._find_exclusive_runs(utterance)
        if not runs:
            return [replace(utterance, speaker=self.find_main_speaker(utterance.start, utterance.end))]
        speakers, boundaries = [runs[0].speaker], []
        for previous, following in pairwise(runs):
            if following.speaker != previous.speaker:
                speakers.append(following.speaker)
                boundaries.append(round((previous.end + following.start) / 2 * SAMPLE_RATE))
        parts = utterance.split_at(boundaries)
        return [replace(part, speaker=speaker) for part, speaker in zip(parts, speakers, strict=True)]

    def _trim_to_turns(self, part: Utterance) -> Utterance | None:
        """Remove short noises around the turns of the part's speaker, or return None if nothing remains."""
        is_own = self._speakers[self._speaker_indices] == part.speaker
        is_own &= self._compute_overlaps(part.start, part.end) >= _MIN_OVERLAP_SECONDS
        if not is_own.any():
            return part if part.duration > _MAX_DISCARDED_SECONDS else None
        margins = np.array([self._starts[is_own].min() - part.start, part.end - self._ends[is_own].max()])
        margins -= _PADDING_SECONDS
        margins[(margins < _MIN_TRIM_SECONDS) | (margins > _MAX_DISCARDED_SECONDS)] = 0
        leading_count, trailing_count = np.round(margins * SAMPLE_RATE).astype(int).tolist()
        return part.split_at([leading_count, len(part.samples) - trailing_count])[1]

    def _compute_overlaps(self, start: float, end: float) -> np.ndarray:
        """Compute each turn's seconds within a time range; negative values are distances from it."""
        return np.minimum(self._ends, end) - np.maximum(self._starts, start)

    def _find_exclusive_runs(self, utterance: Utterance) -> list[Turn]:
        """Find the ranges in which one speaker alone is active, in seconds from the utterance's start."""
        times = np.arange(utterance.start + _FRAME_SECONDS / 2, utterance.end, _FRAME_SECONDS)
        nearby = np.flatnonzero(self._compute_overlaps(utterance.start, utterance.end) > 0)
        is_active = (self._starts[nearby, None] <= times) & (times < self._ends[nearby, None])
        labels = np.where(is_active.sum(axis=0) == 1, self._speaker_indices[nearby] @ is_active, -1)
        edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1)).tolist()
        return [
            Turn(start * _FRAME_SECONDS, end * _FRAME_SECONDS, self._speakers[labels[start]])
            for start, end in pairwise(edges)
            if labels[start] >= 0 and end - start >= _MIN_EXCLUSIVE_FRAMES
        ]
