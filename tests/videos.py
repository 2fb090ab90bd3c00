"""Test utilities for rendering and encoding videos of a face, from scikit-image's astronaut image."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfiltfilt
from skimage.data import astronaut
from synthetic import SAMPLE_RATE

FRAME_SIZE = (480, 270)
FPS = 15
NOSE_TIP_POSITION = np.array([0.5, 0.535])
"""The x and y of the nose tip in a portrait, as fractions of its side."""
_HEAD_BOX = (124, 20, 324, 220)
_MOUTH_ROW = 127  # within _HEAD_BOX
_FAST_ENCODER_OPTIONS = {"libx264": {"preset": "veryfast"}, "libvpx": {"deadline": "realtime"}}


@cache
def _load_head_image():
    return np.asarray(Image.fromarray(astronaut()).crop(_HEAD_BOX))


def render_portrait(side=200, opening=0.0, is_second_person=False):
    """Render a head with a jaw `opening` from 0 to 1. The second person is mirrored and tinted."""
    indices = np.arange(200)
    source_rows = np.interp(
        indices,
        [0, _MOUTH_ROW - 1, _MOUTH_ROW + 1 + 9 * opening, 199],
        [0, _MOUTH_ROW - 1, _MOUTH_ROW + 1, 199],
    )
    head = _load_head_image()[source_rows.round().astype(int)]
    mouth_y = (indices[:, None] - _MOUTH_ROW - 4.5 * opening) / (4.5 * opening + 0.1)
    mouth_x = (indices - 100) / 17
    is_inside_mouth = np.hypot(mouth_y, mouth_x) < 1
    head = np.where(is_inside_mouth[..., None], np.uint8([50, 15, 15]), head)
    if is_second_person:
        head = (head[:, ::-1] * (0.55, 0.8, 1)).astype(np.uint8)
    return Image.fromarray(head).resize((side, side), Image.Resampling.BILINEAR)


def render_scene(*placements, size=FRAME_SIZE, background=(90, 110, 130)):
    """Render an RGB array with each `(portrait, left, top)` of `placements` on a plain background."""
    image = Image.new("RGB", size, background)
    for portrait_image, left, top in placements:
        image.paste(portrait_image, (left, top))
    return np.asarray(image)


def compute_mouth_openings(samples, fps=FPS):
    """Compute a mouth opening from 0 to 1 per video frame, from the level of the upper formants."""
    formant_band = sosfiltfilt(butter(4, (1200, 3200), "bandpass", fs=SAMPLE_RATE, output="sos"), samples)
    power = gaussian_filter1d(formant_band**2, SAMPLE_RATE / 80)
    frame_count = len(samples) * fps // SAMPLE_RATE
    loudness = power[:: SAMPLE_RATE // fps][:frame_count] ** 0.25
    return loudness / loudness.max()


def render_talking_head(samples, fps=FPS):
    """Render the frames of a face whose mouth moves in synchrony with `samples`."""
    return [
        render_scene((render_portrait(opening=opening), 140, 30))
        for opening in compute_mouth_openings(samples, fps)
    ]


def write_video(
    path,
    frames,
    samples=None,
    *,
    fps=FPS,
    times=None,
    codec="libx264",
    audio_codec="aac",
    audio_start=0.0,
    pixel_aspect_ratio=None,
    rotation=0,
    mirrored=False,
):
    """Encode RGB `frames` and optional 16 kHz `samples`, and return `path`.

    `times`, in seconds, give a variable frame rate. `rotation`, in degrees counterclockwise, and `mirrored`
    set the display matrix.
    """
    time_base = Fraction(1, fps if times is None else 1000)
    with av.open(str(path), "w") as container:
        video_stream = container.add_stream(
            codec, fps, _FAST_ENCODER_OPTIONS.get(codec, {}), bit_rate=1_500_000
        )
        audio_stream = (
            None if samples is None else container.add_stream(audio_codec, SAMPLE_RATE, layout="mono")
        )
        video_stream.time_base = video_stream.cctx.time_base = time_base
        if pixel_aspect_ratio:
            video_stream.cctx.sample_aspect_ratio = pixel_aspect_ratio
        if rotation or mirrored:
            video_stream.set_display_rotation(rotation, hflip=mirrored)
        for index, image in enumerate(frames):
            if index == 0:
                video_stream.cctx.height, video_stream.cctx.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = index if times is None else round(times[index] / time_base)
            frame.time_base = time_base
            container.mux(video_stream.encode(frame))
        container.mux(video_stream.encode(None))
        if audio_stream:
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = round(audio_start * SAMPLE_RATE)
            container.mux(audio_stream.encode(frame) + audio_stream.encode(None))
    return path
