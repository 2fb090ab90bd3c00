"""A decoded video frame, from which upright RGB crops are sampled without converting the whole frame."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

_LIMITED_COLOR_RANGE, _FULL_COLOR_RANGE = 1, 2  # FFmpeg's AVCOL_RANGE_MPEG and AVCOL_RANGE_JPEG
_BT601_MATRIX = 5
# Kr and Kb by the matrix coefficients code of ITU-T H.273. Like FFmpeg, read untagged video as BT.601.
_LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),  # BT.709
    4: (0.30, 0.11),  # FCC
    _BT601_MATRIX: (0.299, 0.114),
    7: (0.212, 0.087),  # SMPTE 240M
    9: (0.2627, 0.0593),  # BT.2020
}


@dataclass(frozen=True, eq=False)
class Frame:
    """A video frame with its display geometry. Display coordinates are upright, in square pixels.

    Attributes
    ----------
    time : float
        Presentation time in seconds.
    yuv_frame : av.VideoFrame
        The pixels in their stored orientation, as 8-bit YUV 4:2:0.
    orientation : np.ndarray
        Shape (2, 2), with entries 0, 1 and -1. Maps the stored axes to the display axes.
    pixel_aspect_ratio : float
        Width of a stored pixel divided by its height.
    """

    time: float
    yuv_frame: VideoFrame
    orientation: np.ndarray
    pixel_aspect_ratio: float = 1.0

    @classmethod
    def from_rgb(cls, image: np.ndarray, time: float) -> Frame:
        """Build a frame at `time` seconds from a uint8 `image` of shape (height, width, 3)."""
        from av import VideoFrame

        rgb_frame = VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
        return cls(time, convert_to_yuv420(rgb_frame), np.eye(2))

    @property
    def size(self) -> np.ndarray:
        """Width and height in display coordinates."""
        stored_size = (self.yuv_frame.width * self.pixel_aspect_ratio, self.yuv_frame.height)
        return np.abs(self.orientation) @ stored_size

    def flip_horizontally(self) -> Frame:
        """Return the mirror image, which shares this frame's pixels."""
        return replace(self, orientation=self.orientation * ((-1,), (1,)))

    def sample_crop(
        self, center: np.ndarray, axes: np.ndarray, output: np.ndarray, *, black_level: float = 0.0
    ) -> None:
        """Resample a parallelogram of the frame into `output` as RGB. Pixels outside the frame are black.

        Parameters
        ----------
        center : np.ndarray
            Shape (2,): x and y of the crop's center, in display coordinates.
        axes : np.ndarray
            Shape (2, 2). The columns are the crop's horizontal and vertical edge vectors.
        output : np.ndarray
            Float32 of shape (side, side, 3), which is overwritten.
        black_level : float
            Output value of black. White is 1.
        """
        from mien.media.video_warp import warp_yuv_to_rgb

        width, height = self.yuv_frame.width, self.yuv_frame.height
        display_to_stored = self.orientation.T / ((self.pixel_aspect_ratio,), (1.0,))
        stored_center = display_to_stored @ (center - self.size / 2) + (width / 2, height / 2)
        pixel_steps = display_to_stored @ axes / len(output)
        planes: Any = self.yuv_frame.planes
        luma, chroma_u, chroma_v = (
            np.frombuffer(plane, np.uint8).reshape(plane.height, -1) for plane in planes
        )
        warp_yuv_to_rgb(
            luma,
            chroma_u,
            chroma_v,
            width,
            stored_center,
            pixel_steps,
            _LUMA_WEIGHTS[_get_color_matrix(self.yuv_frame)],
            _get_color_range(self.yuv_frame) == _FULL_COLOR_RANGE,
            black_level,
            output,
        )

    def to_rgb(self, reformatter: VideoReformatter) -> np.ndarray:
        """Convert to an upright uint8 image of shape (height, width, 3), with even height and width."""
        stored_size = (self.yuv_frame.width * self.pixel_aspect_ratio, self.yuv_frame.height)
        width, height = (max(2, 2 * round(length / 2)) for length in stored_size)
        image = reformatter.reformat(
            self.yuv_frame,
            width,
            height,
            "rgb24",
            src_colorspace=_get_color_matrix(self.yuv_frame),
            src_color_range=_get_color_range(self.yuv_frame),
        ).to_ndarray()
        if not self.orientation[0, 0]:
            image = image.transpose(1, 0, 2)
        column_step, row_step = self.orientation.sum(axis=1).astype(int)
        return image[::row_step, ::column_step]


def convert_to_yuv420(frame: VideoFrame, reformatter: VideoReformatter | None = None) -> VideoFrame:
    """Return `frame` as top-down 8-bit YUV 4:2:0, without a copy if it already has that format."""
    if frame.format.name in ("yuv420p", "yuvj420p") and frame.planes[0].line_size > 0:
        return frame
    from av.video.reformatter import VideoReformatter

    color_matrix = _get_color_matrix(frame)
    return (reformatter or VideoReformatter()).reformat(
        frame,
        format="yuv420p",
        src_colorspace=color_matrix,
        dst_colorspace=color_matrix,
        src_color_range=_get_color_range(frame),
        dst_color_range=_LIMITED_COLOR_RANGE,
    )


def _get_color_matrix(frame: VideoFrame) -> int:
    """Return the key in `_LUMA_WEIGHTS` of the frame's color matrix."""
    return frame.colorspace if frame.colorspace in _LUMA_WEIGHTS else _BT601_MATRIX


def _get_color_range(frame: VideoFrame) -> int:
    """Return the frame's color range. Untagged YUV has the limited range, except in the JPEG formats."""
    is_full_range = frame.color_range == _FULL_COLOR_RANGE or frame.format.name.startswith(("yuvj", "gray"))
    return _FULL_COLOR_RANGE if is_full_range or frame.format.is_rgb else _LIMITED_COLOR_RANGE
