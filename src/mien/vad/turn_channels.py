"""Selection of the channel on which a turn's speaker is active."""

from collections.abc import Sequence

import numpy as np

from mien.media.audio import SAMPLE_RATE
from mien.timeline.turn import Turn

MAX_EVIDENCE_SAMPLES = 20 * SAMPLE_RATE
"""The channel is selected from at most this much of the beginning of a turn."""

_MIN_EXCLUSIVE_SAMPLES = SAMPLE_RATE // 2


class ActiveChannelSelector:
    """Selects the channel with the most energy while no other turn is in progress. Call it in turn order.

    A turn that others overlap almost entirely gets its speaker's previous channel, or else the loudest
    channel that no overlapping turn has.
    """

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns = turns
        self._starts = np.array([turn.start for turn in turns])
        self._ends = np.array([turn.end for turn in turns])
        self._channels_by_speaker: dict[str, int] = {}
        self._channels_by_turn: dict[int, int] = {}

    def select_channel(self, turn_index: int, samples: np.ndarray) -> int:
        """Return the zero-based channel, given the turn's first samples, of shape (channels, samples)."""
        turn = self._turns[turn_index]
        is_exclusive = np.ones(samples.shape[1], bool)
        occupied_channels = set()
        for index in np.flatnonzero((self._starts < turn.end) & (self._ends > turn.start)).tolist():
            if index == turn_index:
                continue
            other = self._turns[index]
            start_index = max(0, round((other.start - turn.start) * SAMPLE_RATE))
            is_exclusive[start_index : round((other.end - turn.start) * SAMPLE_RATE)] = False
            occupied_channels.add(self._channels_by_turn.get(index))

        if is_exclusive.sum() >= min(_MIN_EXCLUSIVE_SAMPLES, len(is_exclusive)):
            channel = int(samples[:, is_exclusive].var(axis=1).argmax())
            if turn.speaker:
                self._channels_by_speaker[turn.speaker] = channel
        elif turn.speaker in self._channels_by_speaker:
            channel = self._channels_by_speaker[turn.speaker]
        else:
            power = samples.var(axis=1)
            channel = max(range(len(power)), key=lambda index: (index not in occupied_channels, power[index]))
        self._channels_by_turn[turn_index] = channel
        return channel
