"""Short-time energy and Teager energy."""

from functools import cache

import numpy as np

from mien.dsp.framing import Framing, build_hamming_window, resample_signal
from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import compute_maximum, map_blocks

_RELATIVE_ENERGY_FLOOR = 1e-10  # 100 dB below the maximum
_ABSOLUTE_ENERGY_FLOOR = 1e-20


def log_energy(signal: np.ndarray, rate: float, *, window: float = 0.025, hop: float = 0.010) -> np.ndarray:
    """Compute the log energy of each frame.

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

    Returns
    -------
    np.ndarray of float32, shape (frames,)
        Natural log of the sum of squares of each windowed frame at 16 kHz, floored 100 dB below the
        maximum. An all-zero signal gives -46.05.

    See Also
    --------
    band_energies : The same in five frequency bands.
    """
    return compute_floored_log(
        compute_frame_energy(resample_signal(signal, rate), Framing.from_seconds(window, hop))
    )


def teager_energy(
    signal: np.ndarray, rate: float, *, window: float = 0.025, hop: float = 0.010
) -> np.ndarray:
    """Compute the mean absolute Teager energy of each frame.

    The Teager operator is `s[t] ** 2 - s[t - 1] * s[t + 1]`, applied at 16 kHz. For a sinusoid
    `A * sin(w * t)`, with `w` in radians per sample, it equals `(A * sin(w)) ** 2`.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.025
        Length of the rectangular window in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds.

    Returns
    -------
    np.ndarray of float32, shape (frames,)
        Non-negative values in squared amplitude.
    """
    framing = Framing.from_seconds(window, hop)
    return framing.map_frames(
        lambda block, frame_count: _compute_teager_energy(block, framing.length, framing.hop, frame_count),
        resample_signal(signal, rate),
    )


def compute_floored_log(energies: np.ndarray) -> np.ndarray:
    """Compute the natural log with a floor 100 dB below the maximum, so the floor scales with the gain."""
    floor = max(_ABSOLUTE_ENERGY_FLOOR, _RELATIVE_ENERGY_FLOOR * compute_maximum(energies))
    return map_blocks(lambda block: np.log(np.maximum(block, floor)), energies)


def compute_frame_energy(samples: np.ndarray, framing: Framing) -> np.ndarray:
    """Compute the sum of squares of each Hamming-windowed frame of float32 `samples`."""
    weights = _build_squared_window(framing.length)
    return framing.map_frames(
        lambda block, frame_count: _sum_weighted_squares(block, weights, framing.hop, frame_count), samples
    )


@cache
def _build_squared_window(length: int) -> np.ndarray:
    return build_hamming_window(length) ** 2


@compile_kernel
def _sum_weighted_squares(samples: np.ndarray, weights: np.ndarray, hop: int, frame_count: int) -> np.ndarray:
    energies = np.empty(frame_count, np.float32)
    for frame_index in range(frame_count):
        frame, total = samples[frame_index * hop :], np.float32(0)
        for index in range(len(weights)):
            total += frame[index] * frame[index] * weights[index]
        energies[frame_index] = total
    return energies


@compile_kernel
def _compute_teager_energy(samples: np.ndarray, frame_length: int, hop: int, frame_count: int) -> np.ndarray:
    energies = np.empty(frame_count, np.float32)
    for frame_index in range(frame_count):
        frame, total = samples[frame_index * hop :], np.float32(0)
        for index in range(frame_length - 2):
            total += abs(frame[index + 1] * frame[index + 1] - frame[index] * frame[index + 2])
        energies[frame_index] = total / (frame_length - 2)
    return energies
