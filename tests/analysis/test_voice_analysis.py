import io
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import synthetic
from synthetic import SAMPLE_RATE

import mien
from mien.analysis import audio_spool, voice_analysis
from mien.analysis.scoring import UtteranceScorer
from mien.errors import AssetError
from mien.feature_sets.registry import get_column_names
from mien.media.file_adapters import open_byte_iterator
from mien.models.graph import Node, build_features_node
from mien.models.rating_head import RatingHead
from mien.timeline.turn import Turn

# Utterances at 0.5-2.5 s, 3.5-5.5 s and so on, with more speech than a clip that is not adapted.
SPEECH = synthetic.synthesize_utterances(("calm", "loud", "lively", "calm", "loud"))
CONVERSATION_TURNS = [Turn(0.5, 4.5, "1"), Turn(4.5, 8.5, "2"), Turn(9.5, 15, "1")]
CONVERSATION_SPEAKERS = ["1", "1", "2", "2", "1", "1"]


class FakeDiarizer:
    """Replaces `diarize_audio`, which does not separate synthetic voices reliably."""

    def __init__(self):
        self.result = CONVERSATION_TURNS
        self.speaker_counts = []

    def __call__(self, blocks, speaker_count, *, jobs):
        self.speaker_counts.append(speaker_count)
        assert all(block.ndim == 1 for block in blocks)
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


@pytest.fixture(autouse=True)
def diarizer(monkeypatch):
    fake = FakeDiarizer()
    monkeypatch.setattr(voice_analysis, "diarize_audio", fake)
    return fake


def encode_wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, "FLOAT", format="WAV")
    return file.getvalue()


def list_speakers(segments):
    return [segment.speaker for segment in segments]


def test_segments_end_where_the_diarized_speaker_changes(diarizer):
    segments = mien.analyze(SPEECH, SAMPLE_RATE, speakers=2).segments
    assert list_speakers(segments) == CONVERSATION_SPEAKERS
    assert segments[1].end == segments[2].start == pytest.approx(4.5, abs=0.01)
    assert diarizer.speaker_counts == [2]


def test_one_diarized_speaker_gives_the_timeline_without_diarization(diarizer):
    diarizer.result = [Turn(0.5, 15, "1")]
    timeline = mien.analyze(SPEECH, SAMPLE_RATE)
    assert timeline == mien.analyze(SPEECH, SAMPLE_RATE, speakers=1)
    assert (list_speakers(timeline.segments), diarizer.speaker_counts) == ([None] * 5, [None])


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        pytest.param(SPEECH[: 6 * SAMPLE_RATE], {}, id="clip"),
        pytest.param(SPEECH, {"model": "classic", "segments": [(0, 3)]}, id="classic"),
        pytest.param(SPEECH, {"segments": [(0, 3, "Ana")]}, id="named turns"),
        pytest.param(np.c_[SPEECH, 0 * SPEECH], {"channels": "split", "segments": [(0, 3)]}, id="channels"),
    ],
)
def test_diarization_is_skipped_by_default(diarizer, samples, options):
    assert mien.analyze(samples, SAMPLE_RATE, **options).segments
    assert diarizer.speaker_counts == []


def test_unused_speaker_count_gives_a_warning():
    timeline = mien.analyze(SPEECH, SAMPLE_RATE, speakers=2, segments=[(0, 3, "Ana")])
    assert timeline.warnings == ("speakers=2 was not used, because segments names the speakers",)


def test_transcript_without_speakers_is_diarized_and_its_words_are_divided():
    turn = Turn(3, 6, text="yes no", words=((4, "yes"), (5, "no")))
    segments = mien.analyze(SPEECH, SAMPLE_RATE, segments=[turn]).segments
    assert [(segment.speaker, segment.text) for segment in segments] == [("1", "yes"), ("2", "no")]
    segments = mien.analyze(SPEECH, SAMPLE_RATE, segments=[(0, 3), (4, 9)], per_turn=True).segments
    assert list_speakers(segments) == ["1", "2"]


def test_unavailable_diarization_model_is_an_error_only_if_speakers_is_given(diarizer):
    diarizer.result = AssetError("offline")
    timeline = mien.analyze(SPEECH, SAMPLE_RATE, segments=[(0, 3)])
    assert (list_speakers(timeline.segments), timeline.warnings) == (
        [None],
        ("diarization was skipped: offline",),
    )
    with pytest.raises(AssetError):
        mien.analyze(SPEECH, SAMPLE_RATE, speakers="auto")


def test_baseline_time_range_applies_to_a_diarized_speaker():
    analysis = mien.Analyzer(baseline="2=6-9").stream(SPEECH, SAMPLE_RATE)
    assert list_speakers(analysis) == CONVERSATION_SPEAKERS
    assert analysis.build_timeline().warnings == ()


@pytest.mark.parametrize("channel_count", [1, 2])
def test_streams_end_with_the_timeline_of_the_file(channel_count, monkeypatch):
    monkeypatch.setattr(audio_spool, "_MAX_MEMORY_BYTES", 1 << 20)  # only the stereo audio is on disk
    samples = np.tile(SPEECH[:, None], channel_count).astype(np.float32)
    analyzer, wav = mien.Analyzer(), encode_wav(samples)
    expected = analyzer.analyze(io.BytesIO(wav))
    assert list_speakers(expected.segments) == CONVERSATION_SPEAKERS
    for source in (io.BytesIO(wav), open_byte_iterator(iter([wav]))):
        analysis = analyzer.stream(source)
        assert list_speakers(analysis) == [None] * 5
        assert analysis.build_timeline() == analysis.build_timeline() == expected
    stream = analyzer.live(channels=channel_count)
    assert list_speakers(stream.feed(samples) + stream.close()) == [None] * 5
    assert stream.build_timeline() == stream.build_timeline() == expected


def test_final_pass_scores_only_the_utterances_that_diarization_divides(monkeypatch):
    start_times = []
    predict_utterance = UtteranceScorer.predict_utterance

    def record_prediction(scorer, utterance):
        start_times.append(utterance.start)
        return predict_utterance(scorer, utterance)

    monkeypatch.setattr(UtteranceScorer, "predict_utterance", record_prediction)
    stream = mien.Analyzer(jobs=1).live()
    stream.feed(SPEECH[: 9 * SAMPLE_RATE])
    stream.close()
    start_times.clear()
    stream.build_timeline()
    assert start_times == pytest.approx([3.5, 4.5], abs=0.25)


def test_live_stream_without_audio_gives_an_empty_timeline():
    assert mien.Analyzer().live().build_timeline().segments == ()


def test_progress_of_both_passes_increases_to_the_duration():
    reported_seconds = []
    mien.analyze(
        SPEECH, SAMPLE_RATE, segments=[(0, 3)], progress=lambda seconds, _: reported_seconds.append(seconds)
    )
    assert reported_seconds == sorted(reported_seconds)
    assert reported_seconds[-1] == 15


def test_rating_head_replaces_the_derived_arousal_of_a_turn():
    arrays = {"weights": np.zeros((len(get_column_names("profile")), 1)), "bias": np.array([4.0])}
    graph = Node("affine", (build_features_node("profile"),), arrays)
    model = replace(
        mien.load_model("classic"), rating_head=RatingHead(("arousal",), graph, {"arousal": (1, 5)})
    )
    (segment,) = mien.analyze(SPEECH, SAMPLE_RATE, model=model, segments=[(0, 6)], per_turn=True).segments
    assert segment.arousal == 0.5  # 4 on a scale from 1 to 5
