"""The unit of speech that every stage of the analysis operates on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mien.media.audio import SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Utterance:
    """One speaker's speech between two boundaries.

    Attributes
    ----------
    start, end : float
        Seconds from the start of the recording.
    channel : int
        Zero-based index of the channel; 0 for a downmix.
    samples : np.ndarray, shape (sample_count,)
        Float32 audio at 16 kHz, beginning at `start`.
    speaker : str or None
        Speaker label, set by speaker assignment.
    text : str or None
        Transcript, if one is known.
    turn_index : int or None
        Index of the turn that contains the utterance, if speakers are assigned by turns.
    """

    start: float
    end: float
    channel: int
    samples: np.ndarray
    speaker: str | None = None
    text: str | None = None
    turn_index: int | None = None

    @classmethod
    def from_samples(cls, samples: np.ndarray, start_sample: int, channel: int = 0) -> Self:
        """Build an utterance from 16 kHz `samples` that begin at index `start_sample` of the recording."""
        return cls(start_sample / SAMPLE_RATE, (start_sample + len(samples)) / SAMPLE_RATE, channel, samples)

    @property
    def start_sample(self) -> int:
        """Index of the first sample in the recording, at 16 kHz."""
        return round(self.start * SAMPLE_RATE)

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return self.end - self.start

    def split_at(self, indices: Sequence[int]) -> list[Self]:
        """Return the consecutive parts that start at 0 and at each of the increasing sample `indices`."""
        parts = np.split(self.samples, indices)
        return [
            replace(self, samples=part).shift_by(index)
            for index, part in zip([0, *indices], parts, strict=True)
        ]

    def shift_by(self, sample_count: int) -> Self:
        """Return a copy that starts `sample_count` samples later."""
        start_sample = self.start_sample + sample_count
        return replace(
            self, start=start_sample / SAMPLE_RATE, end=(start_sample + len(self.samples)) / SAMPLE_RATE
        )
