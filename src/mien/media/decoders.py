"""Selection of the decoder for an array or a file, and decoding with libsndfile."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mien.errors import InputError
from mien.media.decoded_audio import DecodedAudio, compute_block_size, convert_to_float32
from mien.media.ffmpeg_decoder import decode_wav_parts, decode_with_ffmpeg, peek_bytes
from mien.media.file_adapters import prepend_bytes
from mien.media.source import can_seek
from mien.media.wav_parts import UNKNOWN_CHUNK_SIZE, WavParser, is_wav_header

if TYPE_CHECKING:
    pass

_SNDFILE_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"FORM")
_UNKNOWN_FRAME_COUNT = 1 << 40


def decode_array(samples: np.ndarray, sample_rate: int, name: str) -> DecodedAudio:
    """Split an array into blocks. The longer axis of a two-dimensional array is time."""
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise InputError(
            name,
            "samples must be real numbers of shape (samples,) or (samples, channels), "
            f"got {samples.dtype} of shape {samples.shape}",
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    if 0 < len(samples) < samples.shape[1]:
        samples = samples.T
    sample_count, channel_count = samples.shape
    block_size = compute_block_size(sample_rate, channel_count)
    blocks = (
        convert_to_float32(samples[offset : offset + block_size])
        for offset in range(0, sample_count, block_size)
    )
    return DecodedAudio(sample_rate, channel_count, blocks, sample_count / max(sample_rate, 1))


def decode_file(file: BinaryIO, name: str) -> DecodedAudio:
    """Decode WAV, FLAC and AIFF with libsndfile, which opens ten times faster, and the rest with FFmpeg."""
    if not can_seek(file):
        signature = file.read(12)
        pipe = prepend_bytes(signature, file)
        return decode_wav_parts(pipe, name) if is_wav_header(signature) else decode_with_ffmpeg(pipe, name)
    file.seek(0)
    signature = peek_bytes(file, 12)
    if not signature:
        raise InputError(name, "the file is empty")
    is_irregular_wav = is_wav_header(signature) and WavParser(file).has_undeclared_audio()
    file.seek(0)
    if is_irregular_wav:
        return decode_wav_parts(file, name)
    if signature.startswith(_SNDFILE_SIGNATURES) and (decoded := _decode_with_sndfile(file, name)):
        return decoded
    return decode_with_ffmpeg(file, name)


def _decode_with_sndfile(file: BinaryIO, name: str) -> DecodedAudio | None:
    """Decode with libsndfile, or return None if it cannot use the header."""
    import soundfile

    try:
        reader = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        return None
    if not 0 < reader.frames < _UNKNOWN_FRAME_COUNT:  # the writer never finalized the header
        reader.close()
        return None
    header_duration = reader.frames / reader.samplerate
    # libsndfile shortens a truncated file without an error, and only logs the two chunk sizes.
    if match := re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", reader.extra_info):
        declared_size, actual_size = map(int, match.groups())
        if 0 < actual_size < declared_size < UNKNOWN_CHUNK_SIZE:
            header_duration *= declared_size / actual_size
    decode_errors: list[str] = []

    def iter_blocks() -> Iterator[np.ndarray]:
        block_size = compute_block_size(reader.samplerate, reader.channels)
        position = 0
        try:
            while position < reader.frames:
                block = reader.read(block_size, "float32", always_2d=True)
                if not len(block):
                    break
                position += len(block)
                yield block
        except soundfile.LibsndfileError:  # FFmpeg can decode the remainder of a corrupt FLAC file
            recovered = decode_with_ffmpeg(file, name)
            skip_count = position
            for block in recovered.blocks:
                yield block[skip_count:]
                skip_count = max(0, skip_count - len(block))
            decode_errors.extend(recovered.decode_errors)
            recovered.close()

    return DecodedAudio(
        reader.samplerate,
        reader.channels,
        iter_blocks(),
        header_duration,
        decode_errors=decode_errors,
        close=reader.close,
    )
