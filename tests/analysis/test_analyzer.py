import io
import json
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
import synthetic
from recordings import UTTERANCE_TIME_RANGES, encode_audio, get_time_ranges
from synthetic import SAMPLE_RATE

import mien
from mien.errors import InputError, LimitExceededError, UsageError

SPEECH = synthetic.synthesize_utterances(("calm", "loud", "lively"))
STEREO_NOISE = np.random.default_rng(0).normal(0, 1e-4, (len(SPEECH), 2)).astype(np.float32)
IS_SECOND_SPEAKER = np.zeros(len(SPEECH), bool)
IS_SECOND_SPEAKER[3 * SAMPLE_RATE : 6 * SAMPLE_RATE] = True
STEREO_CALL = np.c_[SPEECH * ~IS_SECOND_SPEAKER, SPEECH * IS_SECOND_SPEAKER] + STEREO_NOISE
DEFAULT_LABELS = ["anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise"]


def build_score_matrix(segments):
    return np.array([list(segment.scores.values()) for segment in segments])


def list_turn_fields(segments):
    return [(segment.start, segment.end, segment.speaker) for segment in segments]


@pytest.fixture(scope="module")
def timeline():
    return mien.analyze(SPEECH, rate=SAMPLE_RATE)


def test_analyze_returns_a_distribution_over_seven_emotions_per_utterance(timeline):
    np.testing.assert_allclose(get_time_ranges(timeline.segments), UTTERANCE_TIME_RANGES, atol=0.25)
    np.testing.assert_allclose(build_score_matrix(timeline.segments).sum(axis=1), 1)
    assert (timeline.duration, timeline.labels) == (9, DEFAULT_LABELS)
    assert timeline.to_frame().emotion.tolist() == [segment.emotion for segment in timeline.segments]


def test_waveform_is_the_peak_amplitude_of_every_40_milliseconds(timeline):
    np.testing.assert_allclose(timeline.waveform, np.abs(SPEECH).reshape(-1, 640).max(axis=1))
    assert timeline.boxes is None


def test_path_and_file_object_give_the_segments_of_the_array(timeline, tmp_path):
    path = tmp_path / "speech.wav"
    soundfile.write(path, SPEECH, SAMPLE_RATE, "FLOAT")
    for source in (path, io.BytesIO(path.read_bytes())):
        assert mien.analyze(source).segments == timeline.segments


def test_pipe_gives_the_segments_of_the_file(tmp_path):
    path = tmp_path / "call.wav"
    soundfile.write(path, STEREO_CALL, SAMPLE_RATE)
    script = "import shutil, sys; shutil.copyfileobj(open(sys.argv[1], 'rb'), sys.stdout.buffer)"
    with subprocess.Popen([sys.executable, "-c", script, os.fspath(path)], stdout=subprocess.PIPE) as writer:
        actual = mien.analyze(writer.stdout)
    expected = mien.analyze(path)
    assert list_turn_fields(actual.segments) == list_turn_fields(expected.segments)
    np.testing.assert_allclose(build_score_matrix(actual.segments), build_score_matrix(expected.segments))
    assert actual.duration == 9


def test_segments_do_not_depend_on_job_count():
    samples = np.tile(SPEECH, 4)
    assert (
        mien.analyze(samples, SAMPLE_RATE, jobs=1).segments
        == mien.analyze(samples, SAMPLE_RATE, jobs=3).segments
    )


def test_segments_are_robust_to_level_sample_rate_polarity_and_codec(timeline, tmp_path):
    expected = timeline.segments
    for source, sample_rate in (
        (SPEECH * 10 ** (-30 / 20), SAMPLE_RATE),
        (soxr.resample(SPEECH, SAMPLE_RATE, 48000), 48000),
        (np.c_[SPEECH, -SPEECH], SAMPLE_RATE),
        (encode_audio(tmp_path / "speech", SPEECH, "mp3", "libmp3lame"), None),
    ):
        actual = mien.analyze(source, sample_rate).segments
        np.testing.assert_allclose(get_time_ranges(actual), get_time_ranges(expected), atol=0.1)
        np.testing.assert_allclose(build_score_matrix(actual), build_score_matrix(expected), atol=0.2)


def test_segment_times_include_long_leading_silence():
    samples = soxr.resample(np.r_[synthetic.generate_silence(100), SPEECH], SAMPLE_RATE, 44100)
    np.testing.assert_allclose(
        get_time_ranges(mien.analyze(samples, 44100).segments) - 100, UTTERANCE_TIME_RANGES, atol=0.25
    )


