"""The zero-crossing rate."""

import numpy as np

from mien.dsp.framing import Framing, resample_signal
from mien.runtime.jit import compile_kernel


def zero_crossing_rate(
    signal: np.ndarray, rate: float, *, window: float = 0.025, hop: float = 0.010
) -> np.ndarray:
    """Compute the zero-crossing rate of each frame.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.025
        Frame length in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds.

    Returns
    -------
    np.ndarray of float32, shape (frames,)
        Sign changes per sample at 16 kHz, from 0 to 1. A sinusoid of `f` Hz gives `f / 8000`.
    """
    framing = Framing.from_seconds(window, hop)
    return framing.map_frames(
        lambda block, frame_count: _compute_crossing_rates(block, framing.length, framing.hop, frame_count),
        resample_signal(signal, rate),
    )


@compile_kernel
def _compute_crossing_rates(samples: np.ndarray, frame_length: int, hop: int, frame_count: int) -> np.ndarray:
    crossing_rates = np.empty(frame_count, np.float32)
    for frame_index in range(frame_count):
        frame, crossing_count = samples[frame_index * hop :], np.float32(0)
        for index in range(frame_length - 1):
            crossing_count += np.float32((frame[index] < 0) != (frame[index + 1] < 0))
        crossing_rates[frame_index] = crossing_count / frame_length
    return crossing_rates
