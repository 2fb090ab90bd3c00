"""Affine warp and YUV to RGB conversion in one pass, whose cost depends only on the output size."""

import numpy as np
from numba import njit

_FIXED_POINT_ONE = 1 << 16  # source coordinates have 16 fractional bits


@njit(cache=True, nogil=True, fastmath=True)
def warp_yuv_to_rgb(
    luma: np.ndarray,
    chroma_u: np.ndarray,
    chroma_v: np.ndarray,
    width: int,
    center: np.ndarray,
    pixel_steps: np.ndarray,
    luma_weights: tuple[float, float],
    is_full_range: bool,
    black_level: float,
    output: np.ndarray,
) -> None:
    """Fill `output` with RGB, from bilinear samples of luma and nearest samples of chroma.

    Parameters
    ----------
    luma, chroma_u, chroma_v : np.ndarray
        The uint8 planes of a YUV 4:2:0 frame, of shape (rows, stride).
    width : int
        Frame width in pixels, excluding row padding.
    center : np.ndarray
        Shape (2,): source x and y of the center of `output`.
    pixel_steps : np.ndarray
        Shape (2, 2). The columns are the source displacements per output column and per output row.
    luma_weights : tuple of float
        The red and blue coefficients, Kr and Kb, of the color matrix.
    is_full_range : bool
        Whether luma spans 0 to 255, instead of 16 to 235.
    black_level : float
        Output value of black. White is 1.
    output : np.ndarray
        Float32 of shape (side, side, 3), which is overwritten.
    """
    side, height = len(output), len(luma)
    (x_per_column, x_per_row), (y_per_column, y_per_row) = pixel_steps[0], pixel_steps[1]
    # A bilinear sample spans two pixels, so a larger step is supersampled to prevent aliasing.
    scale = np.sqrt(np.abs(x_per_column * y_per_row - x_per_row * y_per_column))
    tap_count = min(3, max(1, int(scale / 2 + 0.75)))
    x_per_tap = int(x_per_column * _FIXED_POINT_ONE / tap_count)
    y_per_tap = int(y_per_column * _FIXED_POINT_ONE / tap_count)
    max_x, max_y = (width - 1) * _FIXED_POINT_ONE - 1, (height - 1) * _FIXED_POINT_ONE - 1
    luma_offset = np.float32(0 if is_full_range else 16)
    luma_gain = np.float32((1 - black_level) / (255 if is_full_range else 219))
    chroma_gain = np.float32((1 - black_level) / (255 if is_full_range else 224))
    red_weight, blue_weight = luma_weights
    green_weight = 1 - red_weight - blue_weight
    red_per_v, blue_per_u = np.float32(2 - 2 * red_weight), np.float32(2 - 2 * blue_weight)
    green_per_u = np.float32(blue_per_u * blue_weight / green_weight)
    green_per_v = np.float32(red_per_v * red_weight / green_weight)
    min_value = np.float32(black_level)
    tap_weight = np.float32(1 / (_FIXED_POINT_ONE * tap_count * tap_count))
    luma_sums = np.zeros(side, np.int64)
    for row in range(side):
        luma_sums[:] = 0
        for tap in range(tap_count):
            column_offset = 0.5 / tap_count - side / 2
            row_offset = row + (tap + 0.5) / tap_count - side / 2
            x = int(
                (center[0] - 0.5 + x_per_column * column_offset + x_per_row * row_offset) * _FIXED_POINT_ONE
            )
            y = int(
                (center[1] - 0.5 + y_per_column * column_offset + y_per_row * row_offset) * _FIXED_POINT_ONE
            )
            for column in range(side):
                for _ in range(tap_count):
                    if 0 <= x <= max_x and 0 <= y <= max_y:
                        # Unsigned indices let Numba omit its check for negative ones.
                        left, top = np.uint32(x >> 16), np.uint32(y >> 16)
                        right, bottom = left + np.uint32(1), top + np.uint32(1)
                        x_weight, y_weight = x >> 8 & 255, y >> 8 & 255
                        upper = luma[top, left] * (256 - x_weight) + luma[top, right] * x_weight
                        lower = luma[bottom, left] * (256 - x_weight) + luma[bottom, right] * x_weight
                        luma_sums[column] += upper * (256 - y_weight) + lower * y_weight
                    x += x_per_tap
                    y += y_per_tap
        column_offset, row_offset = 0.5 - side / 2, row + 0.5 - side / 2
        x = int((center[0] + x_per_column * column_offset + x_per_row * row_offset) * _FIXED_POINT_ONE)
        y = int((center[1] + y_per_column * column_offset + y_per_row * row_offset) * _FIXED_POINT_ONE)
        for column in range(side):
            u = v = np.float32(0)
            if 0 <= x <= max_x and 0 <= y <= max_y:
                chroma_row, chroma_column = np.uint32(y >> 17), np.uint32(x >> 17)
                u = (np.float32(chroma_u[chroma_row, chroma_column]) - np.float32(128)) * chroma_gain
                v = (np.float32(chroma_v[chroma_row, chroma_column]) - np.float32(128)) * chroma_gain
            gray = (np.float32(luma_sums[column]) * tap_weight - luma_offset) * luma_gain + min_value
            rgb = (gray + red_per_v * v, gray - green_per_u * u - green_per_v * v, gray + blue_per_u * u)
            for channel in range(3):
                output[row, column, channel] = min(max(rgb[channel], min_value), np.float32(1))
            x += x_per_tap * tap_count
            y += y_per_tap * tap_count
