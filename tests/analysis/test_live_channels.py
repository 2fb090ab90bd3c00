import io

import numpy as np
import pytest
import soundfile
import synthetic
from recordings import UTTERANCE_TIME_RANGES, get_time_ranges
from scipy.signal import fftconvolve, lfilter
from synthetic import SAMPLE_RATE

import mien
from mien.media.audio import open_audio
from mien.media.channel_analysis import ChannelAnalyzer
from mien.media.file_adapters import open_byte_iterator

SPEECH = synthetic.synthesize_utterances(("calm", "loud", "lively"))
SECOND_SPEAKER = SPEECH * (np.arange(len(SPEECH)) // (3 * SAMPLE_RATE) == 1)
FIRST_SPEAKER = SPEECH - SECOND_SPEAKER


def delay_samples(samples, milliseconds):
    return np.roll(samples, milliseconds * SAMPLE_RATE // 1000)


def apply_lowpass(samples):
    return lfilter([0.5], [1, -0.5], samples)


def add_reverberation(samples, seed=0):
    response = np.random.default_rng(seed).normal(size=6400) * np.logspace(0, -3, 6400)
    response[0] = np.linalg.norm(response)
    return fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)]


def build_stereo(left, right):
    return (np.c_[left, right] + np.random.default_rng(0).normal(0, 1e-4, (len(left), 2))).astype(np.float32)


def build_call(attenuation_db, transform=np.copy):
    gain = 10 ** (-attenuation_db / 20)
    return build_stereo(
        FIRST_SPEAKER + gain * transform(SECOND_SPEAKER), SECOND_SPEAKER + gain * transform(FIRST_SPEAKER)
    )


def analyze_live(samples, chunk_count=7, channels=None, interim=False):
    stream = mien.Analyzer(model="classic", channels=channels).live(SAMPLE_RATE, 2, interim=interim)
    segments = [segment for chunk in np.array_split(samples, chunk_count) for segment in stream.feed(chunk)]
    return segments + stream.close()


def has_separate_speakers(source, sample_rate=None):
    analyzer = ChannelAnalyzer(2)
    with open_audio(source, sample_rate) as audio:
        analyzer.read_blocks(audio.iter_blocks(), 45)
    return analyzer.has_separate_speakers()


@pytest.mark.parametrize(
    ("samples", "expected_speakers"),
    [
        pytest.param(build_call(90), ["1", "2", "1"], id="call"),
        pytest.param(build_call(8), ["1", "2", "1"], id="crosstalk"),
        pytest.param(
            build_call(8, lambda samples: apply_lowpass(delay_samples(samples, 15))),
            ["1", "2", "1"],
            id="delayed and filtered crosstalk",
        ),
        pytest.param(build_stereo(SPEECH, -SPEECH), [None] * 3, id="opposite polarity"),
        pytest.param(build_stereo(SPEECH, 0.6 * SPEECH), [None] * 3, id="panned"),
    ],
)
def test_live_stream_and_file_give_the_same_speakers_and_scores(samples, expected_speakers):
    file_segments = mien.analyze(samples, SAMPLE_RATE, model="classic").segments
    live_segments = analyze_live(samples)
    for segments in (file_segments, live_segments):
        assert [segment.speaker for segment in segments] == expected_speakers
        np.testing.assert_allclose(get_time_ranges(segments), UTTERANCE_TIME_RANGES, atol=0.3)
    for live_segment, file_segment in zip(live_segments, file_segments, strict=True):
        assert live_segment.scores == pytest.approx(file_segment.scores, abs=0.02)


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(build_stereo(SPEECH, 0.1 * SPEECH), id="panned"),
        pytest.param(build_stereo(SPEECH, delay_samples(SPEECH, 30)), id="delayed"),
        pytest.param(
            build_stereo(SPEECH + delay_samples(SPEECH, 1), SPEECH - delay_samples(SPEECH, 2)), id="comb"
        ),
        pytest.param(build_stereo(SPEECH, add_reverberation(SPEECH)), id="near and far"),
        pytest.param(build_stereo(add_reverberation(SPEECH, 1), add_reverberation(SPEECH, 2)), id="spaced"),
        pytest.param(build_stereo(SPEECH, FIRST_SPEAKER), id="mix and one of its sources"),
    ],
)
def test_one_source_on_two_channels_is_not_separate_speakers(samples):
    assert not has_separate_speakers(samples, SAMPLE_RATE)


def test_every_harper_valley_call_has_separate_speakers(corpora):
    paths = sorted((corpora / "harper-valley" / "audio").iterdir())
    assert [has_separate_speakers(path) for path in paths] == [True] * 29


def test_live_mix_does_not_cancel_opposite_polarity():
    segments = analyze_live(build_stereo(SPEECH, -SPEECH), channels="mix")
    np.testing.assert_allclose(get_time_ranges(segments), UTTERANCE_TIME_RANGES, atol=0.3)


def test_live_results_depend_neither_on_chunk_size_nor_on_interim_results():
    segments = analyze_live(build_call(12), chunk_count=97, interim=True)
    assert [segment for segment in segments if segment.final] == analyze_live(build_call(12), chunk_count=1)
    assert {segment.speaker for segment in segments if not segment.final} == {"1", "2"}


def test_live_stream_splits_a_call_that_follows_an_announcement_on_both_channels():
    announcement = build_stereo(SPEECH, SPEECH)[: 3 * SAMPLE_RATE]
    segments = analyze_live(np.r_[announcement, build_call(90), build_call(90)])
    assert len(segments) == 7
    assert [segment.speaker for segment in segments[:1] + segments[-3:]] == [None, "1", "2", "1"]


def test_pipe_splits_a_call_whose_second_speaker_starts_after_the_lookahead():
    monologue = np.tile(build_stereo(FIRST_SPEAKER, 0 * SPEECH), (3, 1))
    file = io.BytesIO()
    soundfile.write(file, np.r_[monologue, build_call(90)], SAMPLE_RATE, format="WAV")
    segments = mien.analyze(open_byte_iterator(iter([file.getvalue()])), model="classic").segments
    assert [segment.speaker for segment in segments] == ["1"] * 7 + ["2", "1"]
