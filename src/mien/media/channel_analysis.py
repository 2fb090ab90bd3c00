"""Detection of separate speakers on separate channels.

One source reaches two channels through fixed filters, so in each frequency band their level difference is
constant, whatever the panning, delay or reverberation. With a microphone per speaker it changes with the
speaker, by twice the crosstalk attenuation.
"""

import math
from collections import deque
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.media.channels import compute_downmix_weights, compute_scatter_matrix

MIN_DOMINANCE_DB = 6.5
"""A channel that is this much louder than every other one may be a speaker's own microphone."""
FILE_MAX_SHARED_SECONDS = 45
"""Duration of simultaneous activity after which the channels of a file count as one source."""

_WINDOW_SAMPLES = 1600
_WINDOWS_PER_SECOND = 10
_TAPER = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
_BAND_EDGES_HZ = np.array([100, 250, 400, 550, 700, 900, 1150, 1450, 1800, 2250, 2800, 3500])
_BAND_EDGE_BINS = _BAND_EDGES_HZ // _WINDOWS_PER_SECOND
_HISTORY_WINDOWS = 1200 * _WINDOWS_PER_SECOND  # bounds the memory use
_SMOOTHING_WINDOWS = 4  # averages over reverberation and over delays between the channels
_MIN_SNR_DB = 8
_MIN_LEVEL_DB = -90
_ACTIVE_RANGE_DB = 20
_BAND_RANGE_DB = 30
_MIN_CONTRAST_DB = 11
_MIN_ADVANTAGE_DB = 1
_MIN_RELATIVE_ADVANTAGE_DB = 12
_MAX_LAG_WINDOWS = 3
_MIN_WINDOW_COUNT = 4


class ChannelAnalyzer:
    """Accumulates the covariance of `channel_count` channels, and their last 20 minutes of band levels."""

    def __init__(self, channel_count: int) -> None:
        self._scatter_matrix = np.zeros((channel_count, channel_count))
        self._pending_samples = np.zeros((channel_count, 0), np.float32)
        self._band_powers: deque[np.ndarray] = deque(maxlen=_HISTORY_WINDOWS)
        self._window_count = 0

    @property
    def seconds(self) -> float:
        """Duration analysed so far."""
        return self._window_count / _WINDOWS_PER_SECOND

    def add_block(self, block: np.ndarray) -> None:
        """Accumulate the next `block`, of shape (channel_count, samples) at 16 kHz."""
        self._scatter_matrix += compute_scatter_matrix(block)
        samples = np.concatenate([self._pending_samples, block], axis=1)
        window_count = samples.shape[1] // _WINDOW_SAMPLES
        samples, self._pending_samples = np.split(samples, [window_count * _WINDOW_SAMPLES], axis=1)
        windows = samples.reshape(len(samples), window_count, _WINDOW_SAMPLES)
        spectra = np.fft.rfft(windows * _TAPER, norm="forward")[:, :, : _BAND_EDGE_BINS[-1]]
        band_powers = np.add.reduceat(np.abs(spectra) ** 2, _BAND_EDGE_BINS[:-1], axis=2)
        self._band_powers.extend(band_powers.transpose(1, 0, 2))
        self._window_count += window_count

    def read_blocks(self, blocks: Iterable[np.ndarray], max_shared_seconds: float) -> None:
        """Accumulate `blocks` until the speakers are separate, or speech has been shared for long enough.

        Speech on a single channel does not stop it, since one party of a call may join late.

        Parameters
        ----------
        blocks : iterable of np.ndarray, shape (channel_count, samples)
            Samples at 16 kHz.
        max_shared_seconds : float
            Duration of activity at a similar level on several channels, after which they count as one source.
        """
        next_check = min(max_shared_seconds, 30)
        for block in blocks:
            self.add_block(block)
            if self.seconds >= next_check:
                next_check = self.seconds + min(self.seconds / 2, 300)  # keeps the total cost linear
                if self.has_separate_speakers() or self._measure_shared_seconds() >= max_shared_seconds:
                    return

    def compute_downmix_weights(self) -> np.ndarray:
        """Compute weights of shape (channel_count,) for `apply_downmix`."""
        return compute_downmix_weights(self._scatter_matrix)

    def has_separate_speakers(self) -> bool:
        """Return whether the most active channel and another one each have speech of their own."""
        if len(self._band_powers) < _SMOOTHING_WINDOWS:
            return False
        band_powers = np.stack(self._band_powers, axis=1)
        reference = int(_detect_activity(band_powers.sum(axis=2)).sum(axis=1).argmax())
        return any(
            _are_separate(band_powers[[reference, channel]])
            for channel in range(len(band_powers))
            if channel != reference
        )

    def find_dominant_channel(
        self, start: float = 0.0, end: float = math.inf, min_dominance_db: float = MIN_DOMINANCE_DB
    ) -> int | None:
        """Return the index of the channel that exceeds all others from `start` to `end` seconds, or None."""
        history_start = self._window_count - len(self._band_powers)
        start_index, end_index = (
            max(0, round(min(time, self.seconds) * _WINDOWS_PER_SECOND) - history_start)
            for time in (start, end)
        )
        if start_index >= end_index:
            return None
        levels = _convert_to_db(np.sum(list(islice(self._band_powers, start_index, end_index)), axis=(0, 2)))
        second_level, top_level = np.sort(levels)[-2:]
        return int(levels.argmax()) if top_level - second_level >= min_dominance_db else None

    def _measure_shared_seconds(self) -> float:
        """Measure the duration for which several channels are active at a similar level."""
        powers = np.stack(self._band_powers, axis=1).sum(axis=2)
        levels = _convert_to_db(powers)
        is_near_loudest = _detect_activity(powers) & (levels > levels.max(axis=0) - MIN_DOMINANCE_DB)
        return float((is_near_loudest.sum(axis=0) > 1).sum()) / _WINDOWS_PER_SECOND


