"""The MP4 export: a copy of a video with its results drawn on the frames."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageColor, ImageDraw, ImageFont

from mien.formats.labels import format_prediction
from mien.formats.palette import assign_colors
from mien.media.ffmpeg_decoder import decode_audio_stream
from mien.media.file_adapters import open_independent_reader
from mien.media.source import get_source_name, open_binary, open_container
from mien.media.video import open_video
from mien.runtime.parallel import ProgressCallback, resolve_job_count
from mien.storage.files import StrPath
from mien.timeline.segment import Segment
from mien.timeline.summary import format_speaker_name

type FaceBoxes = Mapping[str, Sequence[float]]
"""Per face track, flattened rows of (time, left, top, right, bottom) in seconds and frame fractions."""

_VIDEO_TIME_BASE = Fraction(1, 90000)
_AUDIO_SAMPLE_RATE = 48000
_AUDIO_BIT_RATE_PER_CHANNEL = 80000
_MAX_BOX_GAP_SECONDS = 0.15  # a box is drawn only this close to a detection
_UNSCORED_BOX_COLOR = "#ffffff"
_BT709_COLORSPACE = 1  # FFmpeg's AVCOL_SPC_BT709


def write_annotated_video(
    source: StrPath | BinaryIO,
    segments: Sequence[Segment],
    boxes: FaceBoxes | None,
    path: StrPath,
    progress: ProgressCallback | None = None,
) -> None:
    """Write an upright H.264 and AAC video with a labelled box on each face and a caption for speech.

    Parameters
    ----------
    source : str, path-like or binary file
        The video that was analyzed.
    segments : sequence of Segment
        Results to draw.
    boxes : mapping or None
        Bounding boxes per face track, as in `Timeline.boxes`.
    path : str or path-like
        Output MP4 file.
    progress : callable, optional
        Receives the encoded and the total duration in seconds after each frame.
    """
    annotator = _FrameAnnotator(segments, boxes or {})
    rgb_reformatter, yuv_reformatter = VideoReformatter(), VideoReformatter()
    with (
        open_video(open_independent_reader(source), jobs=resolve_job_count(None)) as video,
        open_binary(open_independent_reader(source)) as audio_file,
        closing(open_container(audio_file, get_source_name(source))) as audio_container,
        av.open(
            str(Path(path).absolute()), "w", "mp4", container_options={"movflags": "+faststart"}
        ) as output,
    ):
        stream = output.add_stream(
            "libx264", video.stream.guessed_rate or 25, {"preset": "veryfast", "crf": "21"}
        )
        encoder = stream.cctx
        stream.time_base = encoder.time_base = _VIDEO_TIME_BASE
        encoder.colorspace, encoder.thread_type = _BT709_COLORSPACE, "AUTO"
        audio = decode_audio_stream(
            audio_container, sample_rate=_AUDIO_SAMPLE_RATE, max_channel_count=2, low_latency=True
        )
        audio_times = _encode_audio(audio.blocks, audio.channel_count, output) if audio else iter(())
        audio_time = next(audio_times, np.inf)
        for frame in video.iter_frames():
            image = Image.fromarray(frame.to_rgb(rgb_reformatter))
            annotator.annotate_frame(image, frame.time)
            if not encoder.is_open:
                encoder.width, encoder.height = image.size
            rgb_frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            yuv_frame = yuv_reformatter.reformat(
                rgb_frame, encoder.width, encoder.height, "yuv420p", dst_colorspace=_BT709_COLORSPACE
            )
            yuv_frame.pts, yuv_frame.time_base = round(frame.time / _VIDEO_TIME_BASE), _VIDEO_TIME_BASE
            output.mux(stream.encode(yuv_frame))
            while audio_time <= frame.time:  # interleave the two streams
                audio_time = next(audio_times, np.inf)
            if progress:
                progress(frame.time, video.expected_seconds)
        output.mux(stream.encode(None))
        for _ in audio_times:  # encode any audio after the last frame
            pass


def _encode_audio(
    blocks: Iterable[np.ndarray], channel_count: int, output: OutputContainer
) -> Iterator[float]:
    """Add an AAC stream and yield 0, then encode one block per step and yield the seconds encoded so far."""
    layout = "mono" if channel_count == 1 else "stereo"
    bit_rate = _AUDIO_BIT_RATE_PER_CHANNEL * channel_count
    stream = output.add_stream("aac", _AUDIO_SAMPLE_RATE, layout=layout, bit_rate=bit_rate)
    sample_count = 0
    yield 0.0
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.nan_to_num(np.ascontiguousarray(block.T)), "fltp", layout)
        frame.rate, frame.pts, frame.time_base = (
            _AUDIO_SAMPLE_RATE,
            sample_count,
            Fraction(1, _AUDIO_SAMPLE_RATE),
        )
        sample_count += frame.samples
        output.mux(stream.encode(frame))
        yield sample_count / _AUDIO_SAMPLE_RATE
    output.mux(stream.encode(None))


class _FrameAnnotator:
    """Draw face boxes and speech captions on video frames."""

    def __init__(self, segments: Sequence[Segment], boxes: FaceBoxes) -> None:
        self._segments = sorted(segments, key=lambda segment: segment.start)
        self._starts = [segment.start for segment in self._segments]
        self._running_max_ends = list(accumulate((segment.end for segment in self._segments), max))
        self._colors = assign_colors(label for segment in segments for label in segment.scores)
        faces = {segment.face for segment in segments}
        self._boxes = {
            face: np.reshape(rows, (-1, 5)).astype(float) for face, rows in boxes.items() if face in faces
        }

    def annotate_frame(self, image: Image.Image, time: float) -> None:
        """Draw the segments that are active at `time` seconds on `image`, in place."""
        first, stop = bisect_right(self._running_max_ends, time), bisect_right(self._starts, time)
        active_segments = [segment for segment in self._segments[first:stop] if time < segment.end]
        font_size = max(10, min(image.size) // 24)
        self._draw_boxes(image, time, active_segments, font_size)
        self._draw_captions(image, active_segments, font_size)

    def _draw_boxes(self, image: Image.Image, time: float, segments: list[Segment], font_size: int) -> None:
        """Draw a labelled box around each visible face."""
        draw = ImageDraw.Draw(image)
        for face, rows in self._boxes.items():
            if (box := _interpolate_box(rows, time)) is None:
                continue
            left, top, right, bottom = (box * (image.size * 2)).round().astype(int).tolist()
            text, color = f"face {face}", _UNSCORED_BOX_COLOR
            if prediction := next(
                (segment.only("face") for segment in segments if segment.face == face), None
            ):
                text, color = f"{text}: {format_prediction(prediction)}", self._colors[prediction.emotion]
            draw.rectangle((left, top, right, bottom), outline=color, width=max(1, font_size // 8))
            label = _render_label(text, color, font_size * 4 // 5)
            image.paste(label, (max(0, min(left, image.width - label.width)), max(0, top - label.height)))

    def _draw_captions(self, image: Image.Image, segments: list[Segment], font_size: int) -> None:
        """Stack the voice and fused predictions upwards from the bottom left corner."""
        margin = font_size // 2
        top = image.height - margin
        for segment in segments:
            if "voice" not in segment.sources:
                continue
            speaker_name = format_speaker_name(segment.speaker)
            captions = [(speaker_name, segment.only("voice"))]
            if segment.face:
                captions.append((f"{speaker_name} and face {segment.face}", segment))
            for title, prediction in reversed(captions):
                text = f"{title}: {format_prediction(prediction)}"
                label = _render_label(text, self._colors[prediction.emotion], font_size)
                top -= label.height + 2
                image.paste(label, (margin, top))


def _interpolate_box(rows: np.ndarray, time: float) -> np.ndarray | None:
    """Interpolate (left, top, right, bottom) at `time`, or return None if no detection is close to it."""
    next_index = bisect_right(rows[:, 0], time)
    neighbors = rows[max(0, next_index - 1) : next_index + 1]
    neighbors = neighbors[np.abs(neighbors[:, 0] - time) < _MAX_BOX_GAP_SECONDS]
    if not len(neighbors):
        return None
    return np.array([np.interp(time, neighbors[:, 0], coordinates) for coordinates in neighbors.T[1:]])


@lru_cache(maxsize=64)
def _render_label(text: str, background_color: str, font_size: int) -> Image.Image:
    """Render `text` in black or white, whichever contrasts with `background_color`."""
    font, text = ImageFont.load_default(font_size), " ".join(text.split())[:100]
    size = (round(font.getlength(text)) + font_size // 2, round(1.4 * font_size))
    label = Image.new("RGB", size, background_color)
    is_light = ImageColor.getcolor(background_color, "L") > 125  # type: ignore[operator]
    text_color = "black" if is_light else "white"
    ImageDraw.Draw(label).text((font_size // 4, label.height // 2), text, text_color, font, anchor="lm")
    return label
