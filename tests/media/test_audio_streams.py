import io

import av
import numpy as np
import pytest
import soundfile
from recordings import encode_audio

from mien.errors import InputError
from mien.media.audio import SAMPLE_RATE, open_audio, read_audio
from mien.media.file_adapters import open_byte_iterator, open_independent_reader
from mien.media.source import has_video, scan_paths


def build_tone(frequency, seconds, sample_rate=SAMPLE_RATE):
    return (0.3 * np.sin(2 * np.pi * frequency * np.arange(seconds * sample_rate) / sample_rate)).astype("f4")


def measure_frequency(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples)


def encode_streams(container_format, codec, streams):
    """Encode `streams`, each a sample rate and planes of shape (channels, samples), and return the bytes."""
    file = io.BytesIO()
    with av.open(file, "w", format=container_format) as container:
        outputs = [
            container.add_stream(codec, rate=sample_rate, layout=["mono", "stereo"][len(planes) - 1])
            for sample_rate, planes in streams
        ]
        packets = []
        for output, (sample_rate, planes) in zip(outputs, streams, strict=True):
            frame = av.AudioFrame.from_ndarray(np.array(planes), "fltp", output.cctx.layout.name)
            frame.sample_rate, frame.pts = sample_rate, 0
            packets += output.encode(frame) + output.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return file.getvalue()


def read_channels(source):
    with open_audio(source) as audio:
        return np.hstack(list(audio.iter_blocks())), audio.warnings


@pytest.mark.parametrize(
    ("container_format", "codec", "is_pipe"),
    [
        ("matroska", "flac", False),
        ("matroska", "flac", True),
        ("mp4", "aac", False),
        ("mpegts", "mp2", False),
        ("mpegts", "mp2", True),
    ],
)
def test_streams_of_different_formats_become_aligned_channels(container_format, codec, is_pipe):
    inverted_pair = [build_tone(700, 3, 48000), -build_tone(700, 3, 48000)]
    data = encode_streams(container_format, codec, [(16000, [build_tone(300, 1)]), (48000, inverted_pair)])
    channels, warnings = read_channels(open_byte_iterator(iter([data])) if is_pipe else io.BytesIO(data))
    assert not warnings
    assert channels.shape == (2, pytest.approx(3 * SAMPLE_RATE, abs=1600))
    assert [measure_frequency(channel[:SAMPLE_RATE]) for channel in channels] == [300, 700]
    assert channels[:, 24000:40000].std(axis=1) == pytest.approx([0, 0.3 / np.sqrt(2)], abs=0.02)


def test_stream_that_ends_early_does_not_hold_back_the_others():
    data = encode_streams(
        "matroska", "flac", [(8000, [build_tone(300, seconds, 8000)]) for seconds in (1, 70)]
    )
    with open_audio(io.BytesIO(data)) as audio:
        block_sizes = [block.shape[1] for block in audio.iter_blocks()]
    assert sum(block_sizes) == 70 * SAMPLE_RATE
    assert max(block_sizes) < 40 * SAMPLE_RATE


def test_stereo_stream_with_two_speakers_keeps_its_channels_beside_another_stream():
    call = [np.r_[build_tone(300, 2), build_tone(0, 3)], np.r_[build_tone(0, 3), build_tone(300, 2)]]
    data = encode_streams("matroska", "flac", [(SAMPLE_RATE, call), (SAMPLE_RATE, [build_tone(700, 5)])])
    np.testing.assert_allclose(read_channels(io.BytesIO(data))[0], [*call, build_tone(700, 5)], atol=1e-4)


def test_channel_selects_one_channel_and_rejects_other_indices():
    stereo = np.c_[build_tone(300, 1), build_tone(700, 1)]
    np.testing.assert_array_equal(read_audio(stereo, SAMPLE_RATE, channel=2)[0], stereo[:, 1])
    for channel in (0, 3):
        with pytest.raises(InputError, match=f"channel must be between 1 and 2, got {channel}"):
            read_audio(stereo, SAMPLE_RATE, channel=channel)


@pytest.mark.parametrize(("container_format", "codec"), [("adts", "aac"), ("mp2", "mp2"), ("mpegts", "aac")])
@pytest.mark.parametrize("sample_rates", [(16000, 48000, 16000), (48000, 16000, 32000)])
def test_sample_rate_change_keeps_duration_and_pitch(tmp_path, container_format, codec, sample_rates):
    parts = [
        encode_audio(
            tmp_path / "part", build_tone(frequency, 3), container_format, codec, sample_rate, 64000
        ).read_bytes()
        for frequency, sample_rate in zip((300, 500, 700), sample_rates, strict=True)
    ]
    samples, _ = read_audio(io.BytesIO(b"".join(parts)))
    assert len(samples) / SAMPLE_RATE == pytest.approx(9.15, abs=0.16)  # each encoder adds its delay
    excerpts = [samples[start * SAMPLE_RATE :][:SAMPLE_RATE] for start in (1, 4, 7)]
    assert list(map(measure_frequency, excerpts)) == [300, 500, 700]


@pytest.mark.parametrize(
    ("suffix", "subtype", "sample_rate"),
    [
        *((suffix, "ULAW", 8000) for suffix in ("ulaw", "ul", "PCMU")),
        *((suffix, "ALAW", 8000) for suffix in ("alaw", "al", "pcma")),
        ("gsm", "GSM610", 8000),
        ("sln", "PCM_16", 8000),
        ("sln16", "PCM_16", 16000),
        ("sln44", "PCM_16", 44100),
        ("g722", None, 16000),
    ],
)
def test_headerless_file_is_decoded_by_extension(tmp_path, suffix, subtype, sample_rate):
    path, tone = tmp_path / f"call.{suffix}", build_tone(440, 2, sample_rate)
    if subtype:
        soundfile.write(path, tone, sample_rate, subtype, "LITTLE" if subtype == "PCM_16" else None, "RAW")
    else:
        encode_audio(path, tone, "g722", "g722", sample_rate)
    for source in (path, open_independent_reader(io.BytesIO(path.read_bytes()), path.name)):
        samples, warnings = read_audio(source)
        assert (len(samples), measure_frequency(samples), warnings) == (2 * SAMPLE_RATE, 440, [])
        assert samples.std() == pytest.approx(tone.std(), rel=0.1)
        assert not has_video(source)
    assert scan_paths([tmp_path]).recordings == [str(path)]


@pytest.mark.parametrize("file_format", ["WAV", "AU"])
def test_header_takes_precedence_over_a_headerless_extension(tmp_path, file_format):
    soundfile.write(tmp_path / "call.ulaw", build_tone(440, 1), SAMPLE_RATE, format=file_format)
    np.testing.assert_allclose(read_audio(tmp_path / "call.ulaw")[0], build_tone(440, 1), atol=1e-4)


def test_directory_scan_reports_skipped_entries_with_rare_extensions_first(tmp_path):
    for name in ("a.wav", "z.vox", ".hidden", *(f"{index}.txt" for index in range(6))):
        (tmp_path / name).write_text("content")
    (tmp_path / "link").symlink_to(tmp_path)
    scan = scan_paths([tmp_path])
    assert scan.recordings == [str(tmp_path / "a.wav")]
    assert scan.warnings == [
        f"{tmp_path}: skipped 7 files (not recognized as audio or video): "
        "z.vox, 0.txt, 1.txt, 2.txt, 3.txt and 2 more",
        f"{tmp_path}: skipped 1 file (symbolic link to a directory): link",
    ]