@pytest.mark.parametrize(
    "samples",
    [
        synthetic.generate_silence(3),
        SPEECH[SAMPLE_RATE : SAMPLE_RATE + 320],
        SPEECH[SAMPLE_RATE : SAMPLE_RATE + 1],
    ],
)
def test_audio_without_speech_gives_an_empty_timeline(samples):
    result = mien.analyze(samples, SAMPLE_RATE).to_dict()
    assert (result["summary"], result["segments"]) == (None, [])


def test_emotions_option_preserves_the_odds_between_the_selected_labels(timeline):
    restricted = mien.analyze(SPEECH, SAMPLE_RATE, emotions="Angry, neutral").segments[0].scores
    unrestricted = timeline.segments[0].scores
    assert list(restricted) == ["anger", "neutral"]
    expected = unrestricted["anger"] / (unrestricted["anger"] + unrestricted["neutral"])
    assert restricted["anger"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"emotions": "glee"}, "unknown emotion 'glee'"),
        ({"channels": "left"}, "channels must be mix or split, got 'left'"),
        ({"use": "hands"}, "use must be voice, face or both, got 'hands'"),
        ({"speakers": 0}, "speakers must be auto or an integer from 1 to 999, got 0"),
        ({"speakers": "two"}, "speakers must be auto or an integer from 1 to 999, got 'two'"),
        ({"baseline": ["none", (0, 3)]}, "baseline none .* cannot be combined"),
        ({"baseline": "1=none"}, "applies to all speakers"),
        ({"jobs": 0}, "jobs"),
        ({"segments": [(2, 1)]}, r"start < end, got \(2, 1\)"),
        ({"per_turn": True}, "per_turn requires segments"),
        ({"baseline": (5, 2)}, "must end after it starts.* got 5-2"),
    ],
)
def test_invalid_option_raises_usage_error(options, message):
    with pytest.raises(UsageError, match=message):
        mien.Analyzer(**options)


def test_limit_error_keeps_its_type_under_the_given_name():
    with pytest.raises(LimitExceededError, match=r"^upload\.wav: "):
        list(mien.Analyzer(max_seconds=1).stream(SPEECH, SAMPLE_RATE, name="upload.wav"))


@pytest.mark.parametrize(
    ("samples", "channels", "expected_speakers"),
    [
        pytest.param(STEREO_CALL, None, ["1", "2", "1"], id="call"),
        pytest.param(STEREO_CALL * [1, 0.05], None, ["1", "2", "1"], id="attenuated channel"),
        pytest.param(
            STEREO_CALL + 0.1 * np.roll(STEREO_CALL[:, ::-1], 40, axis=0),
            None,
            ["1", "2", "1"],
            id="crosstalk",
        ),
        pytest.param(STEREO_CALL, "mix", [None] * 3, id="forced mix"),
        pytest.param(
            np.c_[SPEECH, 0.5 * np.roll(SPEECH, 20)] + STEREO_NOISE, None, [None] * 3, id="one source"
        ),
        pytest.param(np.c_[SPEECH, 0 * SPEECH] + STEREO_NOISE, None, [None] * 3, id="silent channel"),
        pytest.param(np.c_[SPEECH, SPEECH], "split", ["1", "2"] * 3, id="forced split"),
    ],
)
def test_channels_become_speakers_only_if_they_differ_or_are_split(samples, channels, expected_speakers):
    segments = mien.analyze(samples, SAMPLE_RATE, channels=channels).segments
    assert [segment.speaker for segment in segments] == expected_speakers


def test_channels_are_split_when_the_second_speaker_starts_late():
    monologue = np.tile(np.c_[SPEECH, 0 * SPEECH] + STEREO_NOISE, (12, 1))
    segments = mien.analyze(np.r_[monologue, STEREO_CALL], SAMPLE_RATE).segments
    assert [segment.speaker for segment in segments[-3:]] == ["1", "2", "1"]


def test_given_turns_with_speech_become_the_segments():
    result = mien.analyze(
        SPEECH, SAMPLE_RATE, segments=[(0, 6, "Ana"), (2.7, 3.3, "Bo"), (5, 99, "Bo")], per_turn=True
    )
    assert list_turn_fields(result.segments) == [(0, 6, "Ana"), (5, 9, "Bo")]
    assert result.warnings == ("no speech in 1 of the given turns, which were omitted",)


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_turn_past_the_end_is_clipped_for_any_job_count(jobs):
    result = mien.analyze(
        SPEECH, SAMPLE_RATE, segments=[(0, 50, "Ana"), (3, 60, "Bo"), (6, 70, "Cy")], per_turn=True, jobs=jobs
    )
    assert list_turn_fields(result.segments) == [(0, 9, "Ana"), (3, 9, "Bo"), (6, 9, "Cy")]


