import numpy as np
import pytest

from mien.analysis.emotion_changes import is_emotion_change, propose_boundary
from mien.analysis.scoring import UtterancePrediction, UtteranceScorer
from mien.models.serialization import load_model
from mien.vad.utterance import Utterance

SAMPLE_RATE = 16000


def synthesize_vowel(pitch, seconds):
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    harmonics = sum(np.sin(2 * np.pi * pitch * number * times) / number for number in range(1, 12))
    noise = np.random.default_rng(pitch).normal(0, 0.01, len(times))
    return (0.1 * harmonics + noise).astype(np.float32)


def synthesize_pitch_change(first_seconds, second_seconds):
    return np.r_[synthesize_vowel(110, first_seconds), synthesize_vowel(250, second_seconds)]


@pytest.mark.parametrize("gain", [1, 0.001])
@pytest.mark.parametrize("first_seconds", [1.3, 2, 3.5])
def test_boundary_is_proposed_at_a_change_of_pitch_at_any_level(first_seconds, gain):
    boundary = propose_boundary(gain * synthesize_pitch_change(first_seconds, 2))
    assert boundary / SAMPLE_RATE == pytest.approx(first_seconds, abs=0.05)


@pytest.mark.parametrize(
    "samples", [synthesize_vowel(110, 5), synthesize_pitch_change(1.1, 1.1), np.zeros(48000, np.float32)]
)
def test_stationary_or_short_audio_has_no_boundary(samples):
    assert propose_boundary(samples) is None


@pytest.mark.parametrize(
    ("first", "second", "expected"), [([0.9, 0.1], [0.1, 0.9], True), ([0.6, 0.4], [0.4, 0.6], False)]
)
def test_change_requires_distant_scores(first, second, expected):
    assert is_emotion_change(np.array(first), np.array(second)) == expected


@pytest.mark.parametrize(
    ("second_probabilities", "text", "expected_ends"),
    [([0.1, 0.9], None, [2, 4]), ([0.8, 0.2], None, [4]), ([0.1, 0.9], "a transcript", [4])],
)
def test_utterance_is_split_only_if_the_model_confirms(
    monkeypatch, second_probabilities, text, expected_ends
):
    def predict_by_start(_, utterance):
        return UtterancePrediction(
            utterance, np.array(second_probabilities if utterance.start else [0.9, 0.1])
        )

    monkeypatch.setattr(UtteranceScorer, "predict_utterance", predict_by_start)
    utterance = Utterance(0, 4, 0, synthesize_pitch_change(2, 2), text=text)
    predictions = UtteranceScorer(load_model("classic")).score_utterance(utterance)
    assert [prediction.utterance.end for prediction in predictions] == pytest.approx(expected_ends, abs=0.05)
