"""Endpointing: from per-frame speech probabilities to utterance boundaries."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mien.vad.config import VadConfig


class Endpoints(NamedTuple):
    """An utterance's frames, `start_frame` to `end_frame` exclusive, and the frame count when it closed."""

    start_frame: int
    end_frame: int
    decision_frame: int


class Endpointer:
    """Hysteresis state machine for one channel. It is causal, so streams and files get equal boundaries.

    Parameters
    ----------
    min_probability_sum : float
        Minimum sum of the speech probabilities of an utterance's frames.
    config : VadConfig

    Attributes
    ----------
    frame_count : int
        Number of frames processed so far.
    """

    def __init__(self, min_probability_sum: float, config: VadConfig) -> None:
        self._min_probability_sum = min_probability_sum
        self._config = config
        self.frame_count = 0
        self._onset_frame: int | None = None
        self._previous_end_frame = 0
        self._speech_end_frame = 0
        self._probabilities: list[float] = []  # of the frames since the onset
        self._levels: list[float] = []

    @property
    def open_frame_range(self) -> tuple[int, int] | None:
        """Start and end frame of the utterance in progress, or None."""
        if self._onset_frame is None:
            return None
        padded_onset = self._onset_frame - self._config.padding_frames
        return max(self._previous_end_frame, padded_onset), self.frame_count

    @property
    def earliest_start_frame(self) -> int:
        """Lower bound of the start frame of every future utterance."""
        onset_frame = self.frame_count if self._onset_frame is None else self._onset_frame
        return max(0, onset_frame - self._config.padding_frames)

    def process_frames(self, probabilities: np.ndarray, levels: np.ndarray) -> Iterator[Endpoints]:
        """Yield the utterances that end in frames with these speech `probabilities` and `levels` (dBFS)."""
        config = self._config
        for probability, level in zip(probabilities.tolist(), levels.tolist(), strict=True):
            self.frame_count += 1
            if self._onset_frame is None:
                if probability < config.onset_threshold:
                    continue
                self._onset_frame = self.frame_count - 1
            self._probabilities.append(probability)
            self._levels.append(level)
            if probability >= config.offset_threshold:
                self._speech_end_frame = self.frame_count
            if self.frame_count - self._speech_end_frame >= config.min_pause_frames:
                yield from self.close_utterance()
            elif len(self._probabilities) >= config.max_utterance_frames:
                split_index = self._find_split_index()
                yield from self._emit_if_speech(split_index, self._onset_frame + split_index)
                self._onset_frame += split_index
                del self._probabilities[:split_index], self._levels[:split_index]

    def close_utterance(self) -> Iterator[Endpoints]:
        """End the utterance in progress, if any, and yield it unless it is rejected."""
        if self._onset_frame is not None:
            end_frame = min(self.frame_count, self._speech_end_frame + self._config.padding_frames)
            yield from self._emit_if_speech(self._speech_end_frame - self._onset_frame, end_frame)
        self._onset_frame, self._probabilities, self._levels = None, [], []

    def _emit_if_speech(self, frame_count: int, end_frame: int) -> Iterator[Endpoints]:
        """Yield the open utterance up to `end_frame` if its first `frame_count` frames are speech."""
        frame_range = self.open_frame_range
        if frame_range and self._is_speech(frame_count):
            self._previous_end_frame = end_frame
            yield Endpoints(frame_range[0], end_frame, self.frame_count)

    def _is_speech(self, frame_count: int) -> bool:
        """Test the length, probability sum and level range of the first `frame_count` buffered frames."""
        config = self._config
        probabilities = self._probabilities[:frame_count]
        speech_frame_count = sum(probability >= config.offset_threshold for probability in probabilities)
        if speech_frame_count < config.min_speech_frames or sum(probabilities) < self._min_probability_sum:
            return False
        sorted_levels = np.sort(self._levels[:frame_count])
        decile_index = frame_count // 10
        return sorted_levels[-1 - decile_index] - sorted_levels[decile_index] > config.min_level_range_db

    def _find_split_index(self) -> int:
        """Find the buffered frame that is most likely a pause."""
        config = self._config
        costs = np.array(self._levels) + config.split_probability_weight_db * np.array(self._probabilities)
        smoothed_costs = np.convolve(costs, np.ones(config.split_smoothing_frames), "same")
        min_index, max_index = config.split_range_frames
        return min_index + int(smoothed_costs[min_index:max_index].argmin())
