"""Decoding of the camera frames in `picture` messages."""

import io

import numpy as np
from PIL import Image

from mien.errors import InputError, LimitExceededError

_MAX_SIDE_PIXELS = 1920


def decode_jpeg(data: bytes) -> np.ndarray:
    """Decode a JPEG to an RGB array of shape (height, width, 3)."""
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            if max(image.size) > _MAX_SIDE_PIXELS:
                cause = (
                    f"is {image.width} x {image.height}, over the limit of {_MAX_SIDE_PIXELS} pixels per side"
                )
                raise LimitExceededError("picture", cause)
            return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("picture", "not a valid JPEG") from error
