"""Whisper's log-mel front end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.dsp.filterbanks import build_slaney_filterbank
from mien.dsp.stft import compute_magnitude_spectra

MEL_BAND_COUNT = 80
HOP_LENGTH = 160
WINDOW_LENGTH = 400
TARGET_RMS = 0.1


def compute_log_mel(samples: np.ndarray) -> np.ndarray:
    """Compute Whisper's input after removing the DC offset and scaling to an RMS of 0.1.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        Mono float32 audio at 16 kHz.

    Returns
    -------
    ndarray of shape (frames, 80)
        Log-mel spectrogram at 100 frames per second, limited to a dynamic range of 80 dB.
    """
    samples = samples - samples.mean()
    samples *= TARGET_RMS / max(np.sqrt(np.dot(samples, samples) / len(samples)), 1e-12)
    padding = WINDOW_LENGTH // 2
    padded = np.concatenate([samples[padding:0:-1], samples, samples[-2 : -2 - padding : -1]])
    magnitudes = compute_magnitude_spectra(sliding_window_view(padded, WINDOW_LENGTH)[:-1:HOP_LENGTH])
    filterbank = build_slaney_filterbank(WINDOW_LENGTH, MEL_BAND_COUNT)
    log_power = np.log10(np.square(magnitudes) @ filterbank + 1e-10)
    return (np.maximum(log_power, log_power.max() - 8) + 4) / 4
