"""Short-time power spectra, computed in batches of frames that fit in the CPU cache."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from mien.dsp.framing import Framing, build_hamming_window
from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import map_blocks

_VALUES_PER_BATCH = 1 << 16
_BATCHES_PER_BLOCK = 16


def map_power_spectra(
    samples: np.ndarray,
    framing: Framing,
    transform: Callable[[np.ndarray], np.ndarray],
    *,
    fft_size: int | None = None,
    periodic: bool = False,
    preemphasis: float = 0.0,
) -> np.ndarray:
    """Apply a function to the power spectra of Hamming-windowed frames, batch by batch.

    Parameters
    ----------
    samples : np.ndarray of float32, shape (samples,)
        Validated signal.
    framing : Framing
        Frame length and hop.
    transform : callable
        Maps power spectra of shape (batch_frames, fft_size // 2 + 1) to an array of shape
        (batch_frames, ...). It may overwrite its argument.
    fft_size : int, optional
        FFT length. The default is the frame length.
    periodic : bool
        Use a periodic window in place of a symmetric one.
    preemphasis : float
        Pre-emphasis coefficient, applied within each frame as in HTK.

    Returns
    -------
    np.ndarray of float32, shape (frames, ...)
        The concatenated outputs of `transform`.
    """
    samples = framing.pad_signal(samples)
    fft_size = fft_size or framing.length
    window = build_hamming_window(framing.length, periodic=periodic)
    batch_size = min(framing.count_frames(len(samples)), max(1, _VALUES_PER_BATCH // fft_size))
    frame_buffer = np.zeros((batch_size, fft_size), np.float32)
    power_buffer = np.empty((batch_size, fft_size // 2 + 1), np.float32)

    def transform_block(block: np.ndarray) -> np.ndarray:
        frame_count = framing.count_frames(len(block))
        output = None
        for start in range(0, frame_count, batch_size):
            frames, power = frame_buffer[: frame_count - start], power_buffer[: frame_count - start]
            _window_frames(block[start * framing.hop :], framing.hop, window, np.float32(preemphasis), frames)
            _compute_squared_magnitudes(fft.rfft(frames).view(np.float32).ravel(), power.ravel())
            batch = transform(power)
            if output is None:
                output = np.empty((frame_count, *batch.shape[1:]), np.float32)
            output[start : start + len(frames)] = batch
        assert output is not None
        return output

    frames_per_block = _BATCHES_PER_BLOCK * batch_size
    return map_blocks(
        transform_block, samples, framing.length, framing.hop, frames_per_block=frames_per_block
    )


def compute_fft_size(frame_length: int) -> int:
    """Return the smallest power of two that is at least `frame_length`."""
    return 1 << (frame_length - 1).bit_length()


@compile_kernel
def _window_frames(
    samples: np.ndarray, hop: int, window: np.ndarray, preemphasis: np.float32, out: np.ndarray
) -> None:
    """Write pre-emphasized, windowed frames to the rows of `out`."""
    for frame_index in range(len(out)):
        frame, row = samples[frame_index * hop :], out[frame_index]
        row[0] = (frame[0] - preemphasis * frame[0]) * window[0]
        frame_tail, window_tail, row_tail = frame[1:], window[1:], row[1:]
        for index in range(len(window_tail)):
            row_tail[index] = (frame_tail[index] - preemphasis * frame[index]) * window_tail[index]


@compile_kernel
def _compute_squared_magnitudes(interleaved: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` the squared magnitudes of interleaved real and imaginary parts."""
    for index in range(len(out)):
        real, imaginary = interleaved[2 * index], interleaved[2 * index + 1]
        out[index] = real * real + imaginary * imaginary
