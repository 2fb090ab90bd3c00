"""A temporary copy of audio that can be read only once, for a second pass over it."""

import struct
import tempfile
import weakref
from typing import BinaryIO, cast

import numpy as np

from mien.media.audio import SAMPLE_RATE
from mien.media.file_adapters import build_wav_header
from mien.storage.files import translate_write_errors

_MAX_MEMORY_BYTES = 16 << 20
_SAMPLE_DTYPE = np.dtype("<f4")
_IEEE_FLOAT_FORMAT_TAG = 3


class AudioSpool:
    """Stores blocks of audio exactly, as a WAV file in memory or, beyond 16 MB, in an unnamed temporary file.

    Attributes
    ----------
    file : binary file object
        The recording so far. It is deleted when it is closed or the spool is garbage collected.
    """

    def __init__(self, channel_count: int) -> None:
        self.file = cast(BinaryIO, tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES))  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        frame_size = channel_count * _SAMPLE_DTYPE.itemsize
        fields = (
            channel_count,
            SAMPLE_RATE,
            SAMPLE_RATE * frame_size,
            frame_size,
            8 * _SAMPLE_DTYPE.itemsize,
        )
        self.file.write(build_wav_header(struct.pack("<HHIIHH", _IEEE_FLOAT_FORMAT_TAG, *fields)))

    def write_block(self, block: np.ndarray) -> np.ndarray:
        """Append a 16 kHz `block` of shape (channel_count, sample_count), and return it."""
        with translate_write_errors(f"a temporary file in {tempfile.gettempdir()}"):
            self.file.write(block.T.astype(_SAMPLE_DTYPE).tobytes())
        return block
