"""Detection of frames that are an attenuated copy of another channel."""

from collections import deque
from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.vad.config import HOP_LENGTH, SILENCE_DB, VadConfig

_ATTENUATION_HISTORY_FRAMES = 300


class CrosstalkDetector:
    """Finds crosstalk, such as between two microphones in one room, in consecutive batches of frames."""

    def __init__(self, channel_count: int, config: VadConfig) -> None:
        self._config = config
        self._frames_since_crosstalk = np.full((channel_count, 1), np.inf)
        history_length = (config.crosstalk_window_frames - 1) * HOP_LENGTH
        self._history = np.zeros((channel_count, history_length), np.float32)
        self._attenuations = [deque[float](maxlen=_ATTENUATION_HISTORY_FRAMES) for _ in range(channel_count)]

    def detect_crosstalk(self, frames: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return a mask of the frames that must not count as speech.

        Parameters
        ----------
        frames : np.ndarray, shape (channel_count, frame_count, FRAME_LENGTH)
        levels : np.ndarray, shape (channel_count, frame_count)
            Frame levels in dBFS, before gain control.

        Returns
        -------
        np.ndarray of bool, shape (channel_count, frame_count)
        """
        config = self._config
        loudest_channels, max_levels = levels.argmax(axis=0), levels.max(axis=0)
        is_candidate = (levels < max_levels - config.crosstalk_attenuation_db) & (levels > SILENCE_DB)
        channel_indices, frame_indices = np.nonzero(is_candidate)
        windows = self._build_windows(frames)
        correlations = _compute_peak_correlations(
            windows[channel_indices, frame_indices], windows[loudest_channels[frame_indices], frame_indices]
        )
        is_crosstalk = np.zeros(levels.shape, bool)
        is_correlated = correlations > config.crosstalk_correlation_threshold
        for channel, frame in zip(channel_indices[is_correlated], frame_indices[is_correlated], strict=True):
            # A frame that is louder than the channel's usual crosstalk also contains its own speaker.
            attenuation = float(max_levels[frame] - levels[channel, frame])
            self._attenuations[channel].append(attenuation)
            usual_attenuation = median(self._attenuations[channel])
            is_crosstalk[channel, frame] = attenuation > usual_attenuation - config.crosstalk_margin_db

        # The speech probability decays slowly after speech, so the mask needs a hangover.
        frame_numbers = np.arange(1, levels.shape[1] + 1)
        crosstalk_numbers = np.where(is_crosstalk, frame_numbers, -self._frames_since_crosstalk)
        elapsed_frames = frame_numbers - np.maximum.accumulate(crosstalk_numbers, axis=1)
        self._frames_since_crosstalk = elapsed_frames[:, -1:]
        is_attenuated = levels < max_levels - config.crosstalk_hangover_attenuation_db
        in_long_hangover = is_attenuated & (elapsed_frames <= config.crosstalk_attenuated_hangover_frames)
        return in_long_hangover | (elapsed_frames <= config.crosstalk_hangover_frames)

    def _build_windows(self, frames: np.ndarray) -> np.ndarray:
        """Extend each frame into the past, so that it spans the delay and early reverberation of a copy."""
        history_length = self._history.shape[1]
        samples = np.hstack([self._history, frames[:, :, -HOP_LENGTH:].reshape(len(frames), -1)])
        self._history = samples[:, samples.shape[1] - history_length :]
        return sliding_window_view(samples, history_length + HOP_LENGTH, axis=1)[:, ::HOP_LENGTH]


def _compute_peak_correlations(frames: np.ndarray, reference_frames: np.ndarray) -> np.ndarray:
    """Compute the normalized peak of the generalized cross-correlation of each pair of rows."""
    cross_spectra = np.fft.rfft(frames) * np.fft.rfft(reference_frames).conj()
    # Without partial whitening, any two voices of similar pitch correlate.
    cross_spectra /= np.sqrt(np.abs(cross_spectra)) + 1e-12
    peaks = np.abs(np.fft.irfft(cross_spectra)).max(axis=1, initial=0)
    return peaks / (np.abs(cross_spectra).mean(axis=1) + 1e-12)
