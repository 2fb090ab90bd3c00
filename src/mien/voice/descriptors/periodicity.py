"""Pitch period candidates from the normalized cross-correlation function (NCCF) of RAPT."""

import numpy as np

from mien.dsp.framing import pad_with_zeros
from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import map_blocks, release_pages

NCCF_SAMPLE_RATE = 8000
NCCF_WINDOW_SAMPLES = 192  # 24 ms
MAX_CANDIDATES = 6
_MIN_PEAK_CORRELATION = 0.25
_OCTAVE_COST = 0.02  # favors the shortest period, since a periodic signal also repeats at its multiples
_DECIMATION_TAP_COUNT = 9
_GROUP_DELAY_SAMPLES = 2  # of the decimation filter, at 8 kHz
_FRAMES_PER_BLOCK = 4096


def downsample_for_nccf(samples: np.ndarray, padding: int = 0) -> np.ndarray:
    """Band-pass 16 kHz `samples`, decimate them to 8 kHz, and add `padding` zeros at each end.

    The filter removes low-frequency noise and the upper formants, whose peaks can exceed the pitch peak.
    """
    dc_offset = None

    def downsample_block(block: np.ndarray) -> np.ndarray:
        nonlocal dc_offset
        filtered = _filter_and_decimate(block)
        if len(filtered):
            dc_offset = _remove_dc_offset(
                filtered, filtered[0] if dc_offset is None else np.float32(dc_offset)
            )
        return filtered

    downsampled = map_blocks(downsample_block, samples, _DECIMATION_TAP_COUNT, 2)
    trailing_count = (len(samples) + 1) // 2 - len(downsampled) - _GROUP_DELAY_SAMPLES
    return pad_with_zeros(downsampled, padding + _GROUP_DELAY_SAMPLES, padding + trailing_count)


@compile_kernel
def _filter_and_decimate(samples: np.ndarray) -> np.ndarray:
    """Apply a binomial low-pass filter (-3 dB at 1.5 kHz), and decimate by 2."""
    taps = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1], np.float32) / np.float32(256)
    filtered = np.empty(max(0, 1 + (len(samples) - _DECIMATION_TAP_COUNT) // 2), np.float32)
    for index in range(len(filtered)):
        total = np.float32(0)
        for tap_index in range(_DECIMATION_TAP_COUNT):
            total += taps[tap_index] * samples[2 * index + tap_index]
        filtered[index] = total
    return filtered


@compile_kernel
def _remove_dc_offset(samples: np.ndarray, dc_offset: np.float32) -> np.float32:
    """High-pass 8 kHz `samples` at 50 Hz in place, and return the `dc_offset` for the next block."""
    for index in range(len(samples)):
        value = samples[index]
        samples[index] = value - dc_offset
        # The 1e-30 prevents denormal numbers, which are slow.
        dc_offset = np.float32(0.96) * dc_offset + (np.float32(0.04) * value + np.float32(1e-30))
    return dc_offset


def find_period_candidates(
    samples: np.ndarray, centers: np.ndarray, min_lag: int, max_lag: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find the strongest NCCF peaks of each frame.

    Parameters
    ----------
    samples : np.ndarray of float32, shape (samples,)
        Signal at 8 kHz. It must extend `(NCCF_WINDOW_SAMPLES + max_lag) / 2 + 2` samples beyond every
        center in both directions.
    centers : np.ndarray of int, shape (frames,)
        Sample index of each frame's center.
    min_lag, max_lag : int
        Inclusive range of periods in samples.

    Returns
    -------
    periods, strengths : np.ndarray of float32, shape (frames, MAX_CANDIDATES)
        Periods in samples and strengths from 0 to 1, strongest first. Unused entries are 0.
    """
    periods = np.zeros((len(centers), MAX_CANDIDATES), np.float32)
    strengths = np.zeros((len(centers), MAX_CANDIDATES), np.float32)
    for start in range(0, len(centers), _FRAMES_PER_BLOCK):
        rows = slice(start, start + _FRAMES_PER_BLOCK)
        _correlate_frames(samples, centers[rows], min_lag, max_lag, periods[rows], strengths[rows])
        release_pages(samples)
    return periods, strengths


@compile_kernel
def _correlate_frames(
    samples: np.ndarray,
    centers: np.ndarray,
    min_lag: int,
    max_lag: int,
    periods: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Write the results of `find_period_candidates` to the zero-filled `periods` and `strengths`."""
    max_shift = (max_lag + 2) // 2
    nccf, energies = np.zeros(max_lag + 2, np.float32), np.empty(2 * max_shift + 1)
    for frame_index in range(len(centers)):
        frame = samples[centers[frame_index] - NCCF_WINDOW_SAMPLES // 2 - max_shift :]
        _compute_sliding_energy(frame, energies)
        for lag in range(min_lag // 2, max_lag + 2):
            left_start = np.uint64(max_shift - lag // 2)  # both windows shift, so their midpoint is fixed
            right_start, total = left_start + np.uint64(lag), np.float32(0)
            for index in range(np.uint64(NCCF_WINDOW_SAMPLES)):
                total += frame[left_start + index] * frame[right_start + index]
            nccf[lag] = total / np.sqrt(energies[left_start] * energies[right_start])
        _select_peaks(nccf, min_lag, max_lag, periods[frame_index], strengths[frame_index])


@compile_kernel
def _compute_sliding_energy(frame: np.ndarray, energies: np.ndarray) -> None:
    """Write to `energies` the energy of the correlation window at each start index."""
    total = 0.0
    for index in range(NCCF_WINDOW_SAMPLES):
        total += np.float64(frame[index]) ** 2
    max_energy = energies[0] = total
    for index in range(len(energies) - 1):
        total += np.float64(frame[index + NCCF_WINDOW_SAMPLES]) ** 2 - np.float64(frame[index]) ** 2
        energies[index + 1] = total
        max_energy = max(max_energy, total)
    for index in range(len(energies)):  # the floor suppresses peaks from weak ringing after an impulse
        energies[index] += 1e-4 * max_energy + 1e-36


@compile_kernel
def _select_peaks(
    nccf: np.ndarray, min_lag: int, max_lag: int, periods: np.ndarray, strengths: np.ndarray
) -> None:
    """Insert the interpolated peaks of `nccf` into `periods` and `strengths`, strongest first."""
    running_min = nccf[min_lag // 2 : min_lag].min()  # the trough of the highest pitch is below min_lag
    for lag in range(min_lag, max_lag + 1):
        left, peak, right = nccf[lag - 1], nccf[lag], nccf[lag + 1]
        running_min = min(running_min, peak)
        if peak > _MIN_PEAK_CORRELATION and peak > left and peak >= right:
            lag_shift = 0.5 * (right - left) / (2 * peak - left - right)
            # Cosine interpolation. A parabola underestimates the peak, causing octave errors at high pitch.
            curvature = max(4 * peak * peak - (left + right) ** 2, (right - left) ** 2, 1e-12)
            height = min(1.0, peak * np.sqrt(1 + (right - left) ** 2 / curvature))
            # A peak without a preceding trough comes from low-frequency noise.
            strength = height - max(0.0, running_min) - _OCTAVE_COST * np.log2(lag / min_lag)
            rank = MAX_CANDIDATES
            while rank and strengths[rank - 1] < strength:
                rank -= 1
                if rank + 1 < MAX_CANDIDATES:
                    periods[rank + 1], strengths[rank + 1] = periods[rank], strengths[rank]
            if rank < MAX_CANDIDATES:
                periods[rank], strengths[rank] = lag + lag_shift, strength
