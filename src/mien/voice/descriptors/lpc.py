"""Linear prediction by the autocorrelation method."""

import numpy as np

from mien.dsp.framing import Framing, build_hamming_window, resample_signal
from mien.errors import UsageError
from mien.runtime.jit import compile_kernel


def lpc(
    signal: np.ndarray, rate: float, *, order: int = 12, window: float = 0.040, hop: float = 0.020
) -> np.ndarray:
    """Compute the linear prediction coefficients of each frame by the autocorrelation method.

    The model is `s[t] ≈ a1 * s[t - 1] + ... + ap * s[t - p]` at 16 kHz. `librosa.lpc` uses Burg's method
    and the opposite sign.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    order : int, default=12
        Number of coefficients `p`: at least 1, and less than the window length in samples.
    window : float, default=0.040
        Length of the Hamming window in seconds.
    hop : float, default=0.020
        Distance between frame starts in seconds.

    Returns
    -------
    np.ndarray of float32, shape (frames, order)
        The coefficients `a1` to `ap`. An all-zero frame gives zeros.

    References
    ----------
    S. Meudt and F. Schwenker, "Enhanced autocorrelation in real world emotion recognition", ICMI 2014.
    """
    framing = Framing.from_seconds(window, hop)
    if not 0 < order < framing.length:
        raise UsageError(
            f"order must be between 1 and {framing.length - 1} for window={window} s, got {order}"
        )
    hamming_window = build_hamming_window(framing.length)

    def compute_coefficients(block: np.ndarray, frame_count: int) -> np.ndarray:
        return solve_levinson_durbin(
            _autocorrelate_frames(block, hamming_window, framing.hop, frame_count, order)
        )

    return framing.map_frames(compute_coefficients, resample_signal(signal, rate))


@compile_kernel
def _autocorrelate_frames(
    samples: np.ndarray, window: np.ndarray, hop: int, frame_count: int, max_lag: int
) -> np.ndarray:
    """Compute the autocorrelation of each windowed frame at lags 0 to `max_lag`."""
    # Double precision is required: band-limited speech makes the normal equations ill-conditioned.
    frame_length = len(window)
    autocorrelations, windowed = np.empty((frame_count, max_lag + 1)), np.zeros(frame_length + max_lag)
    for frame_index in range(frame_count):
        frame = samples[frame_index * hop :]
        for index in range(frame_length):
            windowed[index] = np.float64(frame[index]) * window[index]
        for lag in range(max_lag + 1):
            shifted, total = windowed[lag:], 0.0
            for index in range(frame_length):
                total += windowed[index] * shifted[index]
            autocorrelations[frame_index, lag] = total
    return autocorrelations


@compile_kernel
def solve_levinson_durbin(autocorrelations: np.ndarray) -> np.ndarray:
    """Convert autocorrelations of shape (frames, p + 1) to predictor coefficients of shape (frames, p)."""
    frame_count, order = len(autocorrelations), autocorrelations.shape[1] - 1
    coefficients, taps = np.empty((frame_count, order), np.float32), np.empty(order)
    for frame_index in range(frame_count):
        autocorrelation = autocorrelations[frame_index]
        prediction_error = autocorrelation[0]
        taps[:] = 0
        for step in range(order):
            if prediction_error <= 1e-13 * autocorrelation[0]:  # further taps would fit rounding errors
                break
            residual = autocorrelation[step + 1]
            for index in range(step):
                residual -= taps[index] * autocorrelation[step - index]
            reflection = residual / prediction_error
            for index in range((step + 1) // 2):
                tap, mirrored_tap = taps[index], taps[step - 1 - index]
                taps[index] = tap - reflection * mirrored_tap
                taps[step - 1 - index] = mirrored_tap - reflection * tap
            taps[step] = reflection
            prediction_error *= 1 - reflection * reflection
        for index in range(order):
            coefficients[frame_index, index] = taps[index]
    return coefficients
