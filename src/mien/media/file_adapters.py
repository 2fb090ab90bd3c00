"""Wrappers of binary file objects: an independent read offset, a WAV header for raw PCM, and pipes."""

import io
import os
import struct
import threading
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from mien.media.source import can_seek, get_source_name

_UNKNOWN_WAV_SIZE = 0xFFFFFFFF


def open_independent_reader(source: Any, name: str | None = None) -> Any:
    """Wrap a seekable binary file in a reader with its own offset. Return any other `source` unchanged.

    `name` replaces the file's name, such as with an upload's, whose extension identifies headerless audio.
    """
    is_seekable_binary = can_seek(source) and not hasattr(source, "encoding")
    return io.BufferedReader(_IndependentReader(source, name)) if is_seekable_binary else source


class _IndependentReader(io.RawIOBase):
    _lock = threading.RLock()  # shared and reentrant, since nested readers move the offset of one file

    def __init__(self, file: BinaryIO, name: str | None) -> None:
        self._file, self._position = file, 0
        self.name = name or get_source_name(file)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._lock:
            self._file.seek(self._position)
            self._file.seek(offset, whence)
            self._position = self._file.tell()
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._file.seek(self._position)
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def wrap_raw_pcm(pipe: BinaryIO, sample_rate: int) -> BinaryIO:
    """Present headerless 16-bit mono PCM at `sample_rate` Hz as a WAV stream of unknown length."""
    sample_rate = min(max(sample_rate, 1), 1 << 30)  # fits the header; the range is validated on decoding
    # PCM format tag, channels, sample rate, bytes per second, block alignment, bit depth.
    format_payload = struct.pack("<HHIIHH", 1, 1, sample_rate, 2 * sample_rate, 2, 16)
    return prepend_bytes(build_wav_header(format_payload), pipe)


def build_wav_header(format_payload: bytes) -> bytes:
    """Build the header of a WAV stream of unknown length from the payload of its `fmt ` chunk."""
    riff_header = struct.pack("<4sI4s", b"RIFF", _UNKNOWN_WAV_SIZE, b"WAVE")
    format_chunk = struct.pack("<4sI", b"fmt ", len(format_payload)) + format_payload
    pad_byte = bytes(len(format_payload) % 2)
    return riff_header + format_chunk + pad_byte + struct.pack("<4sI", b"data", _UNKNOWN_WAV_SIZE)


def prepend_bytes(prefix: bytes, pipe: BinaryIO) -> BinaryIO:
    """Return a pipe that gives `prefix`, and then the bytes of `pipe` as they arrive."""
    read_partial = partial(getattr(pipe, "read1", pipe.read), io.DEFAULT_BUFFER_SIZE)
    return open_byte_iterator(chain([prefix], iter(read_partial, b"")))


def open_byte_iterator(chunks: Iterator[bytes]) -> BinaryIO:
    """Present `chunks` as a pipe."""
    return io.BufferedReader(_IteratorReader(chunks))


class _IteratorReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)  # an empty read would signal the end
        self._pending = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        available = self._pending or next(self._chunks, b"")
        data, self._pending = available[: len(buffer)], available[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)
