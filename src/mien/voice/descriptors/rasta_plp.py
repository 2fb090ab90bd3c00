"""Perceptual linear prediction (PLP) with the RASTA filter."""

from functools import cache

import numpy as np
from scipy import fft

from mien.dsp.filterbanks import build_bark_filterbank, compute_bark_center_frequencies
from mien.dsp.framing import Framing, resample_signal
from mien.dsp.spectra import compute_fft_size, map_power_spectra
from mien.errors import UsageError
from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import compute_maximum, map_blocks
from mien.voice.descriptors.lpc import solve_levinson_durbin

_LOUDNESS_EXPONENT = 0.33
_RASTA_HISTORY_FRAMES = 4


def rasta_plp(
    signal: np.ndarray,
    rate: float,
    *,
    order: int = 21,
    bands: int = 24,
    window: float = 0.025,
    hop: float = 0.010,
    rasta: bool = True,
) -> np.ndarray:
    """Compute the RASTA-PLP coefficients of each frame.

    The log power in each critical band is band-pass filtered along time, which removes a fixed channel
    response. The result is exponentiated, weighted for equal loudness, raised to the power 0.33 and
    modeled by linear prediction.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    order : int, default=21
        Number of predictor coefficients, between 1 and `bands - 1`.
    bands : int, default=24
        Number of critical bands, evenly spaced in Bark from 0 to 8 kHz.
    window : float, default=0.025
        Length of the Hamming window in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds.
    rasta : bool, default=True
        Apply the RASTA filter. False gives plain PLP, which depends on the channel.

    Returns
    -------
    np.ndarray of float32, shape (frames, order)
        Predictor coefficients of the auditory spectrum, with the sign convention of `lpc`.

    References
    ----------
    H. Hermansky and N. Morgan, "RASTA processing of speech", IEEE Transactions on Speech and Audio
    Processing 2(4), 1994.

    S. Meudt and F. Schwenker, "Enhanced autocorrelation in real world emotion recognition", ICMI 2014.
    """
    if not 0 < order < bands:
        raise UsageError(f"order must be between 1 and {bands - 1} for bands={bands}, got {order}")
    framing = Framing.from_seconds(window, hop)
    fft_size = compute_fft_size(framing.length)
    filterbank = build_bark_filterbank(fft_size, bands)
    samples = resample_signal(signal, rate)
    band_power = map_power_spectra(samples, framing, lambda power: power @ filterbank, fft_size=fft_size)
    floor = max(1e-30, 1e-10 * compute_maximum(band_power))
    rasta_filter = RastaFilter(bands)

    def compute_coefficients(block: np.ndarray) -> np.ndarray:
        log_power = np.log(np.maximum(block, floor))
        if rasta:
            log_power = rasta_filter.process_block(log_power)
        loudness = np.exp(_LOUDNESS_EXPONENT * log_power)
        return solve_levinson_durbin(loudness @ _build_autocorrelation_matrix(bands, order))

    return map_blocks(compute_coefficients, band_power)


class RastaFilter:
    """A band-pass filter along time for `band_count` bands, starting from the first frame's steady state."""

    def __init__(self, band_count: int) -> None:
        self._state = np.zeros(band_count)
        self._history: np.ndarray | None = None

    def process_block(self, log_power: np.ndarray) -> np.ndarray:
        """Filter the next frames, of shape (frames, bands)."""
        if self._history is None:
            self._history = log_power[:1].repeat(_RASTA_HISTORY_FRAMES, axis=0)
        extended = np.concatenate([self._history, log_power])
        self._history = extended[-_RASTA_HISTORY_FRAMES:]
        return _apply_rasta_filter(extended, self._state)


@compile_kernel
def _apply_rasta_filter(log_power: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Filter the rows of `log_power` after the first four, which are the history, and update `state`."""
    filtered = np.empty_like(log_power[_RASTA_HISTORY_FRAMES:])
    for frame_index in range(len(filtered)):
        lag0, lag1 = log_power[frame_index + 4], log_power[frame_index + 3]
        lag3, lag4 = log_power[frame_index + 1], log_power[frame_index]
        for band in range(len(state)):
            slope = 0.2 * (lag0[band] - lag4[band]) + 0.1 * (lag1[band] - lag3[band])
            state[band] = slope + 0.94 * state[band]
            filtered[frame_index, band] = state[band]
    return filtered


@cache
def _build_autocorrelation_matrix(band_count: int, order: int) -> np.ndarray:
    """Combine the equal-loudness weighting and the inverse DFT. The edge bands copy their neighbors."""
    squared_hz = compute_bark_center_frequencies(band_count) ** 2
    equal_loudness = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    source_bands = [1, *range(1, band_count - 1), band_count - 2]
    weighting = np.diag(equal_loudness**_LOUDNESS_EXPONENT)[:, source_bands]
    return np.ascontiguousarray(fft.irfft(weighting)[:, : order + 1])
