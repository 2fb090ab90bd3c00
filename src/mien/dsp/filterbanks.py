"""Mel and Bark filter banks for 16 kHz audio. This module must import neither SciPy nor Numba."""

from functools import cache

import numpy as np

from mien.media.audio import SAMPLE_RATE

_NYQUIST_HZ = SAMPLE_RATE / 2


def convert_hz_to_mel(frequencies: np.ndarray | float) -> np.ndarray:
    """Convert frequencies in Hz to the HTK mel scale, `1127 ln(1 + f / 700)`."""
    return 1127 * np.log1p(np.asarray(frequencies) / 700)


@cache
def build_slaney_filterbank(fft_size: int, filter_count: int) -> np.ndarray:
    """Build Slaney's mel filter bank, which librosa and Whisper use.

    The triangular filters have equal area and cover 0 to 8 kHz. Their spacing is linear below 1 kHz and
    logarithmic above.

    Parameters
    ----------
    fft_size : int
        FFT length in samples at 16 kHz.
    filter_count : int
        Number of filters.

    Returns
    -------
    np.ndarray of float32, shape (fft_size // 2 + 1, filter_count)
        Filter weights. The array is cached, so callers must not modify it.
    """
    log_step = np.log(6.4) / 27
    mel_edges = np.linspace(0, 15 + np.log(_NYQUIST_HZ / 1000) / log_step, filter_count + 2)
    edges = np.where(mel_edges < 15, mel_edges * 200 / 3, 1000 * np.exp((mel_edges - 15) * log_step))
    filters = _build_triangular_filters(_compute_bin_frequencies(fft_size), edges)
    return (filters * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


@cache
def build_htk_filterbank(fft_size: int, filter_count: int) -> np.ndarray:
    """Build HTK's unit-height filters, triangular on the mel scale, with shape (bins, filter_count)."""
    mel_edges = np.linspace(0, convert_hz_to_mel(_NYQUIST_HZ), filter_count + 2)
    bin_mels = convert_hz_to_mel(_compute_bin_frequencies(fft_size))
    return _build_triangular_filters(bin_mels, mel_edges).astype(np.float32)


def compute_bark_center_frequencies(band_count: int) -> np.ndarray:
    """Compute center frequencies in Hz, evenly spaced in Bark from 0 to the Nyquist frequency."""
    return 600 * np.sinh(np.linspace(0, np.arcsinh(_NYQUIST_HZ / 600), band_count))


@cache
def build_bark_filterbank(fft_size: int, band_count: int) -> np.ndarray:
    """Build Hermansky's critical-band filters, with shape (bins, band_count).

    Each filter is flat over one Bark, with slopes of 10 dB per Bark below and 25 dB per Bark above.
    """
    frequencies = _compute_bin_frequencies(fft_size)
    centers = compute_bark_center_frequencies(band_count)
    bark_offsets = 6 * (np.arcsinh(frequencies / 600)[:, None] - np.arcsinh(centers / 600))
    log_gains = np.minimum(0, np.minimum(bark_offsets + 0.5, -2.5 * (bark_offsets - 0.5)))
    is_in_band = (bark_offsets >= -2.5) & (bark_offsets <= 1.3)
    return np.where(is_in_band, 10**log_gains, 0).astype(np.float32)


def _compute_bin_frequencies(fft_size: int) -> np.ndarray:
    return np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)


def _build_triangular_filters(frequencies: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Evaluate at `frequencies` one unit-height triangle for every three consecutive `edges`."""
    widths = np.diff(edges)
    rising_slopes = (frequencies[:, None] - edges[:-2]) / widths[:-1]
    falling_slopes = (edges[2:] - frequencies[:, None]) / widths[1:]
    return np.maximum(0, np.minimum(rising_slopes, falling_slopes))
