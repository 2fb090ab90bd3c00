"""Mel-frequency cepstral coefficients (MFCC), in the librosa and HTK conventions."""

from functools import cache

import numpy as np
from scipy import fft

from mien.dsp.filterbanks import build_htk_filterbank, build_slaney_filterbank
from mien.dsp.framing import Framing, resample_signal
from mien.dsp.spectra import compute_fft_size, map_power_spectra
from mien.storage.large_arrays import compute_maximum, map_blocks

_RELATIVE_FLOOR = 1e-8  # 80 dB for powers


def mfcc(
    signal: np.ndarray, rate: float, *, window: float = 0.040, hop: float = 0.020, filters: int = 20
) -> np.ndarray:
    """Compute mel-frequency cepstral coefficients with librosa's conventions.

    The coefficients are the orthonormal DCT-II of the power in Slaney mel bands from 0 to 8 kHz, in
    decibels floored 80 dB below the maximum over the signal.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.040
        Length of the periodic Hamming window in seconds.
    hop : float, default=0.020
        Distance between frame starts in seconds.
    filters : int, default=20
        Number of mel filters, which is also the number of coefficients.

    Returns
    -------
    np.ndarray of float32, shape (frames, filters)
        Coefficients in dB, starting with C0.

    See Also
    --------
    htk_mfcc : The same with HTK's conventions.

    References
    ----------
    S. Meudt and F. Schwenker, "Enhanced autocorrelation in real world emotion recognition", ICMI 2014.
    """
    framing = Framing.from_seconds(window, hop)
    filterbank = build_slaney_filterbank(framing.length, filters)
    samples = resample_signal(signal, rate)
    mel_power = map_power_spectra(samples, framing, lambda power: power @ filterbank, periodic=True)
    return _compute_cepstra(mel_power, 1e-10, _build_decibel_dct_matrix(filters))


def htk_mfcc(
    signal: np.ndarray,
    rate: float,
    *,
    window: float = 0.025,
    hop: float = 0.010,
    filters: int = 26,
    count: int = 12,
    emphasis: float = 0.97,
    lifter: int = 22,
) -> np.ndarray:
    """Compute mel-frequency cepstral coefficients with HTK's conventions.

    The coefficients are the liftered DCT-II of the natural log of the magnitude in HTK mel bands from 0 to
    8 kHz.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.025
        Length of the Hamming window in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds.
    filters : int, default=26
        Number of mel filters.
    count : int, default=12
        Number of coefficients. It must be less than `filters`.
    emphasis : float, default=0.97
        Pre-emphasis coefficient, applied within each frame. 0 disables pre-emphasis.
    lifter : int, default=22
        Parameter `L` of the lifter `1 + L / 2 * sin(pi * n / L)`. 0 disables liftering.

    Returns
    -------
    np.ndarray of float32, shape (frames, count)
        Coefficients 1 to `count`. C0 is omitted, so the result does not depend on the gain.

    See Also
    --------
    mfcc : The same with librosa's conventions.

    References
    ----------
    S. Haq, P. J. B. Jackson and J. Edge, "Audio-visual feature selection and reduction for emotion
    classification", AVSP 2008.
    """
    framing = Framing.from_seconds(window, hop)
    fft_size = compute_fft_size(framing.length)
    filterbank = build_htk_filterbank(fft_size, filters)
    samples = resample_signal(signal, rate)
    magnitudes = map_power_spectra(
        samples, framing, lambda power: np.sqrt(power) @ filterbank, fft_size=fft_size, preemphasis=emphasis
    )
    return _compute_cepstra(magnitudes, 1e-15, _build_liftered_dct_matrix(filters, count, lifter))


def _compute_cepstra(mel_spectra: np.ndarray, absolute_floor: float, dct_matrix: np.ndarray) -> np.ndarray:
    """Multiply the floored log of `mel_spectra`, of shape (frames, filters), by `dct_matrix`."""
    floor = max(absolute_floor, _RELATIVE_FLOOR * compute_maximum(mel_spectra))
    return map_blocks(lambda block: np.log(np.maximum(block, floor)) @ dct_matrix, mel_spectra)


@cache
def _build_decibel_dct_matrix(filter_count: int) -> np.ndarray:
    """Build a DCT matrix that also converts natural logs of power to decibels."""
    return (fft.dct(np.eye(filter_count), norm="ortho") * 10 / np.log(10)).astype(np.float32)


@cache
def _build_liftered_dct_matrix(filter_count: int, coefficient_count: int, lifter: int) -> np.ndarray:
    orders = np.arange(1, coefficient_count + 1)
    weights = 1 + lifter / 2 * np.sin(np.pi * orders / lifter) if lifter else 1
    return (fft.dct(np.eye(filter_count), norm="ortho")[:, orders] * weights).astype(np.float32)
