"""Streaming segmentation of 16 kHz audio, of one or more channels, into utterances."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.vad.config import (
    CONTEXT_LENGTH,
    DEFAULT_VAD_CONFIG,
    FRAME_LENGTH,
    HOP_LENGTH,
    SILENCE_DB,
    VadConfig,
)
from mien.vad.crosstalk import CrosstalkDetector
from mien.vad.detector import build_detector
from mien.vad.endpointing import Endpointer
from mien.vad.gain_control import GainControl
from mien.vad.tone_filter import remove_tones
from mien.vad.utterance import Utterance

_MAX_BATCH_SAMPLES = 256 * HOP_LENGTH


class SpeechSegmenter:
    """Applies gain control, speech detection, a crosstalk mask, endpointing and a tone filter.

    The utterances and their order do not depend on how the audio is divided into blocks.

    Parameters
    ----------
    channel_count : int
        Number of channels, each of which is segmented separately.
    detector : {"silero", "voicing"}
        The frame-level speech detector.
    config : VadConfig
        Parameters of the heuristics.
    """

    def __init__(
        self, channel_count: int = 1, detector: str = "silero", config: VadConfig = DEFAULT_VAD_CONFIG
    ) -> None:
        self._config = config
        self._gain_control = GainControl(channel_count, config)
        self._detectors = [build_detector(detector, config) for _ in range(channel_count)]
        self._crosstalk_detector = CrosstalkDetector(channel_count, config)
        min_probability_sum = self._detectors[0].min_probability_sum
        self._endpointers = [Endpointer(min_probability_sum, config) for _ in range(channel_count)]
        self._buffer = np.zeros((channel_count, CONTEXT_LENGTH), np.float32)
        self._buffer_start = -CONTEXT_LENGTH  # index in the recording of the buffer's first sample
        self._sample_count = 0

    def process_audio(self, block: np.ndarray) -> list[Utterance]:
        """Segment the next block of audio.

        Parameters
        ----------
        block : np.ndarray, shape (channel_count, sample_count)
            Float32 samples at 16 kHz.

        Returns
        -------
        list of Utterance
            The utterances whose end was detected in this block, in order of detection.
        """
        utterances = []
        for batch_start in range(0, block.shape[1], _MAX_BATCH_SAMPLES):
            batch = block[:, batch_start : batch_start + _MAX_BATCH_SAMPLES]
            self._sample_count += batch.shape[1]
            utterances += self._process_batch(batch)
        return remove_tones(utterances, self._config)

    def flush_utterances(self) -> list[Utterance]:
        """Mark the end of the audio, and return the remaining utterances."""
        padding = np.repeat(self._buffer[:, -1:], -self._sample_count % HOP_LENGTH, axis=1)
        utterances = self._process_batch(padding)
        for channel, endpointer in enumerate(self._endpointers):
            for endpoints in endpointer.close_utterance():
                utterances.append(self._build_utterance(channel, endpoints.start_frame, endpoints.end_frame))
        return remove_tones(utterances, self._config)

    def get_open_utterances(self) -> list[Utterance]:
        """Return the utterances in progress, up to the last complete frame."""
        utterances = []
        for channel, endpointer in enumerate(self._endpointers):
            if frame_range := endpointer.open_frame_range:
                utterances.append(self._build_utterance(channel, *frame_range))
        return remove_tones(utterances, self._config)

    def _process_batch(self, batch: np.ndarray) -> list[Utterance]:
        """Buffer `batch`, and return the utterances that end in the frames that it completes."""
        self._extend_buffer(batch)
        first_sample = self._endpointers[0].frame_count * HOP_LENGTH - CONTEXT_LENGTH
        unprocessed = self._buffer[:, first_sample - self._buffer_start :]
        if unprocessed.shape[1] < FRAME_LENGTH:
            return []
        frames = sliding_window_view(unprocessed, FRAME_LENGTH, axis=1)[:, ::HOP_LENGTH]
        probabilities, levels = self._detect_speech(frames)
        detections = sorted(
            (endpoints.decision_frame, channel, endpoints.start_frame, endpoints.end_frame)
            for channel, endpointer in enumerate(self._endpointers)
            for endpoints in endpointer.process_frames(probabilities[channel], levels[channel])
        )
        return [self._build_utterance(channel, start, end) for _, channel, start, end in detections]

    def _extend_buffer(self, batch: np.ndarray) -> None:
        """Append `batch`, and discard the samples that no future utterance can contain."""
        earliest_frame = min(endpointer.earliest_start_frame for endpointer in self._endpointers)
        new_start = earliest_frame * HOP_LENGTH - CONTEXT_LENGTH
        self._buffer = np.concatenate([self._buffer[:, new_start - self._buffer_start :], batch], axis=1)
        self._buffer_start = new_start

    def _detect_speech(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return speech probabilities and levels in dBFS, both of shape (channel_count, frame_count)."""
        frames = frames - frames.mean(axis=2, keepdims=True)
        levels = 10 * np.log10(np.einsum("cfs,cfs->cf", frames, frames) / FRAME_LENGTH + 1e-14)
        gains, is_loud = self._gain_control.process_levels(levels)
        frames *= gains[:, :, None]
        probabilities = np.array(
            [
                detector.compute_probabilities(frames[channel], is_loud[channel])
                for channel, detector in enumerate(self._detectors)
            ]
        )
        probabilities[levels < SILENCE_DB] = 0
        if len(frames) > 1:
            probabilities[self._crosstalk_detector.detect_crosstalk(frames, levels)] = 0
        return probabilities, levels

    def _build_utterance(self, channel: int, start_frame: int, end_frame: int) -> Utterance:
        """Copy a range of frames from the buffer into an utterance."""
        start_sample = start_frame * HOP_LENGTH
        end_sample = min(end_frame * HOP_LENGTH, self._sample_count)
        samples = self._buffer[channel, start_sample - self._buffer_start : end_sample - self._buffer_start]
        return Utterance.from_samples(samples.copy(), start_sample, channel)


def find_speech(
    samples: np.ndarray, detector: str = "silero", config: VadConfig = DEFAULT_VAD_CONFIG
) -> list[Utterance]:
    """Segment a complete mono recording into utterances.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
        Float32 samples at 16 kHz.
    detector : {"silero", "voicing"}
        The frame-level speech detector.
    config : VadConfig
        Parameters of the heuristics.

    Returns
    -------
    list of Utterance
        In order of time.
    """
    segmenter = SpeechSegmenter(1, detector, config)
    return segmenter.process_audio(samples[None]) + segmenter.flush_utterances()


def find_speech_range(samples: np.ndarray, detector: str = "silero") -> tuple[int, int]:
    """Find the range from the start of the first utterance to the end of the last.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
        Float32 samples at 16 kHz.
    detector : {"silero", "voicing"}
        The frame-level speech detector.

    Returns
    -------
    start_sample, end_sample : int
        The end is exclusive. The range is the whole array if no speech is detected.
    """
    utterances = find_speech(samples, detector)
    if not utterances:
        return 0, len(samples)
    return utterances[0].start_sample, utterances[-1].start_sample + len(utterances[-1].samples)
