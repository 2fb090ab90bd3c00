"""Fractal dimensions of a curve, and of the coefficients of a wavelet decomposition."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pywt

from mien.dsp.framing import resample_signal, validate_signal
from mien.errors import UsageError
from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import concatenate_blocks, is_file_backed, release_pages

FRACTAL_METHODS = ("higuchi", "katz", "box")
_CHUNK_SIZE = 4096  # terms summed in float32 before the partial sum is added to a float64 total
_BLOCK_SAMPLES = 1 << 19  # a power of two, so that no box spans part of a block


def fractal_pattern(
    signal: np.ndarray,
    rate: float,
    *,
    wavelet: str = "db4",
    levels: int = 6,
    kmax: int = 10,
    methods: Sequence[str] = FRACTAL_METHODS,
) -> np.ndarray:
    """Compute fractal dimensions at each level of a discrete wavelet decomposition.

    This is the feature pattern of Cheng's paper. The whole signal is decomposed, at 16 kHz.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    wavelet : str, default="db4"
        Name of a discrete wavelet in PyWavelets.
    levels : int, default=6
        Number of decomposition levels.
    kmax : int, default=10
        Largest step of Higuchi's method, in coefficients.
    methods : sequence of {"higuchi", "katz", "box"}, default=("higuchi", "katz", "box")
        Estimators of the dimension.

    Returns
    -------
    np.ndarray of float32, shape (len(methods), 2, levels)
        The dimensions. Index 0 of the second axis is the approximation, and index 1 is the detail.

    See Also
    --------
    higuchi, katz, box_counting : The estimators.
    """
    estimators: dict[str, Callable[[np.ndarray], float]] = {
        "higuchi": partial(_estimate_higuchi, kmax=kmax),
        "katz": _estimate_katz,
        "box": _estimate_box_counting,
    }
    if not set(methods) <= set(estimators):
        raise UsageError(f"methods must be a subset of {FRACTAL_METHODS}, got {methods!r}")
    dimensions = np.ones((len(methods), 2, levels), np.float32)
    approximation = resample_signal(signal, rate)
    if not len(approximation):
        return dimensions
    for level in range(levels):
        approximation, detail = _decompose_signal(approximation, wavelet)
        for row, method in zip(dimensions, methods, strict=True):
            row[:, level] = estimators[method](approximation), estimators[method](detail)
    return dimensions


def higuchi(curve: np.ndarray, *, kmax: int = 10) -> float:
    """Estimate the fractal dimension of a curve by Higuchi's method.

    The estimate is the slope of `ln L(k)` against `ln(1 / k)`, where `L(k)` is the mean normalized length
    of the curve subsampled with step `k`.

    Parameters
    ----------
    curve : np.ndarray, shape (samples,)
        Uniformly sampled, finite values.
    kmax : int, default=10
        Largest step in samples. It is limited to half the length of `curve`.

    Returns
    -------
    float
        The dimension: 1 for a line, 1.5 for Brownian motion and 2 for white noise. A constant curve, or
        one with fewer than 4 samples, gives 1.

    References
    ----------
    T. Higuchi, "Approach to an irregular time series on the basis of the fractal theory", Physica D
    31(2), 1988.
    """
    return _estimate_higuchi(validate_signal(curve), kmax)


def katz(curve: np.ndarray) -> float:
    """Estimate the fractal dimension of a curve by Katz's method.

    The estimate is `ln n / (ln n + ln(d / L))` for `n` steps of total length `L` and a maximum distance
    `d` from the first sample. Distances are measured on the amplitude axis only.

    Parameters
    ----------
    curve : np.ndarray, shape (samples,)
        Uniformly sampled, finite values.

    Returns
    -------
    float
        The dimension. A monotonic curve, or one with fewer than 3 samples, gives 1. Noise can exceed 2.

    References
    ----------
    M. J. Katz, "Fractals and the analysis of waveforms", Computers in Biology and Medicine 18(3), 1988.
    """
    return _estimate_katz(validate_signal(curve))


def box_counting(curve: np.ndarray) -> float:
    """Estimate the box-counting dimension of a curve's graph.

    The estimate is the slope of `ln N(w)` against `ln(1 / w)`, where `N(w)` is the number of boxes of
    width `w` = 2, 4, 8, ... samples that cover the graph scaled to a unit square. Each column contributes
    its range divided by the box height, unrounded, so the vertical offset of the grid has no effect.

    Parameters
    ----------
    curve : np.ndarray, shape (samples,)
        Uniformly sampled, finite values.

    Returns
    -------
    float
        The dimension, from about 1 for a line to about 2 for white noise. A constant curve, or one with
        fewer than 17 samples, gives 1.
    """
    return _estimate_box_counting(validate_signal(curve))


def _iter_block_starts(curve: np.ndarray) -> Iterator[int]:
    """Yield the index of each block's first sample, and release the pages that the previous block used."""
    for start in range(0, len(curve), _BLOCK_SAMPLES):
        yield start
        release_pages(curve)


