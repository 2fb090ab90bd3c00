"""Enhanced autocorrelation (EAC), the multipitch representation of Tolonen and Karjalainen."""

import numpy as np
from scipy import fft

from mien.dsp.framing import Framing, resample_signal
from mien.dsp.spectra import map_power_spectra
from mien.runtime.jit import compile_kernel

EAC_SAMPLE_RATE = 22050
"""The sample rate in the paper. A lag of `n` samples is a pitch of `22050 / n` Hz."""
EAC_FRAMING = Framing(1024, 512, EAC_SAMPLE_RATE)


def eac(
    signal: np.ndarray, rate: float, *, window: int = 1024, hop: int = 512, power: float = 1 / 3
) -> np.ndarray:
    """Compute the enhanced autocorrelation of each frame.

    With `c = max(0, Re IFFT(|FFT(frame)| ** power))`, the result is `max(0, c[n] - c[n / 2])`, where `c` is
    interpolated for odd `n`. The subtraction removes the peaks at even multiples of a pitch period.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : int, default=1024
        Length of the Hamming window in samples at 22.05 kHz.
    hop : int, default=512
        Distance between frame starts in samples at 22.05 kHz.
    power : float, default=1/3
        Exponent of the magnitude spectrum. Audacity uses 2/3, and 2 gives the circular autocorrelation.

    Returns
    -------
    np.ndarray of float32, shape (frames, window // 2)
        Non-negative values by lag. Lag `n` corresponds to a pitch of `22050 / n` Hz.

    References
    ----------
    S. Meudt and F. Schwenker, "Enhanced autocorrelation in real world emotion recognition", ICMI 2014.

    T. Tolonen and M. Karjalainen, "A computationally efficient multipitch analysis model", IEEE
    Transactions on Speech and Audio Processing 8(6), 2000.
    """

    def compute_eac(spectra: np.ndarray) -> np.ndarray:
        return _enhance_autocorrelation(_compute_autocorrelation(spectra, window, power))

    samples = resample_signal(signal, rate, EAC_SAMPLE_RATE)
    return map_power_spectra(samples, Framing(window, hop, EAC_SAMPLE_RATE), compute_eac)


def compute_eac_stages(
    frame: np.ndarray, *, power: float = 1 / 3
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the clipped autocorrelation, its time-doubled copy and the EAC of one frame at 22.05 kHz."""
    length = len(frame)
    framing = Framing(length, length, EAC_SAMPLE_RATE)
    autocorrelation = map_power_spectra(
        frame, framing, lambda spectra: _compute_autocorrelation(spectra, length, power)
    )
    clipped = np.maximum(autocorrelation[0, : length // 2], 0)
    lags = np.arange(length // 2)
    return clipped, np.interp(lags / 2, lags, clipped), _enhance_autocorrelation(autocorrelation)[0]


def _compute_autocorrelation(power_spectra: np.ndarray, frame_length: int, exponent: float) -> np.ndarray:
    """Compute the generalized autocorrelation, overwriting `power_spectra`."""
    # exp and log are vectorized on every CPU, unlike a fractional power.
    with np.errstate(divide="ignore"):
        np.log(power_spectra, out=power_spectra)
    power_spectra *= np.float32(exponent / 2)
    return fft.irfft(np.exp(power_spectra, out=power_spectra).astype(np.complex64), frame_length)


@compile_kernel
def _enhance_autocorrelation(autocorrelations: np.ndarray) -> np.ndarray:
    """Subtract from each row its clipped, time-doubled copy, and clip the difference at zero."""
    zero, half, lag_count = np.float32(0), np.float32(0.5), autocorrelations.shape[1] // 2
    enhanced = np.empty((len(autocorrelations), lag_count), np.float32)
    for frame_index in range(len(autocorrelations)):
        curve, row = autocorrelations[frame_index], enhanced[frame_index]
        for lag in range(lag_count):
            doubled = half * (max(curve[lag >> 1], zero) + max(curve[(lag + 1) >> 1], zero))
            row[lag] = max(curve[lag] - doubled, zero)
    return enhanced
