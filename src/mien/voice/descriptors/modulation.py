"""The modulation spectrum: the spectrum of each mel band's power envelope."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.dsp.filterbanks import build_slaney_filterbank
from mien.dsp.framing import SHORT_TIME_FRAMING, Framing, resample_signal
from mien.dsp.spectra import compute_fft_size, map_power_spectra
from mien.errors import UsageError
from mien.storage.large_arrays import compute_maximum, map_blocks

MODULATION_FREQUENCIES_HZ = (2, 4, 6, 8, 10, 12, 14, 16)


def modulation_spectrum(
    signal: np.ndarray, rate: float, *, window: float = 0.2, hop: float = 0.1, filters: int = 8
) -> np.ndarray:
    """Compute the modulation spectrum of each frame in mel bands.

    Each frame is divided into `N` subframes of 25 ms every 10 ms. With `e` the power of one mel band over
    the subframes, the result is `10 * log10(|DFT(e - mean(e))| / N)` at 2, 4, ..., 16 Hz.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.2
        Frame length in seconds, at least 0.035. The frequency resolution is about `1 / window` Hz.
    hop : float, default=0.1
        Distance between frame starts in seconds. It must be a multiple of 0.01.
    filters : int, default=8
        Number of Slaney mel filters from 0 to 8 kHz.

    Returns
    -------
    np.ndarray of float32, shape (frames, filters, 8)
        Decibels by frame, mel band and modulation frequency, floored 100 dB below the maximum.

    References
    ----------
    S. Meudt and F. Schwenker, "Enhanced autocorrelation in real world emotion recognition", ICMI 2014.
    """
    framing = Framing.from_seconds(window, hop)
    subframe_count = SHORT_TIME_FRAMING.count_frames(framing.length)
    if subframe_count < 2:
        raise UsageError(f"window must be at least 0.035 s, got {window}")
    if framing.hop % SHORT_TIME_FRAMING.hop:
        raise UsageError(f"hop must be a multiple of 0.01 s, got {hop}")
    samples = framing.pad_signal(resample_signal(signal, rate))
    fft_size = compute_fft_size(SHORT_TIME_FRAMING.length)
    filterbank = build_slaney_filterbank(fft_size, filters)
    mel_power = map_power_spectra(
        samples, SHORT_TIME_FRAMING, lambda power: power @ filterbank, fft_size=fft_size
    )
    subframe_hop = framing.hop // SHORT_TIME_FRAMING.hop

    def compute_magnitudes(block: np.ndarray) -> np.ndarray:
        envelopes = sliding_window_view(block, subframe_count, axis=0)[::subframe_hop]
        spectra = envelopes.reshape(-1, subframe_count) @ _build_modulation_dft_matrix(subframe_count)
        return np.abs(spectra.view(np.complex64)).reshape(-1, filters, len(MODULATION_FREQUENCIES_HZ))

    used_subframe_count = (framing.count_frames(len(samples)) - 1) * subframe_hop + subframe_count
    magnitudes = map_blocks(compute_magnitudes, mel_power[:used_subframe_count], subframe_count, subframe_hop)
    floor = max(1e-20, 1e-10 * compute_maximum(magnitudes))
    return map_blocks(lambda block: 10 * np.log10(np.maximum(block, floor)), magnitudes)


@cache
def _build_modulation_dft_matrix(subframe_count: int) -> np.ndarray:
    """Build the DFT matrix for the modulation frequencies, with interleaved real and imaginary columns.

    The matrix also subtracts the envelope's mean, which would otherwise leak into every low bin.
    """
    subframe_times = np.arange(subframe_count) * SHORT_TIME_FRAMING.hop / SHORT_TIME_FRAMING.sample_rate
    basis = np.exp(-2j * np.pi * np.outer(subframe_times, MODULATION_FREQUENCIES_HZ))
    return ((basis - basis.mean(axis=0)) / subframe_count).astype(np.complex64).view(np.float32)
