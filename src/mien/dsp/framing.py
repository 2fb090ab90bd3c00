"""Signal validation, resampling and framing, shared by all voice descriptors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import soxr

from mien.errors import UsageError
from mien.media.audio import SAMPLE_RATE
from mien.media.decoded_audio import convert_to_float32
from mien.storage.large_arrays import concatenate_blocks, is_file_backed, iter_blocks, map_blocks

_MAX_SIGNAL_ENERGY = 1e30


def validate_signal(signal: np.ndarray) -> np.ndarray:
    """Return `signal` as contiguous float32 samples. The Numba kernels do no validation of their own.

    Raises
    ------
    UsageError
        If `signal` is not one-dimensional, real and finite.
    """
    samples = np.asarray(signal)
    if samples.ndim != 1 or samples.dtype.kind not in "fiu":
        raise UsageError(
            "signal must be a one-dimensional array of real numbers, "
            f"got shape {samples.shape} and dtype {samples.dtype}"
        )
    samples = np.ascontiguousarray(samples if samples.dtype == np.float32 else convert_to_float32(samples))
    energy = _compute_energy(samples)
    if not energy < _MAX_SIGNAL_ENERGY:
        raise UsageError(
            "signal must not contain NaN or infinity, and its sum of squares must be below "
            f"{_MAX_SIGNAL_ENERGY:g}, got {energy:g}"
        )
    return samples


@np.errstate(all="ignore")
def _compute_energy(samples: np.ndarray) -> float:
    """Compute the sum of squares, which is NaN or infinite for invalid samples."""
    energy = 0.0
    for block in iter_blocks(samples):
        energy += float(block.dot(block))
    return energy


def resample_signal(signal: np.ndarray, sample_rate: float, target_rate: int = SAMPLE_RATE) -> np.ndarray:
    """Validate a mono `signal`, and return it as float32 resampled from `sample_rate` to `target_rate` Hz."""
    if not 1000 <= sample_rate <= 1e6:
        raise UsageError(f"rate must be between 1,000 and 1,000,000 Hz, got {sample_rate}")
    samples = validate_signal(signal)
    if sample_rate == target_rate:
        return samples
    if is_file_backed(samples):
        return concatenate_blocks(_iter_resampled_blocks(samples, sample_rate, target_rate))
    return soxr.resample(samples, sample_rate, target_rate)


def _iter_resampled_blocks(samples: np.ndarray, sample_rate: float, target_rate: int) -> Iterator[np.ndarray]:
    """Yield consecutive blocks of the resampled signal."""
    resampler = soxr.ResampleStream(sample_rate, target_rate, 1)
    for block in iter_blocks(samples):
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(samples[:0], last=True)


def pad_with_zeros(samples: np.ndarray, leading_count: int, trailing_count: int) -> np.ndarray:
    """Return `samples` between zeros. The result is file-backed only if `samples` is."""
    leading, trailing = np.zeros(leading_count, samples.dtype), np.zeros(trailing_count, samples.dtype)
    blocks = chain([leading], iter_blocks(samples), [trailing])
    return concatenate_blocks(blocks, allow_file=is_file_backed(samples))


@dataclass(frozen=True)
class Framing:
    """The division of a signal into frames.

    Frame `i` starts at sample `i * hop` and lies entirely inside the signal. A signal shorter than one
    frame is zero-padded, so there is always at least one frame.

    Attributes
    ----------
    length : int
        Frame length in samples.
    hop : int
        Distance between frame starts in samples.
    sample_rate : int
        Sample rate in Hz.
    """

    length: int
    hop: int
    sample_rate: int = SAMPLE_RATE

    def __post_init__(self) -> None:
        if self.length < 4:
            raise UsageError(
                f"window must span at least 4 samples at {self.sample_rate} Hz, got {self.length}"
            )
        if self.hop < 1:
            raise UsageError(f"hop must span at least 1 sample at {self.sample_rate} Hz, got {self.hop}")

    @classmethod
    def from_seconds(cls, window_seconds: float, hop_seconds: float) -> Framing:
        """Build a framing at 16 kHz from durations in seconds."""
        return cls(round(window_seconds * SAMPLE_RATE), round(hop_seconds * SAMPLE_RATE))

    def count_frames(self, sample_count: int) -> int:
        """Return the number of frames in a signal of `sample_count` samples."""
        return 1 + max(0, sample_count - self.length) // self.hop

    def compute_frame_times(self, frame_count: int) -> np.ndarray:
        """Compute the center times of the first `frame_count` frames, in seconds."""
        return (np.arange(frame_count) * self.hop + self.length / 2) / self.sample_rate

    def pad_signal(self, samples: np.ndarray) -> np.ndarray:
        """Zero-pad `samples` at the end to at least one frame."""
        return samples if len(samples) >= self.length else np.pad(samples, (0, self.length - len(samples)))

    def map_frames(
        self, function: Callable[[np.ndarray, int], np.ndarray], samples: np.ndarray
    ) -> np.ndarray:
        """Concatenate `function(block, frame_count)` over blocks of whole frames of the padded `samples`."""
        return map_blocks(
            lambda block: function(block, self.count_frames(len(block))),
            self.pad_signal(samples),
            self.length,
            self.hop,
        )


SHORT_TIME_FRAMING = Framing.from_seconds(0.025, 0.010)
"""Frames of 25 ms every 10 ms, used by the `haq`, `screening` and `rasta-plp` feature sets."""


@cache
def build_hamming_window(length: int, *, periodic: bool = False) -> np.ndarray:
    """Build a symmetric or periodic float32 Hamming window. Callers must not modify the cached array."""
    return np.hamming(length + periodic)[:length].astype(np.float32)
