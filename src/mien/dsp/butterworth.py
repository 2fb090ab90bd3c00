"""Butterworth filters as second-order sections. Importing `scipy.signal` would add 0.5 s to each run."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import release_pages

_STEP_SAMPLES = 32  # samples that one section passes to the next per pipeline step
_BLOCK_SAMPLES = 1024 * _STEP_SAMPLES
_LANE_ALIGNMENT = 16


@cache
def design_butterworth(order: int, low_hz: float, high_hz: float, sample_rate: int) -> np.ndarray:
    """Design a Butterworth filter by the bilinear transform.

    Parameters
    ----------
    order : int
        Order of the low-pass prototype.
    low_hz, high_hz : float
        Edges of the passband. `low_hz=0` gives a low-pass filter, and `high_hz` at the Nyquist frequency
        gives a high-pass filter.
    sample_rate : int
        Sample rate in Hz.

    Returns
    -------
    np.ndarray, shape (sections, 5)
        The coefficients b0, b1, b2, a1 and a2 of each second-order section.
    """
    # One pole of each conjugate pair. An odd order also has the real pole -1.
    poles = np.exp(1j * np.pi * (0.5 + (np.arange(order // 2) + 0.5) / order))
    warped_low, warped_high = np.tan(np.pi * np.array([low_hz, high_hz]) / sample_rate)
    sections: list[tuple[tuple[complex, ...], tuple[int, ...]]] = []  # analog poles and digital zeros
    if low_hz > 0 and high_hz < sample_rate / 2:
        unity_gain_frequency = 2 * np.arctan(np.sqrt(warped_low * warped_high))
        bandwidth, center_squared = warped_high - warped_low, warped_low * warped_high
        for pole in poles:
            for root in np.roots([1, -pole * bandwidth, center_squared]):
                sections.append(((root, root.conjugate()), (1, -1)))
        if order % 2:
            sections.append((tuple(np.roots([1, bandwidth, center_squared])), (1, -1)))
    else:
        cutoff, zero, unity_gain_frequency = (warped_low, 1, np.pi) if low_hz else (warped_high, -1, 0.0)
        for pole in poles:
            sections.append(((cutoff * pole, cutoff * pole.conjugate()), (zero, zero)))
        if order % 2:
            sections.append(((-cutoff,), (zero,)))

    coefficients = np.zeros((len(sections), 6))
    z = np.exp(1j * unity_gain_frequency)
    for row, (analog_poles, zeros) in zip(coefficients, sections, strict=True):
        numerator = np.poly(zeros)
        denominator = np.poly([(1 + pole) / (1 - pole) for pole in analog_poles]).real
        row[: len(numerator)] = numerator * abs(np.polyval(denominator, z) / np.polyval(numerator, z))
        row[3 : 3 + len(denominator)] = denominator
    return np.ascontiguousarray(coefficients[:, [0, 1, 2, 4, 5]])  # a0 is always 1


def iter_filtered_blocks(filters: Sequence[np.ndarray], samples: np.ndarray) -> Iterator[np.ndarray]:
    """Apply several filters to one signal, and yield the output in consecutive blocks.

    The sections are pipelined: each reads what its predecessor wrote one step earlier, so all sections of
    all filters run in parallel SIMD lanes.

    Parameters
    ----------
    filters : sequence of np.ndarray
        Filters from `design_butterworth`.
    samples : np.ndarray of float32, shape (samples,)
        Input signal.

    Yields
    ------
    np.ndarray of float32, shape (filters, block_samples)
    """
    filter_count, section_count = len(filters), max(map(len, filters))
    lane_count = section_count * filter_count
    lanes = np.zeros((7, _round_up(lane_count, _LANE_ALIGNMENT)))  # five coefficients and two states
    lanes[0] = 1  # identity sections pad the shorter filters
    for filter_index, sections in enumerate(filters):
        lanes[:5, filter_index : len(sections) * filter_count : filter_count] = sections.T
    buffers = np.zeros((2, _STEP_SAMPLES, lanes.shape[1] + filter_count))
    latency = (section_count - 1) * _STEP_SAMPLES
    for start in range(0, len(samples) + latency, _BLOCK_SAMPLES):
        block_samples = min(_BLOCK_SAMPLES, len(samples) + latency - start)
        block = np.empty((filter_count, _round_up(block_samples, _STEP_SAMPLES)), np.float32)
        _filter_block(samples[start:], lanes, buffers, lane_count, block)
        release_pages(samples)
        yield block[:, max(0, latency - start) : block_samples]


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@compile_kernel
def _filter_block(
    samples: np.ndarray, lanes: np.ndarray, buffers: np.ndarray, output_offset: int, out: np.ndarray
) -> None:
    """Fill `out` by running every lane in transposed direct form II. The two `buffers` alternate."""
    filter_count = len(out)
    b0, b1, b2, a1, a2, state1, state2 = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5], lanes[6]
    for step in range(out.shape[1] // _STEP_SAMPLES):
        source, target, start = buffers[step & 1], buffers[1 - (step & 1)], step * _STEP_SAMPLES
        for index in range(_STEP_SAMPLES):
            # The 1e-15 keeps the states from decaying in silence to denormal numbers, which are slow.
            sample = (samples[start + index] if start + index < len(samples) else 0.0) + 1e-15 * (index == 0)
            for filter_index in range(filter_count):
                source[index, filter_index] = sample
        for index in range(_STEP_SAMPLES):
            inputs, outputs = source[index], target[index, filter_count:]
            for lane in range(len(state1)):
                x = inputs[lane]
                y = b0[lane] * x + state1[lane]
                state1[lane] = b1[lane] * x - a1[lane] * y + state2[lane]
                state2[lane] = b2[lane] * x - a2[lane] * y
                outputs[lane] = y
        for filter_index in range(filter_count):
            row, column = out[filter_index, start:], target[:, output_offset + filter_index]
            for index in range(_STEP_SAMPLES):
                row[index] = column[index]
