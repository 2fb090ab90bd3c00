import io

import av
import numpy as np
import pytest
import soundfile
import soxr
import synthetic
from recordings import encode_audio

from mien.errors import InputError, LimitExceededError, UsageError
from mien.media.audio import SAMPLE_RATE, AudioPreprocessor, read_audio
from mien.media.source import expand_paths

SAMPLES = synthetic.synthesize_utterances(("calm",))
ENCODINGS = [
    ("mp3", "libmp3lame"),
    ("ipod", "aac"),
    ("adts", "aac"),
    ("ogg", "libopus"),
    ("webm", "libopus"),
    ("matroska", "flac"),
]


def compute_correlation(first, second):
    length = min(len(first), len(second))
    return np.corrcoef(first[:length], second[:length])[0, 1]


@pytest.mark.parametrize(
    ("file_format", "subtype"),
    [
        *(
            ("WAV", subtype)
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
        ),
        *(("FLAC", "PCM_24"), ("AIFF", "PCM_16"), ("OGG", "VORBIS"), ("RF64", "PCM_16"), ("CAF", "PCM_16")),
    ],
)
def test_format_is_detected_from_content_despite_wrong_suffix(tmp_path, file_format, subtype):
    soundfile.write(tmp_path / "wrong.mp3", SAMPLES, SAMPLE_RATE, subtype, format=file_format)
    samples, warnings = read_audio(tmp_path / "wrong.mp3")
    assert not warnings
    assert len(samples) == pytest.approx(len(SAMPLES), abs=500)
    assert compute_correlation(samples, SAMPLES) > 0.99
    assert samples.std() == pytest.approx(SAMPLES.std(), rel=0.05)


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_compressed_audio_preserves_onset_time(tmp_path, container, codec):
    samples, warnings = read_audio(encode_audio(tmp_path / "audio.wav", SAMPLES, container, codec))
    onset = np.flatnonzero(np.abs(samples) > 0.05)[0]
    assert not warnings
    assert onset == pytest.approx(np.flatnonzero(np.abs(SAMPLES) > 0.05)[0], abs=0.025 * SAMPLE_RATE)


@pytest.mark.parametrize("sample_rate", [8000, 11025, 22050, 44100, 96000, 192000])
def test_resampling_preserves_tone_frequency(sample_rate):
    samples, _ = read_audio(np.sin(2 * np.pi * 440 * np.arange(sample_rate) / sample_rate), sample_rate)
    assert len(samples) == SAMPLE_RATE
    assert np.abs(np.fft.rfft(samples)).argmax() == 440


@pytest.mark.parametrize("seed", range(4))
def test_preprocessor_output_is_independent_of_block_boundaries(seed):
    rng = np.random.default_rng(seed)
    samples = rng.standard_normal((44100, 2)).astype(np.float32)
    preprocessor = AudioPreprocessor("x", 44100, 2)
    blocks = [
        preprocessor.process_block(block)
        for block in np.split(samples, np.sort(rng.integers(44100, size=20)))
    ]
    resampled = np.hstack([*blocks, preprocessor.flush_resampler()])
    np.testing.assert_allclose(resampled.T, soxr.resample(samples, 44100, SAMPLE_RATE), atol=1e-5)


def test_downmix_does_not_cancel_channels_in_opposite_phase():
    np.testing.assert_allclose(read_audio(np.c_[SAMPLES, -SAMPLES], SAMPLE_RATE)[0], SAMPLES)


@pytest.mark.parametrize(
    "array", [np.c_[SAMPLES, SAMPLES], np.c_[SAMPLES, SAMPLES].T, (SAMPLES * 32768).astype("i2")]
)
def test_arrays_of_either_axis_order_and_integer_dtype_are_decoded(array):
    np.testing.assert_allclose(read_audio(array, SAMPLE_RATE)[0], SAMPLES, atol=1e-4)


def test_array_without_sample_rate_raises_usage_error():
    with pytest.raises(UsageError, match="rate"):
        read_audio(SAMPLES)


def test_file_object_is_rewound_and_left_open():
    file = io.BytesIO()
    soundfile.write(file, SAMPLES, SAMPLE_RATE, "FLOAT", format="WAV")
    np.testing.assert_array_equal(read_audio(file)[0], SAMPLES)
    assert not file.closed


