"""The result of every audio decoder: blocks of float32 samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

_MAX_BLOCK_SECONDS = 8
_MAX_BLOCK_VALUES = 1 << 20


@dataclass
class DecodedAudio:
    """A lazily decoded audio stream.

    Attributes
    ----------
    sample_rate : int
        Sample rate of `blocks`, in Hz.
    channel_count : int
        Number of channels in `blocks`.
    blocks : Iterator[np.ndarray]
        Float32 blocks of shape (samples, channel_count).
    header_duration : float or None
        Duration in seconds that the header declares, if the format stores it exactly.
    estimated_duration : float or None
        FFmpeg's estimate in seconds, which may derive from the bit rate.
    decode_errors : list of str
        One entry per error that was skipped. Complete once `blocks` is exhausted.
    warnings : list of str
        Messages about the format. Complete once `blocks` is exhausted.
    stream_channel_counts : tuple of int
        Number of channels in `blocks` from each audio stream of a container. Empty for other input.
    close : callable
        Releases the decoder.
    """

    sample_rate: int
    channel_count: int
    blocks: Iterator[np.ndarray]
    header_duration: float | None = None
    estimated_duration: float | None = None
    decode_errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stream_channel_counts: tuple[int, ...] = ()
    close: Callable[[], None] = lambda: None


def convert_to_float32(samples: np.ndarray) -> np.ndarray:
    """Convert PCM `samples` of any real dtype to float32 with a full scale of 1."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return samples.astype(np.float32, copy=False)
    # No PCM format has 64 bits: int64 results from a Python list of 16-bit values.
    bit_depth = 16 if samples.dtype.itemsize == 8 else 8 * samples.dtype.itemsize
    full_scale = 2.0 ** (bit_depth - 1)
    signed_samples = samples - full_scale if samples.dtype.kind == "u" else samples
    return (signed_samples / np.float32(full_scale)).astype(np.float32)


def compute_block_size(sample_rate: int, channel_count: int) -> int:
    return max(1, min(_MAX_BLOCK_SECONDS * sample_rate, _MAX_BLOCK_VALUES // max(1, channel_count)))
