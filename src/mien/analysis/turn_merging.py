"""The stage that `per_turn` adds: one result per turn."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from mien.analysis.scoring import ScoredUtterance
from mien.media.audio import SAMPLE_RATE
from mien.timeline.segment import Segment
from mien.timeline.summary import average_dimension, average_scores
from mien.timeline.turn import Turn
from mien.vad.utterance import Utterance

# Only utterances that start within this many samples of a turn are kept for active speaker detection.
_MAX_RETAINED_SAMPLES = 60 * SAMPLE_RATE


class TurnMerger:
    """Merges the utterances of each turn into one, with the turn's times and duration-weighted scores.

    Parameters
    ----------
    turns : sequence of Turn
        The turns to which `Utterance.turn_index` refers.
    """

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns = turns
        self._turn_index = 0
        self._channel = 0
        self._segments: list[Segment] = []
        self._samples = np.zeros(0, np.float32)

    def add_utterance(self, scored: ScoredUtterance, duration: float) -> Iterator[ScoredUtterance]:
        """Add the next utterance. If it starts a turn, yield the previous turn, clipped to `duration` s."""
        utterance = scored.utterance
        assert utterance.turn_index is not None
        if utterance.turn_index != self._turn_index:
            yield from self.close_turn(duration)
        self._turn_index, self._channel = utterance.turn_index, utterance.channel
        self._segments.append(scored.segment)
        start_index = round((utterance.start - self._turns[self._turn_index].start) * SAMPLE_RATE)
        if len(self._samples) <= start_index < _MAX_RETAINED_SAMPLES:
            silence = np.zeros(start_index - len(self._samples), np.float32)
            self._samples = np.concatenate([self._samples, silence, utterance.samples])

    def close_turn(self, duration: float) -> Iterator[ScoredUtterance]:
        """Yield the current turn, if it has utterances, with its end clipped to `duration` seconds."""
        if not self._segments:
            return
        segment = self._merge_turn(self._turn_index, self._segments, duration)
        utterance = Utterance(
            segment.start,
            segment.end,
            self._channel,
            self._samples,
            segment.speaker,
            segment.text,
            turn_index=self._turn_index,
        )
        self._segments, self._samples = [], np.zeros(0, np.float32)
        yield ScoredUtterance(utterance, segment.scores, channel=segment.channel, ratings=segment.ratings)

    def merge_segments(
        self, segments: Sequence[Segment], turn_indices: Sequence[int | None], duration: float
    ) -> list[Segment]:
        """Merge a whole recording's `segments`, each of which belongs to the turn in `turn_indices`."""
        return [
            self._merge_turn(turn_index, [segment for _, segment in pairs], duration)
            for turn_index, pairs in groupby(zip(turn_indices, segments, strict=True), itemgetter(0))
            if turn_index is not None
        ]

    def _merge_turn(self, turn_index: int, segments: Sequence[Segment], duration: float) -> Segment:
        """Build the segment of one turn from those of its utterances."""
        turn = self._turns[turn_index]
        ratings = {name: average_dimension(segments, name) or 0.0 for name in segments[0].ratings}
        return segments[0].replace_scores(
            average_scores(segments),
            start=turn.start,
            end=min(turn.end, duration),
            text=turn.text,
            ratings=ratings,
        )