def _decompose_signal(samples: np.ndarray, wavelet: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the approximation and detail coefficients of one wavelet level."""
    if not is_file_backed(samples):
        return pywt.dwt(samples, wavelet)
    margin = 2 * pywt.Wavelet(wavelet).dec_len

    def iter_coefficients(part: str) -> Iterator[np.ndarray]:
        for start in _iter_block_starts(samples):
            first, end = max(0, start - margin), start + _BLOCK_SAMPLES
            coefficients = pywt.downcoef(part, samples[first : end + margin], wavelet)
            yield coefficients[(start - first) // 2 : (end - first) // 2 if end < len(samples) else None]

    return concatenate_blocks(iter_coefficients("a")), concatenate_blocks(iter_coefficients("d"))


def _estimate_higuchi(curve: np.ndarray, kmax: int) -> float:
    """Compute `higuchi` of a validated curve."""
    kmax = max(0, min(kmax, len(curve) // 2))
    increment_sums = np.zeros((kmax, kmax))
    for start in _iter_block_starts(curve):
        _add_increment_sums(curve, start, start + _BLOCK_SAMPLES, increment_sums)
    return _fit_higuchi_dimension(increment_sums, len(curve))


def _estimate_katz(curve: np.ndarray) -> float:
    """Compute `katz` of a validated curve."""
    step_count, length, max_distance = len(curve) - 1, 0.0, 0.0
    for start in _iter_block_starts(curve):
        block_length, block_distance = _measure_path(curve[start : start + _BLOCK_SAMPLES + 1], curve[0])
        length, max_distance = length + block_length, max(max_distance, block_distance)
    if step_count < 2 or length == 0:
        return 1.0
    # The floor keeps the result finite for an alternating sequence, whose extent is 1.
    return math.log(step_count) / math.log(max(max_distance * step_count / length, 1.1))


def _estimate_box_counting(curve: np.ndarray) -> float:
    """Compute `box_counting` of a validated curve."""
    range_sums = np.zeros(64)  # entry i is for columns of 2 ** (i + 1) steps
    block_extrema = []
    for start in _iter_block_starts(curve):
        block = curve[start : start + _BLOCK_SAMPLES + 1]
        _add_range_sums(*_find_column_extrema(block), range_sums)
        if len(block) > _BLOCK_SAMPLES:
            block_extrema.append((block.min(), block.max()))
    if block_extrema:  # the columns that are at least as wide as a block
        minima, maxima = np.array(block_extrema).T.copy()
        wide_range_sums = range_sums[_BLOCK_SAMPLES.bit_length() - 2 :]
        wide_range_sums[:] = 0
        _add_range_sums(minima, maxima, wide_range_sums)
    return _fit_box_counting_dimension(range_sums, (len(curve) - 1) // 2)


@compile_kernel
def _fit_slope(x: np.ndarray, y: np.ndarray, point_count: int) -> float:
    """Return the least-squares slope of the first `point_count` points, or 1 if there are fewer than 2."""
    if point_count < 2:
        return 1.0
    sum_x = sum_y = sum_xx = sum_xy = 0.0
    for index in range(point_count):
        sum_x += x[index]
        sum_y += y[index]
        sum_xx += x[index] * x[index]
        sum_xy += x[index] * y[index]
    return (point_count * sum_xy - sum_x * sum_y) / (point_count * sum_xx - sum_x * sum_x)


@compile_kernel
def _sum_absolute_differences(first: np.ndarray, second: np.ndarray) -> float:
    total = np.float32(0)
    for index in range(len(second)):
        total += abs(second[index] - first[index])
    return np.float64(total)


@compile_kernel
def _add_increment_sums(curve: np.ndarray, start: int, end: int, increment_sums: np.ndarray) -> None:
    """Add `|curve[i + k] - curve[i]|` to `increment_sums[k - 1, i % k]`, for `start <= i < end`."""
    for k in range(1, len(increment_sums) + 1):
        sums = _sum_increments_by_offset(curve[start : end + k], k)
        for offset in range(k):
            increment_sums[k - 1, (start + offset) % k] += sums[offset]


@compile_kernel
def _fit_higuchi_dimension(increment_sums: np.ndarray, sample_count: int) -> float:
    kmax = len(increment_sums)
    log_scales, log_lengths, point_count = np.empty(kmax), np.empty(kmax), 0
    for k in range(1, kmax + 1):
        # The first `remainder` of the k subsequences have one more increment than the others.
        increment_count, remainder = divmod(sample_count - k, k)
        length = 0.0
        for offset in range(k):
            length += increment_sums[k - 1, offset] / (increment_count + (offset < remainder))
        if length > 0:
            log_scales[point_count] = -np.log(k)
            log_lengths[point_count] = np.log(length * (sample_count - 1) / k**3)
            point_count += 1
    return _fit_slope(log_scales, log_lengths, point_count)


@compile_kernel
def _sum_increments_by_offset(curve: np.ndarray, k: int) -> np.ndarray:
    """Sum `|curve[i + k] - curve[i]|` for each `i` modulo `k`, in rows wide enough to vectorize."""
    row_width = 64 * k
    lanes, sums = np.zeros(row_width, np.float32), np.zeros(k)
    increment_count = len(curve) - k
    for row_index, start in enumerate(range(0, increment_count, row_width)):
        current, shifted = curve[start:], curve[start + k :]
        for index in range(min(row_width, increment_count - start)):
            lanes[index] += abs(shifted[index] - current[index])
        if row_index % _CHUNK_SIZE == _CHUNK_SIZE - 1 or start + row_width >= increment_count:
            for group in range(64):
                for offset in range(k):
                    sums[offset] += lanes[group * k + offset]
            lanes[:] = 0
    return sums


@compile_kernel
def _measure_path(curve: np.ndarray, origin: np.float32) -> tuple[float, float]:
    """Return the total length of the steps, and the maximum distance of their ends from `origin`."""
    step_count, length, max_distance_bits = len(curve) - 1, 0.0, np.int32(0)
    for start in range(0, step_count, _CHUNK_SIZE):
        current, shifted = curve[start:], curve[start + 1 : start + 1 + _CHUNK_SIZE]
        chunk_length = np.float32(0)
        for index in range(len(shifted)):
            chunk_length += abs(shifted[index] - current[index])
            # Non-negative floats have the order of their bit patterns, and an integer maximum vectorizes.
            distance_bits = np.float32(abs(shifted[index] - origin)).view(np.int32)
            max_distance_bits = max(max_distance_bits, distance_bits)
        length += np.float64(chunk_length)
    return length, np.float64(np.int32(max_distance_bits).view(np.float32))


@compile_kernel
def _find_column_extrema(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the minimum and maximum of each column of two steps."""
    column_count = (len(curve) - 1) // 2
    minima, maxima = np.empty(column_count, np.float32), np.empty(column_count, np.float32)
    for index in range(column_count):
        minima[index] = min(curve[2 * index], curve[2 * index + 1], curve[2 * index + 2])
        maxima[index] = max(curve[2 * index], curve[2 * index + 1], curve[2 * index + 2])
    return minima, maxima


@compile_kernel
def _add_range_sums(minima: np.ndarray, maxima: np.ndarray, range_sums: np.ndarray) -> None:
    """Add to `range_sums[i]` the ranges of the columns after `i` pairwise merges, which are in place."""
    column_count, scale_index = len(minima), 0
    while column_count:
        for start in range(0, column_count, _CHUNK_SIZE):
            end = min(column_count, start + _CHUNK_SIZE)
            range_sums[scale_index] += _sum_absolute_differences(minima[start:], maxima[start:end])
        column_count, scale_index = column_count // 2, scale_index + 1
        for index in range(column_count):
            minima[index] = min(minima[2 * index], minima[2 * index + 1])
            maxima[index] = max(maxima[2 * index], maxima[2 * index + 1])


@compile_kernel
def _fit_box_counting_dimension(range_sums: np.ndarray, column_count: int) -> float:
    log_scales, log_box_counts, point_count, box_width = np.empty(64), np.empty(64), 0, 2.0
    for range_sum in range_sums:
        if column_count >= 4 and range_sum > 0:
            log_scales[point_count] = -np.log(box_width)
            log_box_counts[point_count] = np.log(range_sum / column_count / box_width**2)
            point_count += 1
        column_count, box_width = column_count // 2, 2 * box_width
    return _fit_slope(log_scales, log_box_counts, point_count)
