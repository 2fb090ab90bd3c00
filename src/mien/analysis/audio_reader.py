"""Decoding of one recording into 16 kHz blocks, with its channel layout and its `RecordingInfo`."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mien.analysis.recording_info import RecordingInfo
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import ChannelLayout
from mien.media.audio import SAMPLE_RATE, AudioSource, open_audio
from mien.media.channel_analysis import FILE_MAX_SHARED_SECONDS, ChannelAnalyzer
from mien.media.source import Source
from mien.runtime.parallel import ProgressCallback
from mien.timeline.timeline import WAVEFORM_RATE

# Seconds of simultaneous activity after which channels count as carrying the same speech.
_PIPE_MAX_SHARED_SECONDS = 2
_SAMPLES_PER_PEAK = SAMPLE_RATE // WAVEFORM_RATE


@dataclass(frozen=True, eq=False)
class AudioReader:
    """One decoding pass over a recording. Created by `open_audio_reader`."""

    channel_layout: ChannelLayout
    _audio: AudioSource

    @property
    def name(self) -> str:
        """The recording's name in errors."""
        return self._audio.name

    def peek_seconds(self, max_seconds: float) -> float:
        """Return the duration, or at least `max_seconds` of it. `iter_blocks` still starts at 0."""
        sample_count = 0
        for block in self._audio.peek_blocks():
            sample_count += block.shape[1]
            if sample_count >= max_seconds * SAMPLE_RATE:
                break
        return sample_count / SAMPLE_RATE

    def iter_blocks(
        self, progress: ProgressCallback | None = None, stop_time: float = math.inf
    ) -> Generator[np.ndarray, None, RecordingInfo]:
        """Decode the recording from its start.

        Parameters
        ----------
        progress : callable, optional
            Called after each block with the seconds decoded and the expected duration.
        stop_time : float
            Decoding stops after the first block that ends later than this, in seconds.

        Yields
        ------
        np.ndarray, shape (channel_count, sample_count)
            Float32 samples at 16 kHz.

        Returns
        -------
        RecordingInfo
        """
        audio = self._audio
        peaks = [np.zeros(0, np.float32)]
        remainder = np.zeros(0, np.float32)
        sample_count = 0
        for block in audio.iter_blocks():
            amplitudes = np.concatenate([remainder, np.abs(block).max(axis=0)])
            complete_length = len(amplitudes) // _SAMPLES_PER_PEAK * _SAMPLES_PER_PEAK
            peaks.append(amplitudes[:complete_length].reshape(-1, _SAMPLES_PER_PEAK).max(axis=1))
            remainder = amplitudes[complete_length:]
            yield block
            sample_count += block.shape[1]
            if progress:
                progress(audio.decoded_seconds, audio.expected_seconds)
            if sample_count > stop_time * SAMPLE_RATE:
                break
        return RecordingInfo(audio.decoded_seconds, tuple(audio.warnings), np.concatenate(peaks))


@contextmanager
def open_audio_reader(
    source: Source, sample_rate: int | None, settings: AnalysisSettings, layout: ChannelLayout | None = None
) -> Iterator[AudioReader]:
    """Open a recording and determine its channel layout.

    Parameters
    ----------
    source : path, binary file object or np.ndarray
    sample_rate : int or None
        Sample rate of an array, in Hz.
    settings : AnalysisSettings
        Provides `channels` and `max_seconds`.
    layout : ChannelLayout, optional
        The layout that an earlier pass determined.
    """
    with open_audio(source, sample_rate, max_seconds=settings.max_seconds) as audio:
        must_reopen = False
        if layout is None:
            layout = _detect_channel_layout(audio, settings.channels)
            must_reopen = audio.seekable and audio.decoded_seconds > 0
        if not must_reopen:
            yield AudioReader(layout, audio)
            return
    # Channel analysis may read a whole file. Decoding it again keeps the memory use constant.
    with open_audio(source, sample_rate, max_seconds=settings.max_seconds) as audio:
        yield AudioReader(layout, audio)


def _detect_channel_layout(audio: AudioSource, channels: str | None) -> ChannelLayout:
    """Determine the layout. This consumes the blocks of a file, and only previews those of a pipe."""
    if audio.channel_count == 1 or channels == "split":
        return ChannelLayout.from_channel_count(audio.channel_count, is_split=channels == "split")
    analyzer = ChannelAnalyzer(audio.channel_count)
    if audio.seekable:
        analyzer.read_blocks(audio.iter_blocks(), FILE_MAX_SHARED_SECONDS)
    else:
        analyzer.read_blocks(audio.peek_blocks(), _PIPE_MAX_SHARED_SECONDS)
    # If the unread audio of a pipe may hold another speaker, speech on one channel is enough to split it.
    may_be_call = (
        not audio.seekable and not audio.is_exhausted and analyzer.find_dominant_channel() is not None
    )
    is_split = channels != "mix" and (may_be_call or analyzer.has_separate_speakers())
    return ChannelLayout(analyzer.compute_downmix_weights(), is_split=is_split)
