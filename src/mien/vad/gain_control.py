"""Automatic gain control ahead of the speech detector, which misses quiet speech."""

import numpy as np

from mien.vad.config import SILENCE_DB, VadConfig


class GainControl:
    """Tracks each channel's noise floor, which rises slowly, and its peak, which decays slowly."""

    def __init__(self, channel_count: int, config: VadConfig) -> None:
        self._config = config
        # The floor is stored negated, so that one running maximum tracks both envelopes.
        self._last_envelopes = np.full((2, channel_count, 1), SILENCE_DB)

    def process_levels(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the gain of the next frames.

        Parameters
        ----------
        levels : np.ndarray, shape (channel_count, frame_count)
            Frame levels in dBFS.

        Returns
        -------
        gains : np.ndarray, shape (channel_count, frame_count)
            Amplitude factors that scale the recent peak to `target_peak_db`.
        is_loud : np.ndarray of bool, shape (channel_count, frame_count)
            Whether a frame is near the peak and well above the floor.
        """
        config = self._config
        decay = config.release_db_per_frame * np.arange(levels.shape[1] + 1)
        signed_levels = np.concatenate([self._last_envelopes, [-levels, levels]], axis=2)
        envelopes = (np.maximum.accumulate(signed_levels + decay, axis=2) - decay)[..., 1:]
        self._last_envelopes = envelopes[..., -1:]
        floors, peaks = -envelopes[0], np.maximum(envelopes[1], config.min_peak_db)

        gains = (10 ** ((config.target_peak_db - peaks) / 20)).astype(np.float32)
        is_near_peak = levels > peaks - config.loud_below_peak_db
        is_above_floor = levels > floors + config.loud_above_floor_db
        return gains, is_near_peak & is_above_floor
