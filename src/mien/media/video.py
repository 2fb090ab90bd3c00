"""Reading any video as a validated stream of frames, with timestamps aligned to its audio."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mien.errors import InputError, LimitExceededError
from mien.media.audio import MAX_SECONDS, validate_duration
from mien.media.source import can_seek, get_source_name, open_binary, open_container
from mien.media.streams import (
    MAX_TIMESTAMP_GAP_SECONDS,
    get_start_time,
    list_video_streams,
    read_matroska_duration,
    select_default_stream,
)
from mien.media.video_frame import Frame, convert_to_yuv420
from mien.storage.files import StrPath

if TYPE_CHECKING:
    from av import Packet, VideoFrame
    from av.container import InputContainer

MAX_WIDTH, MAX_HEIGHT = 8192, 4320
_REPEAT_INTERVAL_SECONDS = 0.25  # a frame that is displayed for longer is yielded again at this interval
_TRUNCATION_TOLERANCE_SECONDS = 0.5
_MAX_DECODER_THREADS = 4  # each thread buffers its own frames
# FFmpeg synthesizes presentation timestamps for these formats, in decoding order.
_FORMATS_WITHOUT_PTS = ("avi", "h264", "hevc")


class NoVideoError(InputError):
    """A valid media file that has no video stream."""


class VideoSource:
    """An open video. The decoded duration and `warnings` are final once its frames are exhausted."""

    def __init__(self, name: str, container: InputContainer, max_seconds: float, jobs: int) -> None:
        streams = list_video_streams(container)
        if not streams:
            raise NoVideoError(name, "has no video")
        self.name, self.container, self.max_seconds = name, container, max_seconds
        self.stream = select_default_stream(streams)
        decoder = self.stream.cctx
        if decoder is None:
            raise InputError(name, "its video codec is not supported")
        self._validate_frame_size(decoder.width, decoder.height)
        decoder.options = {"max_pixels": str(2 * MAX_WIDTH * MAX_HEIGHT)}
        decoder.thread_type = "AUTO"
        decoder.thread_count = min(jobs, _MAX_DECODER_THREADS)
        self.start_time = get_start_time(container)
        self.expected_seconds = self._read_header_duration()
        validate_duration(name, self.expected_seconds or 0, max_seconds)
        self.decoded_seconds = 0.0
        self.warnings: list[str] = []
        self._has_decode_errors = False
        self._has_pts = container.format.name not in _FORMATS_WITHOUT_PTS

    def iter_frames(
        self, fps: float | None = None, start: float = 0.0, end: float = math.inf
    ) -> Iterator[Frame]:
        """Decode the frames of a time range.

        Parameters
        ----------
        fps : float, optional
            Yield at most one frame per 1 / `fps` seconds, and repeat a frame that stays on display every
            0.25 s. By default, every frame is yielded once.
        start, end : float
            The time range in seconds, excluding `end`.

        Yields
        ------
        Frame
            Frames in increasing order of time.
        """
        from av.video.reformatter import VideoReformatter

        reformatter, pixel_aspect_ratio = VideoReformatter(), self._get_pixel_aspect_ratio()
        orientation = None
        previous: Frame | None = None

        def repeat_previous_frame(next_time: float) -> Iterator[Frame]:
            if previous is None or not fps:
                return
            first_time = max(previous.time + _REPEAT_INTERVAL_SECONDS, start)
            stop_time = min(next_time, end) - _REPEAT_INTERVAL_SECONDS / 2
            for time in np.arange(first_time, stop_time, _REPEAT_INTERVAL_SECONDS):
                yield replace(previous, time=float(time))

        for time, decoded_frame in self._normalize_timestamps(self._decode_frames(fps, start)):
            if (
                fps
                and previous
                and previous.time >= start
                and _compute_interval_index(time, fps) == _compute_interval_index(previous.time, fps)
            ):
                continue
            yield from repeat_previous_frame(time)
            if time >= end:
                return
            self._validate_frame_size(decoded_frame.width, decoded_frame.height)
            if orientation is None:
                orientation = _read_orientation(decoded_frame)
            previous = Frame(
                time, convert_to_yuv420(decoded_frame, reformatter), orientation, pixel_aspect_ratio
            )
            if time >= start:
                yield previous
        yield from repeat_previous_frame(self.decoded_seconds)
        self._check_integrity()

    def _iter_packets(self, start: float) -> Iterator[Packet | None]:
        """Yield the packets from before `start` seconds onward, then None to flush the decoder."""
        import av

        try:
            if start > 2 and self._has_pts and self.stream.time_base:
                # Some containers seek past the requested time, so request 1 s earlier.
                self.container.seek(
                    int((self.start_time + start - 1) / self.stream.time_base), stream=self.stream
                )
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except av.FFmpegError:
            self._has_decode_errors = True
        except OSError as error:
            raise InputError.from_os_error(self.name, error) from error
        yield None

    def _decode_frames(self, fps: float | None, start: float) -> Iterator[VideoFrame]:
        import av

        decoder = self.stream.cctx
        recent_intervals: deque[int] = deque(maxlen=32)
        for packet in self._iter_packets(start):
            if fps and self._has_pts and packet is not None and packet.pts is not None:
                # A non-reference frame need not be decoded if its sampling interval already has a frame.
                interval = _compute_interval_index(
                    float(packet.pts * packet.time_base) - self.start_time, fps
                )
                decoder.skip_frame = "NONREF" if interval in recent_intervals else "DEFAULT"
                recent_intervals.append(interval)
            try:
                yield from decoder.decode(packet)
            except av.FFmpegError:
                self._has_decode_errors = True

    def _normalize_timestamps(self, frames: Iterator[VideoFrame]) -> Iterator[tuple[float, VideoFrame]]:
        """Yield `(seconds, frame)` with strictly increasing times from 0, removing clock discontinuities."""
        time_base = float(self.stream.time_base or 0)
        nominal_duration = 1 / float(self.stream.guessed_rate or 25)
        time_offset, previous_time = self.start_time, -math.inf
        for frame in frames:
            timestamp = frame.pts if self._has_pts else frame.dts
            if timestamp is None:
                time = max(previous_time + nominal_duration, 0.0)
            else:
                if not self._has_pts and previous_time < 0:
                    time_offset = timestamp * time_base  # decoding and presentation differ by a constant
                time = timestamp * time_base - time_offset
            if previous_time >= 0 and not -1 < time - previous_time < MAX_TIMESTAMP_GAP_SECONDS:
                time_offset, time = time_offset + time - self.decoded_seconds, self.decoded_seconds
            if time <= previous_time or time < -1e-3:
                continue
            previous_time = time = max(time, 0.0)
            self._has_decode_errors |= frame.is_corrupt
            duration = frame.duration * time_base if self._has_pts and frame.duration else nominal_duration
            self.decoded_seconds = time + duration
            validate_duration(self.name, self.decoded_seconds, self.max_seconds)
            yield time, frame

    def _read_header_duration(self) -> float | None:
        """Return the declared video duration in seconds, or None if the format stores no exact one."""
        stream, format_name = self.stream, self.container.format.name
        if "matroska" in format_name:
            return read_matroska_duration(self.container, stream)
        if format_name == "avi":
            tick_count = stream.frames
        elif "mp4" in format_name:
            tick_count = stream.duration or 0
        else:
            return None
        return float(tick_count * stream.time_base) if tick_count and stream.time_base else None

    def _get_pixel_aspect_ratio(self) -> float:
        ratio = float(self.stream.sample_aspect_ratio or 1)
        return ratio if 0.1 <= ratio <= 10 else 1.0

    def _validate_frame_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_WIDTH or width * height > MAX_WIDTH * MAX_HEIGHT:
            raise LimitExceededError(
                self.name, f"frame size {width} x {height} exceeds the limit of {MAX_WIDTH} x {MAX_HEIGHT}"
            )

    def _check_integrity(self) -> None:
        """Raise if no frame was decoded; otherwise warn of truncation and decoding errors."""
        header_duration = self.expected_seconds or 0
        if not self.decoded_seconds:
            if header_duration or self._has_decode_errors:
                raise InputError(self.name, "its video is damaged: no frame could be read")
            raise InputError(self.name, "its video has no frames")
        if header_duration - self.decoded_seconds > _TRUNCATION_TOLERANCE_SECONDS:
            self.warnings.append(
                f"video truncated: read {self.decoded_seconds:.1f} s of {header_duration:.1f} s"
            )
        elif self._has_decode_errors:
            self.warnings.append(
                f"video damaged: some frames of its {self.decoded_seconds:.1f} s could not be read"
            )


def _compute_interval_index(time: float, fps: float) -> int:
    """Return the index of the sampling interval, 1 / `fps` seconds long, that contains `time`."""
    return math.floor(time * fps + 0.1)  # the margin keeps rounded timestamps off the interval boundaries


def _read_orientation(frame: VideoFrame) -> np.ndarray:
    """Round the frame's display matrix to a 2 x 2 rotation by a multiple of 90 degrees, or a reflection."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return np.eye(2)
    matrix = np.frombuffer(bytes(side_data), np.int32, 9).reshape(3, 3)[:2, :2].T.astype(float)
    permutation = np.eye(2) if abs(matrix[0, 0]) >= abs(matrix[0, 1]) else 1 - np.eye(2)
    return permutation * np.where(matrix < 0, -1, 1)


@contextmanager
def open_video(
    source: StrPath | BinaryIO, *, max_seconds: float = MAX_SECONDS, jobs: int = 1
) -> Iterator[VideoSource]:
    """Open a video for decoding frame by frame.

    Parameters
    ----------
    source : path or binary file object
        The video. A file without a video stream raises `NoVideoError`.
    max_seconds : float
        A longer video raises `LimitExceededError`.
    jobs : int
        Number of decoder threads, of which at most 4 are used.

    Yields
    ------
    VideoSource
        The open video.
    """
    name = get_source_name(source)
    with open_binary(source) as file:
        if can_seek(file) and not file.read(1):
            raise InputError(name, "the file is empty")
        with closing(open_container(file, name)) as container:
            yield VideoSource(name, container, max_seconds, jobs)
