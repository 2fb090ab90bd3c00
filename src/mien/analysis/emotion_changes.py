"""Detection of a change of emotion within an utterance, where no pause marks it.

Scoring both sides of every possible boundary would multiply the cost of the encoder. A spectral change
detector therefore proposes at most one boundary, and the model's scores of the two parts confirm it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.dsp.stft import compute_magnitude_spectra

_WINDOW_LENGTH, _HOP_LENGTH = 640, 320
_FRAME_RATE = 50
# FFT bins of 25 Hz: single bins over the range of the fundamental frequency, then wide bands up to 4 kHz.
_BAND_EDGES = (*range(3, 22), 28, 40, 60, 90, 130, 160)
_MIN_PART_FRAMES = 50
_MIN_UTTERANCE_FRAMES = 120


@dataclass(frozen=True, kw_only=True)
class EmotionChangeConfig:
    """Thresholds of the detector, selected with `benchmarks/emotion_change.py`.

    Attributes
    ----------
    min_spectral_distance : float
        Minimum RMS difference between the parts' log mean spectra, scaled by the square root of
        ``left * right / (left + right)`` for their durations in seconds. It bounds the extra scoring.
    min_score_distance : float
        Minimum total variation distance between the parts' probabilities.
    """

    min_spectral_distance: float = 0.95
    min_score_distance: float = 0.55


DEFAULT_EMOTION_CHANGE_CONFIG = EmotionChangeConfig()


def propose_boundary(
    samples: np.ndarray, config: EmotionChangeConfig = DEFAULT_EMOTION_CHANGE_CONFIG
) -> int | None:
    """Find the sample index at which the long-term spectrum changes most.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
        One utterance at 16 kHz.
    config : EmotionChangeConfig

    Returns
    -------
    int or None
        None if the change is too small, or the utterance is shorter than 2.4 s.
    """
    if len(samples) < _MIN_UTTERANCE_FRAMES * _HOP_LENGTH:
        return None
    magnitudes = compute_magnitude_spectra(sliding_window_view(samples, _WINDOW_LENGTH)[::_HOP_LENGTH])
    bands = np.sqrt(np.add.reduceat(magnitudes**2, _BAND_EDGES, axis=1, dtype=np.float64)[:, :-1])
    sums = (bands + 1e-12).cumsum(axis=0)
    left_counts = np.arange(_MIN_PART_FRAMES, len(bands) - _MIN_PART_FRAMES)
    right_counts = len(bands) - left_counts
    left_means = sums[left_counts - 1] / left_counts[:, None]
    right_means = (sums[-1] - sums[left_counts - 1]) / right_counts[:, None]
    effective_seconds = left_counts * right_counts / len(bands) / _FRAME_RATE
    distances = np.sqrt((np.log(left_means / right_means) ** 2).mean(axis=1) * effective_seconds)
    if distances.max() < config.min_spectral_distance:
        return None
    return int(left_counts[distances.argmax()]) * _HOP_LENGTH + _HOP_LENGTH // 2


def is_emotion_change(
    first: np.ndarray, second: np.ndarray, config: EmotionChangeConfig = DEFAULT_EMOTION_CHANGE_CONFIG
) -> bool:
    """Return whether two parts' probabilities have different labels, and are far enough apart."""
    distance = np.abs(first - second).sum() / 2
    return bool(first.argmax() != second.argmax() and distance >= config.min_score_distance)
