"""Magnitude spectra for the neural networks. This module must import neither SciPy nor Numba."""

from functools import cache

import numpy as np


@cache
def _build_scaled_hann_window(length: int) -> np.ndarray:
    return length * np.hanning(length + 1)[:-1].astype(np.float32)


def compute_magnitude_spectra(frames: np.ndarray) -> np.ndarray:
    """Compute the unnormalized magnitude spectrum of each frame under a periodic Hann window.

    Parameters
    ----------
    frames : np.ndarray of float32, shape (..., frame_length)

    Returns
    -------
    np.ndarray of float32, shape (..., frame_length // 2 + 1)
    """
    # Without `norm`, NumPy computes in double precision and is several times slower.
    # The window's scale cancels the normalization.
    return np.abs(np.fft.rfft(frames * _build_scaled_hann_window(frames.shape[-1]), norm="forward"))
