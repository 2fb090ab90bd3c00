"""A speech detector without a model file: speech is periodic, non-stationary and above the noise floor."""

import numpy as np
from scipy import fft

from mien.runtime.jit import compile_kernel
from mien.vad.config import CONTEXT_LENGTH, FRAME_LENGTH

_FFT_LENGTH = 1024
_WINDOW = np.hanning(FRAME_LENGTH)
_FIRST_BIN, _BIN_COUNT = 5, 257  # 80 Hz to 4 kHz
_PITCH_LAGS = slice(13, 115)  # 70 to 600 Hz, in samples at 8 kHz
# Minimum statistics: the noise floor is the minimum of the smoothed power over 1.5 s.
_SUBWINDOW_COUNT, _SUBWINDOW_FRAMES = 4, 12
_OVERSUBTRACTION_FACTOR = 8.0  # stationary noise seldom exceeds this multiple of its minimum
_MIN_ACTIVE_BINS = 26  # two tones occupy fewer
_STATIONARITY_THRESHOLD = 0.998  # cosine similarity to the previous frame
_VOICING_THRESHOLD = 0.28
_HANGOVER_FRAMES = 12  # unvoiced frames count as speech for this long after a voiced frame
_VOICED_PROBABILITY, _HANGOVER_PROBABILITY = 0.9, 0.3


class VoicingDetector:
    """A `SpeechDetector` that thresholds the periodicity of the noise-subtracted spectrum.

    It is causal, so its output does not depend on how frames are batched.
    """

    min_probability_sum = 0.0  # two voiced frames start an utterance; requiring more loses short words

    def __init__(self) -> None:
        self._frame_count = 0
        self._last_frame = np.zeros(FRAME_LENGTH)
        self._noise_state = np.zeros((2 + _SUBWINDOW_COUNT, _BIN_COUNT))
        self._last_voicing = 0.0
        self._frames_since_voiced = _HANGOVER_FRAMES + 1

    def compute_probabilities(self, frames: np.ndarray, is_loud: np.ndarray) -> np.ndarray:
        """Compute the speech probability of the next frames; see `SpeechDetector`. `is_loud` is unused."""
        if not len(frames):
            return np.zeros(0, np.float32)
        frames = frames.astype(np.float64)
        power = np.abs(fft.rfft(frames * _WINDOW, _FFT_LENGTH)[:, :_BIN_COUNT]) ** 2
        power[:, :_FIRST_BIN] = 0
        excess_power, active_bin_counts, similarities = _subtract_noise(
            power, self._estimate_gain_changes(frames), self._noise_state, self._frame_count
        )
        self._frame_count += len(frames)
        self._last_frame = frames[-1]

        # Magnitudes are used because, with powers, one strong formant would appear as periodicity.
        autocorrelations = fft.irfft(np.sqrt(excess_power))
        voicing = autocorrelations[:, _PITCH_LAGS].max(axis=1) / (autocorrelations[:, 0] + 1e-12)
        is_nonstationary = similarities < _STATIONARITY_THRESHOLD
        voicing *= is_nonstationary & (active_bin_counts >= _MIN_ACTIVE_BINS)
        is_active = is_nonstationary & (active_bin_counts >= _MIN_ACTIVE_BINS // 2)

        is_voiced = np.minimum(voicing, np.r_[self._last_voicing, voicing[:-1]]) > _VOICING_THRESHOLD
        frame_numbers = np.arange(1, len(frames) + 1)
        voiced_numbers = np.where(is_voiced, frame_numbers, -self._frames_since_voiced)
        elapsed_frames = frame_numbers - np.maximum.accumulate(voiced_numbers)
        self._last_voicing, self._frames_since_voiced = voicing[-1], elapsed_frames[-1]
        in_hangover = is_active & (elapsed_frames <= _HANGOVER_FRAMES)
        probabilities = np.where(is_voiced, _VOICED_PROBABILITY, _HANGOVER_PROBABILITY * in_hangover)
        return probabilities.astype(np.float32)

    def _estimate_gain_changes(self, frames: np.ndarray) -> np.ndarray:
        """Estimate each frame's power gain relative to the previous frame, from the samples they share."""
        previous_tails = np.vstack([self._last_frame[-CONTEXT_LENGTH:], frames[:-1, -CONTEXT_LENGTH:]])
        previous_power = previous_tails.var(axis=1)
        current_power = frames[:, :CONTEXT_LENGTH].var(axis=1)
        is_measurable = (previous_power > 1e-14) & (current_power > 1e-14)
        return np.divide(current_power, previous_power, out=np.ones(len(frames)), where=is_measurable)


@compile_kernel
def _subtract_noise(
    power: np.ndarray, gain_changes: np.ndarray, state: np.ndarray, first_frame_number: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return per frame the power above the noise, its active bin count and the similarity to the previous.

    `state` is updated in place. Its rows are the previous spectrum, the smoothed spectrum, and the minimum
    of each subwindow.
    """
    excess_power = np.zeros_like(power)
    active_bin_counts, similarities = np.zeros(len(power)), np.zeros(len(power))
    previous, smoothed, minima = state[0], state[1], state[2:]
    for frame_index in range(len(power)):
        spectrum, gain = power[frame_index], gain_changes[frame_index]
        frame_number = first_frame_number + frame_index
        current_subwindow = frame_number // _SUBWINDOW_FRAMES % _SUBWINDOW_COUNT
        starts_subwindow = frame_number % _SUBWINDOW_FRAMES == 0

        peak = dot_product = squared_norm = previous_squared_norm = 0.0
        for bin_index in range(_BIN_COUNT):
            peak = max(peak, spectrum[bin_index])
            dot_product += spectrum[bin_index] * previous[bin_index]
            squared_norm += spectrum[bin_index] ** 2
            previous_squared_norm += previous[bin_index] ** 2
            previous[bin_index] = spectrum[bin_index]
        similarities[frame_index] = dot_product / (np.sqrt(squared_norm * previous_squared_norm) + 1e-30)

        for bin_index in range(_BIN_COUNT):
            if frame_number == 0:  # a single periodogram has deep minima, so start from its local maximum
                for neighbor in range(max(0, bin_index - 4), min(_BIN_COUNT, bin_index + 5)):
                    smoothed[bin_index] = max(smoothed[bin_index], spectrum[neighbor])
            smoothed_power = 0.75 * gain * smoothed[bin_index] + 0.25 * spectrum[bin_index] + 1e-30
            smoothed[bin_index] = smoothed_power
            noise_floor = smoothed_power
            for subwindow in range(_SUBWINDOW_COUNT):
                is_current = subwindow == current_subwindow
                is_reset = frame_number == 0 or (is_current and starts_subwindow)
                minimum = smoothed_power if is_reset else gain * minima[subwindow, bin_index]
                minima[subwindow, bin_index] = min(minimum, smoothed_power) if is_current else minimum
                noise_floor = min(noise_floor, minimum)
            excess = max(0.0, spectrum[bin_index] - _OVERSUBTRACTION_FACTOR * noise_floor)
            excess_power[frame_index, bin_index] = excess
            active_bin_counts[frame_index] += excess > 1e-4 * peak + 1e-8
    return excess_power, active_bin_counts, similarities
