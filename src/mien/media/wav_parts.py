"""Sequential parsing of WAV input whose sizes are wrong, or that is several files concatenated."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from mien.media.file_adapters import build_wav_header, open_byte_iterator

UNKNOWN_CHUNK_SIZE = 0x7FFF0000
"""Streaming writers declare this size or a greater one."""

_READ_SIZE = 1 << 16
_MAX_FORMAT_SIZE = 4096
_MAX_PADDING_SIZE = 256  # fewer bytes after the last chunk are padding, not audio
_ID3V1_SIZE = 128
_CHUNK_HEADER = struct.Struct("<4sI")
_CHUNK_ID_PATTERN = re.compile(rb"[\w ]{4}")
# Taggers append these chunks without always updating the RIFF size.
_METADATA_IDS = (
    b"LIST",
    b"id3 ",
    b"ID3 ",
    b"JUNK",
    b"PAD ",
    b"FLLR",
    b"bext",
    b"cue ",
    b"iXML",
    b"_PMX",
    b"smpl",
)
# These signatures are too long to occur in samples by chance.
_AUDIO_END_PATTERN = re.compile(
    rb"RIFF.{4}WAVE|LIST.{4}(?:INFO|adtl)|id3 .{4}ID3|ID3 .{4}ID3|APETAGEX", re.DOTALL
)
_SIGNATURE_SIZE = 12


def is_wav_header(data: bytes) -> bool:
    """Return whether `data` starts with the 12 bytes that begin a RIFF WAVE file."""
    return data.startswith(b"RIFF") and data[8:12] == b"WAVE"


@dataclass(frozen=True)
class _Header:
    """The payload of the `fmt ` chunk, the declared size of the `data` chunk, and the RIFF end, or 0."""

    format_payload: bytes
    data_size: int
    riff_end: int


class WavParser:
    """Splits WAV input into its files, reading forward only, so that a pipe is parsed like a file.

    Parameters
    ----------
    file : binary file object
        Positioned at the start of a WAV file.

    Attributes
    ----------
    has_wrong_size, is_truncated : bool
        Whether a `data` chunk held more, or less, audio than it declares. Final once the parts are exhausted.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._read_partial = getattr(file, "read1", file.read)
        self._buffer = b""
        self._position = 0
        self.has_wrong_size = self.is_truncated = False

    def has_undeclared_audio(self) -> bool:
        """Return whether audio may follow the declared end of the first `data` chunk of a seekable file."""
        header = self._read_header()
        if header is None:
            return False
        if header.data_size >= UNKNOWN_CHUNK_SIZE:
            return True
        self._position, self._buffer = self._file.seek(self._position + header.data_size, os.SEEK_SET), b""
        self._skip_metadata(header)
        return len(self._peek_bytes(_MAX_PADDING_SIZE)) == _MAX_PADDING_SIZE

    def iter_parts(self) -> Iterator[BinaryIO]:
        """Yield each file as a WAV pipe of unknown length, without metadata. Read each before the next."""
        while header := self._read_header():
            audio_bytes = self._iter_audio_bytes(header)
            yield open_byte_iterator(chain([build_wav_header(header.format_payload)], audio_bytes))
            for _ in audio_bytes:
                pass

    def _read_header(self) -> _Header | None:
        """Read up to the first sample, or return None if no valid header follows."""
        start = self._position
        riff_header = self._read_bytes(_SIGNATURE_SIZE)
        if not is_wav_header(riff_header):
            return None
        _, riff_size = _CHUNK_HEADER.unpack_from(riff_header)
        riff_end = start + _CHUNK_HEADER.size + riff_size if riff_size < UNKNOWN_CHUNK_SIZE else 0
        format_payload = b""
        while len(chunk_header := self._read_bytes(_CHUNK_HEADER.size)) == _CHUNK_HEADER.size:
            chunk_id, size = _CHUNK_HEADER.unpack(chunk_header)
            if chunk_id == b"data":
                return _Header(format_payload, size, riff_end) if format_payload else None
            if chunk_id == b"fmt " and size <= _MAX_FORMAT_SIZE:
                format_payload = self._read_bytes(size)
            else:
                self._skip_bytes(size)
            self._skip_pad_byte(size)
        return None

    def _iter_audio_bytes(self, header: _Header) -> Iterator[bytes]:
        """Yield the declared samples, and then any that follow them before the next file."""
        if header.data_size < UNKNOWN_CHUNK_SIZE:
            data_end = self._position + header.data_size
            yield from self._iter_bytes(header.data_size)
            self.is_truncated |= self._position < data_end
            self._skip_metadata(header)
            following_bytes = self._peek_bytes(_MAX_PADDING_SIZE)
            if is_wav_header(following_bytes) or len(following_bytes) < _MAX_PADDING_SIZE:
                return
            self.has_wrong_size = True
        yield from self._iter_until_signature()
        self._skip_metadata(header)

    def _iter_until_signature(self) -> Iterator[bytes]:
        """Yield bytes up to the next file, the next metadata or the end of the input."""
        while len(self._peek_bytes(2 * _SIGNATURE_SIZE)) == 2 * _SIGNATURE_SIZE:
            if _AUDIO_END_PATTERN.search(self._buffer):
                break
            yield self._read_bytes(len(self._buffer) - _SIGNATURE_SIZE)  # a signature may span two reads
        match = _AUDIO_END_PATTERN.search(self._buffer)
        yield self._read_bytes(match.start() if match else len(self._buffer))

    def _skip_metadata(self, header: _Header) -> None:
        """Skip the chunks and tags that follow the samples."""
        size = header.data_size
        while True:
            data = self._peek_bytes(_SIGNATURE_SIZE + 1)
            # A zero byte is the padding of an odd chunk only if a chunk follows; otherwise it is a sample.
            pad_size = int(size % 2 == 1 and data.startswith(b"\0"))
            if is_wav_header(data[pad_size:]):
                self._skip_bytes(pad_size)
                return
            size = self._measure_metadata(data[pad_size:], header)
            if not size:
                return
            self._skip_bytes(pad_size + size)

    def _measure_metadata(self, data: bytes, header: _Header) -> int:
        """Return the size in bytes of the chunk or tag that `data` starts with, or else 0."""
        if len(data) < _SIGNATURE_SIZE:
            return 0
        chunk_id, size = _CHUNK_HEADER.unpack_from(data)
        size += _CHUNK_HEADER.size
        is_declared = self._position + size <= header.riff_end
        if chunk_id in _METADATA_IDS or (
            is_declared and chunk_id != b"data" and _CHUNK_ID_PATTERN.match(data)
        ):
            return int(size)
        if chunk_id in (b"ID3\2", b"ID3\3", b"ID3\4"):  # a 10-byte header, whose size has 7 bits per byte
            return 10 + sum(byte << 7 * index for index, byte in enumerate(reversed(data[6:10])))
        if data.startswith(b"APETAGEX"):  # a 32-byte header, which its size excludes
            return 32 + int.from_bytes(self._peek_bytes(20).partition(b"APETAGEX")[2][4:8], "little")
        return _ID3V1_SIZE if data.startswith(b"TAG") else 0

    def _peek_bytes(self, size: int) -> bytes:
        """Return the next `size` bytes, or fewer at the end of the input, without consuming them."""
        while len(self._buffer) < size and (data := self._read_partial(_READ_SIZE)):
            self._buffer += data
        return self._buffer[:size]

    def _read_bytes(self, size: int) -> bytes:
        """Consume and return the next `size` bytes, or fewer at the end of the input."""
        data = self._peek_bytes(size)
        self._buffer = self._buffer[size:]
        self._position += len(data)
        return data

    def _iter_bytes(self, size: int) -> Iterator[bytes]:
        """Yield the next `size` bytes as they become available."""
        end = self._position + size
        while self._position < end and self._peek_bytes(1):
            yield self._read_bytes(min(end - self._position, len(self._buffer)))

    def _skip_bytes(self, size: int) -> None:
        """Discard the next `size` bytes."""
        for _ in self._iter_bytes(size):
            pass

    def _skip_pad_byte(self, chunk_size: int) -> None:
        """Discard the zero byte that follows a chunk of odd size, which some writers omit."""
        if chunk_size % 2 and self._peek_bytes(1) == b"\0":
            self._skip_bytes(1)
