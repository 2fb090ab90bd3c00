import io
from fractions import Fraction

import av
import numpy as np
import pytest
import synthetic
from av.video.reformatter import VideoReformatter
from PIL import Image
from recordings import encode_audio
from videos import render_portrait, render_scene, write_video

from mien.errors import InputError, LimitExceededError
from mien.media.source import has_video
from mien.media.video import MAX_WIDTH, NoVideoError, open_video
from mien.media.video_frame import Frame

IMAGE = render_scene((render_portrait(96), 8, 16), size=(192, 128))


def build_gray_images(count):
    """Build `count` uniform images, where image n has the gray level 8 n."""
    return [np.full((32, 48, 3), 8 * index, np.uint8) for index in range(count)]


def read_frames(path, *arguments, **options):
    with open_video(path, **options) as video:
        frames = list(video.iter_frames(*arguments))
    return frames, video


def convert_to_rgb(frame):
    return frame.to_rgb(VideoReformatter()).astype(float)


def sample_square_crop(frame, center, side):
    crop = np.empty((side, side, 3), np.float32)
    frame.sample_crop(np.array(center, float), side * np.eye(2), crop)
    return 255 * crop


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mov", "libx264"),
        ("a.webm", "libvpx"),
        ("a.mkv", "libx264"),
        ("a.avi", "mpeg4"),
        ("b.avi", "libx264"),
    ],
)
def test_frames_have_correct_timestamps_in_every_container(tmp_path, name, codec):
    frames, video = read_frames(write_video(tmp_path / name, build_gray_images(30), fps=30, codec=codec))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30, abs=0.002)
    assert [convert_to_rgb(frame).mean() for frame in frames] == pytest.approx(8 * np.arange(30), abs=3.5)
    assert video.decoded_seconds == pytest.approx(1, abs=0.01) and video.warnings == []


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_fps_argument_subsamples_frames(tmp_path, fps):
    frames, _ = read_frames(write_video(tmp_path / "a.mp4", build_gray_images(30), fps=fps), 15)
    assert len(frames) == pytest.approx(30 / fps * 15, abs=1.5)
    assert [convert_to_rgb(frame).mean() for frame in frames] == pytest.approx(
        [8 * fps * frame.time for frame in frames], abs=3.5
    )


def test_variable_frame_rate_preserves_timestamps_and_repeats_long_frames(tmp_path):
    times = [0, 0.1, 0.15, 0.4, 2.4, 2.5]
    path = write_video(tmp_path / "a.mkv", build_gray_images(6), times=times)
    assert [frame.time for frame in read_frames(path)[0]] == pytest.approx(times)
    repeated_frames = [frame for frame in read_frames(path, 15)[0] if 0.5 < frame.time < 2.4]
    assert len(repeated_frames) == 7 and [
        convert_to_rgb(frame).mean() for frame in repeated_frames
    ] == pytest.approx([24] * 7, abs=3)


def test_time_range_yields_only_frames_within_it(tmp_path):
    frames, _ = read_frames(write_video(tmp_path / "a.mp4", build_gray_images(30), fps=5), 15, 4.0, 5.0)
    assert [frame.time for frame in frames] == pytest.approx([4, 4.2, 4.4, 4.6, 4.8])
    assert convert_to_rgb(frames[0]).mean() == pytest.approx(160, abs=3)


@pytest.mark.parametrize(
    ("quarter_turns", "mirrored"), [(1, False), (2, False), (3, False), (0, True), (1, True)]
)
def test_display_matrix_is_applied(tmp_path, quarter_turns, mirrored):
    stored_image = np.rot90(IMAGE[:, ::-1] if mirrored else IMAGE, -quarter_turns)
    (frame,), _ = read_frames(
        write_video(tmp_path / "a.mp4", [stored_image], rotation=90 * quarter_turns, mirrored=mirrored)
    )
    assert frame.size.tolist() == [192, 128]
    assert np.abs(convert_to_rgb(frame) - IMAGE).mean() < 4
    assert np.abs(sample_square_crop(frame, (56, 64), 96) - IMAGE[16:112, 8:104]).mean() < 6


def test_pixel_aspect_ratio_is_applied(tmp_path):
    anamorphic_image = np.asarray(Image.fromarray(IMAGE).resize((144, 128)))
    (frame,), _ = read_frames(
        write_video(tmp_path / "a.mp4", [anamorphic_image], pixel_aspect_ratio=Fraction(4, 3))
    )
    assert frame.size.tolist() == [192, 128]
    assert np.abs(sample_square_crop(frame, (56, 64), 96) - IMAGE[16:112, 8:104]).mean() < 8


def test_crop_is_black_outside_frame():
    crop = sample_square_crop(Frame.from_rgb(np.full((40, 40, 3), 200, np.uint8), 0), (40, 20), 20)
    assert crop[:, :9] == pytest.approx(200, abs=2) and not crop[:, 11:].any()


def test_cover_art_is_not_video(tmp_path):
    cover = io.BytesIO()
    render_portrait().save(cover, "JPEG")
    body = b"\0image/jpeg\0\3\0" + cover.getvalue()
    id3_frame = b"APIC" + len(body).to_bytes(4) + b"\0\0" + body
    size = bytes(len(id3_frame) >> shift & 127 for shift in (21, 14, 7, 0))
    path = encode_audio(tmp_path / "a.mp3", synthetic.synthesize_speech(), "mp3", "libmp3lame")
    path.write_bytes(b"ID3\3\0\0" + size + id3_frame + path.read_bytes())
    with av.open(str(path)) as container:
        assert len(container.streams.video) == 1
    assert not has_video(path)
    with pytest.raises(NoVideoError):
        read_frames(path)


def test_truncated_video_yields_decodable_frames_and_warning(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (30, 64, 64, 3), np.uint8)
    path = write_video(tmp_path / "a.avi", noise, codec="mpeg4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, video = read_frames(path)
    assert 8 < len(frames) < 20
    assert video.warnings == [f"video truncated: read {video.decoded_seconds:.1f} s of 2.0 s"]


def test_invalid_video_raises_error_with_name_and_cause(tmp_path):
    valid_path = write_video(tmp_path / "valid.mp4", build_gray_images(30))
    data = valid_path.read_bytes()
    payload_start, payload_end = data.index(b"mdat") + 4, data.index(b"moov") - 4
    content_by_cause = {
        "the file is empty": b"",
        "too damaged to open": data[:payload_end],
        "no frame could be read": data[:payload_start]
        + bytes(payload_end - payload_start)
        + data[payload_end:],
        "has no frames": write_video(
            tmp_path / "none.avi",
            [],
            codec="mpeg4",
            samples=synthetic.synthesize_speech(),
            audio_codec="pcm_s16le",
        ).read_bytes(),
    }
    for cause, content in content_by_cause.items():
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(InputError, match=f"bad.mp4: .*{cause}"):
            read_frames(tmp_path / "bad.mp4")


def test_video_over_duration_limit_raises_limit_exceeded_error(tmp_path):
    path = write_video(tmp_path / "long.mp4", build_gray_images(30))
    with pytest.raises(LimitExceededError, match="longer than the limit"):
        read_frames(path, max_seconds=1)


def test_video_over_frame_size_limit_raises_limit_exceeded_error(tmp_path):
    path = write_video(tmp_path / "wide.mp4", [np.zeros((16, MAX_WIDTH + 16, 3), np.uint8)])
    with pytest.raises(LimitExceededError, match="8208 x 16 exceeds the limit of 8192 x 4320"):
        read_frames(path)
