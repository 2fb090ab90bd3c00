"""Rejection of dial tones, which the detector can classify as speech but whose spectrum is stationary."""

from collections.abc import Iterable

import numpy as np

from mien.vad.config import HOP_LENGTH, VadConfig
from mien.vad.utterance import Utterance

_WINDOW = np.hanning(HOP_LENGTH).astype(np.float32)
_LAG_FRAMES = 2
_MAX_FRAME_PAIRS = 12
_FIRST_BIN = 2  # excludes the DC offset


def remove_tones(utterances: Iterable[Utterance], config: VadConfig) -> list[Utterance]:
    """Return the utterances whose spectral similarity is below `config.tone_similarity_threshold`."""
    return [
        utterance
        for utterance in utterances
        if _compute_spectral_similarity(utterance.samples) < config.tone_similarity_threshold
    ]


def _compute_spectral_similarity(samples: np.ndarray) -> float:
    """Compute the median correlation between the spectra of the loudest frame pairs, `_LAG_FRAMES` apart."""
    frames = samples[: len(samples) // HOP_LENGTH * HOP_LENGTH].reshape(-1, HOP_LENGTH)
    if len(frames) <= _LAG_FRAMES:
        return 1.0
    power = frames.var(axis=1)
    pair_power = np.minimum(power[:-_LAG_FRAMES], power[_LAG_FRAMES:])
    pair_count = max(1, min(_MAX_FRAME_PAIRS, len(frames) // 4))
    first_indices = np.argsort(-pair_power)[:pair_count]
    pairs = frames[np.array([first_indices, first_indices + _LAG_FRAMES])]
    spectra = np.sqrt(np.abs(np.fft.rfft(pairs * _WINDOW, norm="ortho")[..., _FIRST_BIN:]))
    spectra -= spectra.mean(axis=2, keepdims=True)
    spectra /= np.linalg.norm(spectra, axis=2, keepdims=True) + 1e-20
    correlations = (spectra[0] * spectra[1]).sum(axis=1)
    return np.sort(correlations)[len(correlations) // 2]