def _convert_to_db(powers: np.ndarray) -> np.ndarray:
    """Convert `powers` to dB, with a floor at -130 dB."""
    return 10 * np.log10(powers + 1e-13)


def _compute_peak_levels(levels: np.ndarray) -> np.ndarray:
    """Compute the third highest of `levels`, of shape (channels, windows), per channel, to ignore clicks."""
    return np.sort(levels, axis=1)[:, [-min(3, levels.shape[1])]]


def _detect_activity(powers: np.ndarray) -> np.ndarray:
    """Mark the `powers`, of shape (channels, windows), near their channel's peak and above its noise."""
    levels = _convert_to_db(powers)
    noise_floors = np.percentile(levels, 5, axis=1, keepdims=True)
    is_near_peak = levels > _compute_peak_levels(levels) - _ACTIVE_RANGE_DB
    return is_near_peak & (levels > noise_floors + _MIN_SNR_DB) & (levels > _MIN_LEVEL_DB)


def _are_separate(band_powers: np.ndarray) -> bool:
    """Test whether two channels have different speakers, from powers of shape (2, windows, bands)."""
    noise_floors = np.percentile(_convert_to_db(band_powers), 5, axis=1, keepdims=True)
    is_active = _detect_activity(band_powers.sum(axis=2))
    # A decaying reverberation tail is active for a shorter time than speech is.
    is_active = (
        sliding_window_view(is_active, _SMOOTHING_WINDOWS, axis=1).sum(axis=2) >= _SMOOTHING_WINDOWS - 1
    )
    band_powers = sliding_window_view(band_powers, _SMOOTHING_WINDOWS, axis=1).mean(axis=3)
    band_levels, levels = _convert_to_db(band_powers), _convert_to_db(band_powers.sum(axis=2))
    is_valid = (band_levels > noise_floors + _MIN_SNR_DB) & (
        band_levels > levels[:, :, None] - _BAND_RANGE_DB
    )
    is_valid &= is_active[:, :, None]

    # Removing each band's mean difference cancels the fixed filters.
    differences = band_levels[0] - band_levels[1]
    is_used = is_valid.any(axis=0)
    residuals = differences - (differences * is_used).sum(axis=0) / np.maximum(is_used.sum(axis=0), 1)
    # A delayed or reverberant copy is briefly the louder channel, so the comparison includes nearby windows.
    padded_levels = np.pad(levels, ((0, 0), (_MAX_LAG_WINDOWS, _MAX_LAG_WINDOWS)), "edge")
    nearby_levels = sliding_window_view(padded_levels, 2 * _MAX_LAG_WINDOWS + 1, axis=1).max(axis=2)
    peak_levels = _compute_peak_levels(levels)[:, 0]
    contrast = 0.0
    for channel, other, sign in ((0, 1, 1), (1, 0, -1)):
        gain_difference = peak_levels[channel] - peak_levels[other]
        min_advantage = min(_MIN_ADVANTAGE_DB, gain_difference + _MIN_RELATIVE_ADVANTAGE_DB)
        is_candidate = is_valid[channel].any(axis=1) & (
            levels[channel] > nearby_levels[other] + min_advantage
        )
        if is_candidate.sum() < _MIN_WINDOW_COUNT:
            return False
        scores = np.average(sign * residuals[is_candidate], axis=1, weights=is_valid[channel, is_candidate])
        contrast += float(np.median(scores))
    return contrast >= _MIN_CONTRAST_DB
