import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from mien.media.video import open_video

RGB = np.array([200, 60, 110])
# Matrix coefficients code, Kr and Kb, from ITU-T H.273. Code 2 is unspecified.
MATRICES = [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593), (2, 0.299, 0.114)]


def write_lossless_frame(path, frame):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=32, height=32, pix_fmt=frame.format.name)
        stream.cctx.colorspace, stream.cctx.color_range = frame.colorspace, frame.color_range
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def assert_decodes_to_rgb(path):
    with open_video(path) as video:
        (frame,) = video.iter_frames()
    crop = np.empty((4, 4, 3), np.float32)
    frame.sample_crop(np.array([16.0, 16.0]), 4 * np.eye(2), crop)
    np.testing.assert_allclose(255 * crop[2, 2], RGB, atol=2.5)
    np.testing.assert_allclose(frame.to_rgb(VideoReformatter())[16, 16], RGB, atol=3)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("is_full_range", [False, True])
@pytest.mark.parametrize(("matrix", "red_weight", "blue_weight"), MATRICES)
def test_yuv_video_is_decoded_with_its_own_matrix_and_range(
    tmp_path, pixel_format, is_full_range, matrix, red_weight, blue_weight
):
    red, green, blue = RGB / 255
    luma = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
    yuv = np.array([luma, (blue - luma) / (2 - 2 * blue_weight), (red - luma) / (2 - 2 * red_weight)])
    yuv = yuv * 255 + (0, 128, 128) if is_full_range else yuv * (219, 224, 224) + (16, 128, 128)
    dtype, scale = ("<u2", 4) if "10" in pixel_format else ("u1", 1)
    frame = av.VideoFrame(32, 32, pixel_format)
    frame.colorspace, frame.color_range = matrix, 1 + is_full_range
    for plane, value in zip(frame.planes, yuv, strict=True):
        np.frombuffer(plane, dtype)[:] = round(value * scale)
    assert_decodes_to_rgb(write_lossless_frame(tmp_path / "video.mkv", frame))


def test_rgb_video_keeps_its_colors(tmp_path):
    frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), RGB, np.uint8), "rgb24").reformat(format="bgr0")
    assert_decodes_to_rgb(write_lossless_frame(tmp_path / "video.mkv", frame))
