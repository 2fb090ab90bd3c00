"""The interface of frame-level speech detectors, and their construction by name."""

from typing import Protocol

import numpy as np

from mien.vad.config import VadConfig


class SpeechDetector(Protocol):
    """A causal, stateful detector for one channel.

    Attributes
    ----------
    min_probability_sum : float
        Minimum sum of the speech probabilities of an utterance's frames.
    """

    min_probability_sum: float

    def compute_probabilities(self, frames: np.ndarray, is_loud: np.ndarray) -> np.ndarray:
        """Compute the speech probability of the next frames.

        Parameters
        ----------
        frames : np.ndarray, shape (frame_count, FRAME_LENGTH)
            Consecutive frames after gain control.
        is_loud : np.ndarray of bool, shape (frame_count,)
            Whether a frame is near the recent peak and well above the noise floor.

        Returns
        -------
        np.ndarray, shape (frame_count,)
        """
        ...


def build_detector(name: str, config: VadConfig) -> SpeechDetector:
    """Build the detector `silero` or `voicing`, importing only the libraries that it needs."""
    if name == "voicing":
        from mien.vad.voicing import VoicingDetector

        return VoicingDetector()
    from mien.vad.silero import SileroDetector

    return SileroDetector(config)
