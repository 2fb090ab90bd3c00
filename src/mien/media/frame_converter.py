"""Conversion of FFmpeg's audio frames, of one or several streams, into continuous blocks of one format."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mien.media.streams import MAX_TIMESTAMP_GAP_SECONDS

if TYPE_CHECKING:
    from av import AudioFrame, AudioLayout, AudioResampler

_MIN_GAP_SECONDS = 0.1  # a shorter gap within a stream is timestamp jitter
_MIN_START_DELAY_SECONDS = 0.002
_MAX_STREAM_LAG_SECONDS = 30  # muxers interleave more closely, so a stream that lags further has stopped


class FrameConverter:
    """Buffers one stream at a fixed sample rate and channel count.

    Parameters
    ----------
    sample_rate, channel_count : int
        Format of the output.
    start_time : float
        Timestamp of output sample 0, in seconds.
    warnings : list of str
        Receives a message at the first change of the input's channel count.

    Attributes
    ----------
    position : int
        Number of samples per channel that have been written.
    """

    def __init__(self, sample_rate: int, channel_count: int, start_time: float, warnings: list[str]) -> None:
        self.sample_rate, self.channel_count = sample_rate, channel_count
        self.position = 0
        self._start_time, self._warnings = start_time, warnings
        self._blocks = [np.zeros((0, channel_count), np.float32)]
        self._resampler: AudioResampler | None = None
        self._input_format: tuple[str, str, int] | None = None
        self._layout: AudioLayout | str | None = None
        self._first_channel_count = 0
        self._has_warned = False

    def measure_gap(self, frame: AudioFrame) -> int:
        """Return the number of samples of silence that the timestamp of `frame` requires before it."""
        if frame.time is None:
            return 0
        gap = round((frame.time - self._start_time) * self.sample_rate) - self.position
        if not -self.sample_rate <= gap <= MAX_TIMESTAMP_GAP_SECONDS * self.sample_rate:
            self._start_time += gap / self.sample_rate
            return 0
        min_seconds = _MIN_GAP_SECONDS if self.position else _MIN_START_DELAY_SECONDS
        return gap if gap > min_seconds * self.sample_rate else 0

    def write_frame(self, frame: AudioFrame) -> None:
        """Convert `frame`, and append it to the buffer."""
        import av

        frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if frame_format != self._input_format:
            self.flush_resampler()
            self._check_layout(frame.layout)
            self._input_format = frame_format
            self._resampler = av.AudioResampler("flt", self._layout, self.sample_rate)
        frame.pts = None
        self._resample_frame(frame)

    def flush_resampler(self) -> None:
        """Append the samples that remain in the resampler."""
        self._resample_frame(None)
        self._resampler = self._input_format = None

    def pad_to(self, position: int) -> None:
        """Append silence until at least `position` samples have been written."""
        if position > self.position:
            self._append_block(np.zeros((position - self.position, self.channel_count), np.float32))

    def read_samples(self, sample_count: int) -> np.ndarray:
        """Remove and return the oldest samples, as float32 of shape (sample_count, channel_count)."""
        samples = np.concatenate(self._blocks)
        self._blocks = [samples[sample_count:]]
        return samples[:sample_count]

    def _check_layout(self, layout: AudioLayout) -> None:
        """Choose the output layout from the first `layout`, and warn if a later one differs in size."""
        if self._layout is None:
            self._first_channel_count = layout.nb_channels
            self._layout = layout if layout.nb_channels == self.channel_count else f"{self.channel_count}c"
        elif layout.nb_channels != self._first_channel_count and not self._has_warned:
            self._has_warned = True
            self._warnings.append(
                f"the channel count changes from {self._first_channel_count} to {layout.nb_channels} at "
                f"{self.position / self.sample_rate:.1f} s; the audio was remixed to {self.channel_count}"
            )

    def _resample_frame(self, frame: AudioFrame | None) -> None:
        """Append the resampler's output for `frame`."""
        for resampled_frame in self._resampler.resample(frame) if self._resampler else ():
            self._append_block(resampled_frame.to_ndarray().reshape(-1, self.channel_count))

    def _append_block(self, block: np.ndarray) -> None:
        """Append `block`, of shape (samples, channel_count)."""
        self._blocks.append(block)
        self.position += len(block)


def merge_frames(
    frames: Iterable[tuple[int, AudioFrame]],
    converters: Sequence[FrameConverter],
    block_size: int,
    *,
    low_latency: bool,
) -> Iterator[np.ndarray]:
    """Align the frames of several streams by timestamp, and join their channels.

    A late start, a timestamp gap and an early end of a stream are filled with silence.

    Parameters
    ----------
    frames : iterable of (int, av.AudioFrame)
        Each frame with the index of its stream in `converters`, in the order of the container.
    converters : sequence of FrameConverter
        One per stream, with the same sample rate.
    block_size : int
        Approximate number of samples per block.
    low_latency : bool
        Yield samples as soon as every stream has them.

    Yields
    ------
    np.ndarray
        Float32 of shape (samples, channels), with the channels of the first stream first.
    """
    max_lag = _MAX_STREAM_LAG_SECONDS * converters[0].sample_rate
    output_position = 0

    def read_block(max_lag: int, min_size: int) -> Iterator[np.ndarray]:
        nonlocal output_position
        positions = [converter.position for converter in converters]
        end = max(min(positions), max(positions) - max_lag)
        if end - output_position >= min_size:
            for converter in converters:
                converter.pad_to(end)
            yield np.hstack([converter.read_samples(end - output_position) for converter in converters])
            output_position = end

    for index, frame in frames:
        converter = converters[index]
        gap_end = converter.position + converter.measure_gap(frame)
        while converter.position < gap_end:
            converter.pad_to(min(gap_end, converter.position + block_size))
            yield from read_block(max_lag, 1)
        converter.write_frame(frame)
        yield from read_block(max_lag, 1 if low_latency else block_size)
    for converter in converters:
        converter.flush_resampler()
    yield from read_block(0, 1)