@pytest.mark.parametrize("file_format", ["WAV", "FLAC", "AIFF", ("mp3", "libmp3lame"), ("webm", "libopus")])
def test_truncated_file_warns_with_decoded_duration(tmp_path, file_format):
    path, input_samples = (
        tmp_path / "truncated",
        np.random.default_rng(0).uniform(-0.3, 0.3, 20 * SAMPLE_RATE).astype(np.float32),
    )
    if isinstance(file_format, str):
        soundfile.write(path, input_samples, SAMPLE_RATE, format=file_format)
    else:
        encode_audio(path, input_samples, *file_format)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, warnings = read_audio(path)
    assert len(samples) / SAMPLE_RATE == pytest.approx(10, abs=1)
    assert warnings == [f"truncated: read {len(samples) / SAMPLE_RATE:.1f} s of 20.0 s"]


def test_truncated_ogg_is_detected_from_incomplete_last_page(tmp_path):
    path = encode_audio(tmp_path / "truncated.opus", np.tile(SAMPLES, 6), "ogg", "libopus")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, warnings = read_audio(path)
    assert warnings == [f"truncated or damaged: read {len(samples) / SAMPLE_RATE:.1f} s"]


def test_non_finite_samples_are_zeroed_and_counted():
    input_samples = SAMPLES.copy()
    input_samples[[100, 200, 300]] = np.nan, np.inf, -np.inf
    samples, warnings = read_audio(input_samples, SAMPLE_RATE)
    np.testing.assert_array_equal(samples, SAMPLES)
    assert warnings == ["3 samples are NaN or infinite, and were read as silence"]
    with pytest.raises(InputError, match="every sample"):
        read_audio(np.full(SAMPLE_RATE, np.nan), SAMPLE_RATE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"just some words\n" * 50, "not audio or video"),
        (b"RIFF\x00\x00", "not audio or video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.wav\n#EXT-X-ENDLIST\n", "not audio or video"),
        (b"ffconcat version 1.0\nfile other.wav\n", "not audio or video"),
    ],
)
def test_invalid_file_raises_error_with_name_and_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SAMPLES, SAMPLE_RATE)
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=f"^bad.wav: .*{cause}"):
        read_audio("bad.wav")


def test_video_without_audio_raises_input_error(tmp_path):
    with av.open(str(tmp_path / "video-only.mp4"), "w") as output:
        stream = output.add_stream("mpeg4", rate=10, width=64, height=64)
        frame = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), "rgb24")
        output.mux(stream.encode(frame) + stream.encode(None))
    with pytest.raises(InputError, match="has no audio stream"):
        read_audio(tmp_path / "video-only.mp4")


@pytest.mark.parametrize(
    ("shape", "sample_rate", "error_type", "cause"),
    [
        ((4000,), 4000, InputError, "4000 Hz"),
        ((SAMPLE_RATE, 65), SAMPLE_RATE, InputError, "65 channels"),
        ((11 * SAMPLE_RATE,), SAMPLE_RATE, LimitExceededError, "longer than"),
    ],
)
def test_unsupported_sample_rate_channel_count_or_duration_raises(shape, sample_rate, error_type, cause):
    with pytest.raises(error_type, match=cause):
        read_audio(np.zeros(shape), sample_rate, max_seconds=10)


@pytest.mark.parametrize(("container", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), *ENCODINGS])
def test_corrupt_file_yields_finite_samples_or_one_line_error(tmp_path, container, codec):
    rng = np.random.default_rng(0)
    original_bytes = np.fromfile(encode_audio(tmp_path / "audio", SAMPLES, container, codec), np.uint8)
    for max_offset in (60, 600, len(original_bytes)) * 5:
        corrupt_bytes = original_bytes.copy()
        corrupt_bytes[rng.integers(max_offset, size=6)] = rng.integers(256, size=6)
        try:
            assert np.isfinite(read_audio(io.BytesIO(corrupt_bytes.tobytes()))[0]).all()
        except InputError as error:
            assert "\n" not in error.cause


def test_directory_expands_to_sorted_recordings(tmp_path):
    (tmp_path / "batch").mkdir()
    for name in ("b.WAV", "batch/a.wav", "no-extension", ".hidden.wav"):
        soundfile.write(tmp_path / name, SAMPLES, SAMPLE_RATE, format="WAV")
    (tmp_path / "notes.txt").write_text("not a recording")
    assert expand_paths([tmp_path]) == [
        str(tmp_path / name) for name in ("b.WAV", "batch/a.wav", "no-extension")
    ]