def test_stream_yields_a_segment_before_the_recording_is_fully_decoded():
    decoded_seconds = []
    segments = mien.Analyzer(jobs=1).stream(
        np.tile(SPEECH, 10), SAMPLE_RATE, progress=lambda seconds, _: decoded_seconds.append(seconds)
    )
    next(segments)
    assert max(decoded_seconds, default=0) < 20


def test_baseline_raises_the_odds_of_neutral_for_its_own_speech(timeline, tmp_path):
    soundfile.write(tmp_path / "neutral.wav", SPEECH[3 * SAMPLE_RATE : 6 * SAMPLE_RATE], SAMPLE_RATE)
    unadapted = timeline.segments[1].scores["neutral"]
    for baseline in ((3, 6), "0:03-0:06", tmp_path / "neutral.wav"):
        # The weight of a baseline grows with its number of utterances.
        adapted = mien.analyze(SPEECH, SAMPLE_RATE, baseline=[baseline] * 3).segments[1].scores["neutral"]
        assert adapted / (1 - adapted) > 2 * unadapted / (1 - unadapted)


def test_speaker_baseline_changes_only_that_speakers_segments():
    unadapted = mien.analyze(STEREO_CALL, SAMPLE_RATE).segments
    adapted = mien.analyze(STEREO_CALL, SAMPLE_RATE, baseline="2=3-6").segments
    assert [before == after for before, after in zip(unadapted, adapted, strict=True)] == [True, False, True]


def test_baseline_range_without_the_speakers_speech_raises_input_error():
    with pytest.raises(InputError, match="no speech for speaker 2"):
        mien.analyze(STEREO_CALL, SAMPLE_RATE, baseline="2=0-2.5")


@pytest.mark.parametrize("seed", range(4))
def test_live_stream_gives_the_segments_of_the_file_for_any_chunk_sizes(seed):
    sample_rate = (16000, 44100)[seed % 2]
    samples = (soxr.resample(SPEECH, SAMPLE_RATE, sample_rate) * 32767).astype("<i2")
    pcm = samples.tobytes()
    boundaries = [0, *np.sort(np.random.default_rng(seed).integers(len(pcm), size=6**seed)), len(pcm)]
    stream = mien.Analyzer().live(sample_rate)
    actual = [segment for start, end in pairwise(boundaries) for segment in stream.feed(pcm[start:end])]
    actual += stream.close()
    expected = mien.analyze(samples, sample_rate).segments
    np.testing.assert_array_equal(get_time_ranges(actual), get_time_ranges(expected))
    np.testing.assert_allclose(build_score_matrix(actual), build_score_matrix(expected), atol=1e-6)


def test_live_final_segments_arrive_within_half_a_second_and_ignore_interim_results(timeline):
    stream = mien.Analyzer().live(interim=True)
    results = [
        (stream.seconds, segment) for chunk in SPEECH.reshape(-1, 320) for segment in stream.feed(chunk)
    ]
    final_results = [(time, segment) for time, segment in results if segment.final]
    assert tuple(segment for _, segment in final_results) == timeline.segments
    assert all(
        time - end <= 0.5 for (time, _), (_, end) in zip(final_results, UTTERANCE_TIME_RANGES, strict=True)
    )
    assert len(results) - len(final_results) >= 6


def test_closed_live_stream_rejects_chunks_and_can_be_closed_again():
    stream = mien.Analyzer().live()
    assert stream.feed(SPEECH[: 2 * SAMPLE_RATE]) == []
    assert (len(stream.close()), stream.close()) == (1, [])
    with pytest.raises(UsageError, match="the stream is closed"):
        stream.feed(SPEECH)


@pytest.mark.usefixtures("timeline")  # fills the model cache
def test_analyze_imports_no_slow_library_and_opens_no_socket(talk_file):
    script = """
import json, sys
sockets = []
sys.addaudithook(lambda event, _: event == "socket.connect" and sockets.append(event))
import mien
mien.analyze(sys.argv[1])
print(json.dumps(sockets + [name for name in ("sklearn", "scipy", "numba", "pandas") if name in sys.modules]))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, talk_file])) == []
