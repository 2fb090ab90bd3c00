"""Intermediate results that several voice feature sets share, each computed once per clip."""

import threading
from collections.abc import Callable

import numpy as np

from mien.errors import InputError
from mien.feature_sets.clip import Clip
from mien.media.audio import SAMPLE_RATE
from mien.storage.large_arrays import compute_mean, map_blocks

# Threads that extract different sets from one long clip would otherwise each make a copy of it.
_zero_mean_lock = threading.Lock()


def get_zero_mean_samples(clip: Clip) -> np.ndarray:
    """Return the clip's samples without their DC offset."""
    samples = clip.samples
    if samples is None or not len(samples):
        raise InputError(clip.name, "has no audio")
    with _zero_mean_lock:
        return clip.get_or_compute("zero_mean", lambda: _subtract_mean(samples))


def _subtract_mean(samples: np.ndarray) -> np.ndarray:
    mean = np.float32(compute_mean(samples))
    return map_blocks(lambda block: block - mean, samples)


def get_contour[Contour](clip: Clip, descriptor: Callable[[np.ndarray, int], Contour]) -> Contour:
    """Return the result of a `mien.voice` function on the zero-mean samples, with its default parameters."""
    return clip.get_or_compute(
        descriptor.__name__, lambda: descriptor(get_zero_mean_samples(clip), SAMPLE_RATE)
    )


def build_numbered_names(prefix: str, first: int, last: int) -> tuple[str, ...]:
    """Build the column names from `{prefix}_{first}` to `{prefix}_{last}` inclusive."""
    return tuple(f"{prefix}_{number}" for number in range(first, last + 1))
