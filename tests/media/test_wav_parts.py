import io
import struct

import numpy as np
import pytest
import soundfile

from mien.media.audio import SAMPLE_RATE, read_audio
from mien.media.file_adapters import open_byte_iterator

SAMPLES = np.random.default_rng(0).integers(-100, 100, 9001).astype(np.float32) / 128
INFO_CHUNK = b"LIST" + struct.pack("<I", 1012) + b"INFOICMT" + struct.pack("<I", 1000) + b"x" * 1000
ID3_TAG = b"ID3\3\0\0\0\0\x08\0" + b"x" * 1024
ID3_CHUNK = b"id3 " + struct.pack("<I", len(ID3_TAG)) + ID3_TAG
APE_TAG = b"APETAGEX" + struct.pack("<II", 2000, 600) + bytes(16) + b"x" * 600
SIZE_WARNING = "the WAV header declares too small a data size; read to the end of the audio"


def build_wav(samples=SAMPLES, subtype="PCM_16", data_size=None, sample_rate=SAMPLE_RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, sample_rate, subtype, format="WAV")
    data = bytearray(file.getvalue())
    if data_size is not None:
        offset = data.index(b"data")
        struct.pack_into("<I", data, offset + 4, data_size)
        struct.pack_into("<I", data, 4, min(offset + data_size, 0xFFFFFFFF))
    return bytes(data)


@pytest.fixture(params=["file", "pipe"])
def open_bytes(request):
    if request.param == "file":
        return io.BytesIO
    return lambda data: open_byte_iterator(data[offset : offset + 37] for offset in range(0, len(data), 37))


@pytest.mark.parametrize("trailer", [b"", INFO_CHUNK, ID3_CHUNK], ids=["none", "info", "id3"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("data_size", [0, 2403, 0xFFFFFFFF])
def test_wrong_data_size_is_read_to_the_end_of_the_audio(open_bytes, data_size, subtype, trailer):
    samples, warnings = read_audio(open_bytes(build_wav(SAMPLES[:9000], subtype, data_size) + trailer))
    np.testing.assert_array_equal(samples, SAMPLES[:9000])
    assert warnings == ([] if data_size == 0xFFFFFFFF else [SIZE_WARNING])


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16"])
@pytest.mark.parametrize(
    "trailer",
    [INFO_CHUNK + ID3_CHUNK, ID3_TAG, APE_TAG + b"TAG" + bytes(125), bytes(100)],
    ids=["chunks", "id3", "ape", "padding"],
)
def test_trailing_metadata_is_not_audio(open_bytes, subtype, trailer):
    samples, warnings = read_audio(open_bytes(build_wav(subtype=subtype) + trailer))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert not warnings


def test_unknown_chunk_within_the_riff_size_is_not_audio(open_bytes):
    data = bytearray(build_wav() + b"abcd" + struct.pack("<I", 900) + b"x" * 900)
    struct.pack_into("<I", data, 4, len(data) - 8)
    np.testing.assert_array_equal(read_audio(open_bytes(bytes(data)))[0], SAMPLES)


@pytest.mark.parametrize("data_size", [None, 0xFFFFFFFF])
@pytest.mark.parametrize("seed", range(3))
def test_concatenated_files_give_the_concatenated_samples(open_bytes, data_size, seed):
    rng = np.random.default_rng(seed)
    parts = [
        build_wav(part, str(rng.choice(["PCM_16", "PCM_24", "FLOAT"])), data_size)
        + INFO_CHUNK * rng.integers(2)
        for part in np.split(SAMPLES, np.sort(rng.integers(len(SAMPLES), size=4)))
    ]
    samples, warnings = read_audio(open_bytes(b"".join(parts)))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert not warnings


def test_concatenated_files_of_different_formats_keep_duration_and_pitch(open_bytes):
    def build_tone(sample_rate, channel_count):
        tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(sample_rate) / sample_rate)
        return build_wav(np.tile(tone[:, None], channel_count), sample_rate=sample_rate)

    samples, warnings = read_audio(open_bytes(build_tone(8000, 1) + build_tone(44100, 2)))
    assert len(samples) == pytest.approx(2 * SAMPLE_RATE, abs=4)
    assert np.abs(np.fft.rfft(samples[-SAMPLE_RATE:])).argmax() == 440
    assert warnings == ["the channel count changes from 1 to 2 at 1.0 s; the audio was remixed to 1"]


def test_truncated_last_file_gives_a_warning(open_bytes):
    _, warnings = read_audio(open_bytes(build_wav() + build_wav()[:-4002]))
    assert warnings == ["truncated or damaged: read 1.0 s"]
