"""Pitch estimation from the peak of the real cepstrum."""

import numpy as np
from scipy import fft

from mien.dsp.framing import SHORT_TIME_FRAMING, Framing, pad_with_zeros, resample_signal
from mien.dsp.spectra import map_power_spectra
from mien.errors import UsageError

_SAMPLE_RATE = 8000  # the harmonics lie below 4 kHz, which is also the bandwidth of telephone speech
_VOICING_THRESHOLD = 0.2  # cepstral peak height that white noise exceeds in 1 frame of 200


def cepstral_pitch(
    signal: np.ndarray,
    rate: float,
    *,
    floor: float = 60,
    ceiling: float = 650,
    window: float = 0.050,
    hop: float = 0.010,
) -> np.ndarray:
    """Estimate the fundamental frequency of each frame from the peak of its real cepstrum.

    Frames are estimated independently, at 8 kHz. The analysis windows are centered on the 25 ms frames
    that `pitch` and `log_energy` use.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    floor : float, default=60
        Lowest pitch in Hz. It must exceed `2 / window`.
    ceiling : float, default=650
        Highest pitch in Hz, at most 2000.
    window : float, default=0.050
        Length of the Hamming window in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds.

    Returns
    -------
    np.ndarray of float32, shape (frames,)
        Pitch in Hz, or 0 where the cepstral peak is below the voicing threshold.

    See Also
    --------
    pitch : A tracker that also uses continuity between frames.

    References
    ----------
    A. M. Noll, "Cepstrum pitch determination", JASA 41(2), 1967.
    """
    framing = Framing(round(window * _SAMPLE_RATE), round(hop * _SAMPLE_RATE), _SAMPLE_RATE)
    if not 2 / window < floor < ceiling <= _SAMPLE_RATE / 4:
        raise UsageError(
            f"floor and ceiling must satisfy 2 / window < floor < ceiling <= {_SAMPLE_RATE // 4} Hz, "
            f"got window={window}, floor={floor} and ceiling={ceiling}"
        )
    min_lag, max_lag = int(_SAMPLE_RATE / ceiling), int(_SAMPLE_RATE / floor)
    fft_size = fft.next_fast_len(framing.length, real=True)

    def estimate_pitch(power: np.ndarray) -> np.ndarray:
        power += 1e-5 * power.mean(axis=1, keepdims=True) + np.float32(1e-30)
        cepstra = fft.irfft(np.log(power, out=power).astype(np.complex64), fft_size)
        peak_lags = min_lag + cepstra[:, min_lag : max_lag + 1].argmax(axis=1)
        frame_indices = np.arange(len(power))
        left, peak, right = (cepstra[frame_indices, peak_lags + offset] / 2 for offset in (-1, 0, 1))
        # Parabolic interpolation gives a fractional lag.
        lag_shifts = np.clip((right - left) / np.maximum(4 * peak - 2 * left - 2 * right, 1e-9), -0.5, 0.5)
        return np.where(peak > _VOICING_THRESHOLD, _SAMPLE_RATE / (peak_lags + lag_shifts), 0)

    samples = SHORT_TIME_FRAMING.pad_signal(resample_signal(signal, rate))
    downsampled = resample_signal(samples, SHORT_TIME_FRAMING.sample_rate, _SAMPLE_RATE)[: len(samples) // 2]
    padding = max(0, framing.length - SHORT_TIME_FRAMING.length // 2)  # aligns the frame centers
    padded = pad_with_zeros(downsampled, padding // 2, padding - padding // 2)
    return map_power_spectra(padded, framing, estimate_pitch, fft_size=fft_size)
