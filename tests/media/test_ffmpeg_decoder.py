from fractions import Fraction

import av
import numpy as np
import pytest

from mien.media.ffmpeg_decoder import decode_audio_stream
from mien.media.streams import read_matroska_duration

INPUT_RATE = 8000


def write_constant_audio(path, start_times, layout="mono"):
    """Write one second of amplitude 0.25 at each of `start_times`, as PCM in Matroska."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("pcm_f32le", INPUT_RATE, layout=layout)
        samples = np.full((1, INPUT_RATE * stream.cctx.channels), 0.25, np.float32)
        for start_time in start_times:
            frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
            frame.rate, frame.pts = INPUT_RATE, start_time * INPUT_RATE
            frame.time_base = Fraction(1, INPUT_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return str(path)


@pytest.mark.parametrize("sample_rate", [INPUT_RATE, 48000])
def test_timestamp_gap_is_filled_with_silence(tmp_path, sample_rate):
    with av.open(write_constant_audio(tmp_path / "gap.mkv", [0, 3])) as container:
        samples = np.vstack(list(decode_audio_stream(container, sample_rate=sample_rate).blocks))
    assert len(samples) / sample_rate == pytest.approx(4, abs=0.005)
    medians = [np.median(second) for second in np.array_split(samples, 4)]
    assert medians == pytest.approx([0.25, 0, 0, 0.25], abs=1e-3)


@pytest.mark.parametrize(("layout", "expected_count"), [("mono", 1), ("stereo", 2), ("5.1", 2)])
def test_max_channel_count_downmixes_only_larger_layouts(tmp_path, layout, expected_count):
    with av.open(write_constant_audio(tmp_path / "audio.mkv", [0], layout)) as container:
        decoded = decode_audio_stream(container, sample_rate=48000, max_channel_count=2)
        samples = np.vstack(list(decoded.blocks))
    assert decoded.channel_count == expected_count
    assert samples.shape == (48000, expected_count)
    assert samples.min() > 0.1


def test_matroska_duration_excludes_start_offset(tmp_path):
    with av.open(write_constant_audio(tmp_path / "offset.mkv", [3700, 3701])) as container:
        assert read_matroska_duration(container, container.streams.audio[0]) == pytest.approx(2)
