import numpy as np
import pytest
from scipy.special import softmax

from mien.analysis.adaptation import SpeakerAdapter
from mien.analysis.adaptation_model import adapt_probabilities
from mien.analysis.scoring import UtterancePrediction
from mien.vad.utterance import Utterance

LABELS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
ANGER, NEUTRAL, SADNESS = 0, 4, 5
# Typical logits of a calibrated head on a corpus that it was not trained on.
CLASS_LOGITS = {ANGER: [3, -0.9, -0.5, 0.9, -0.6, -1.5, -0.3], NEUTRAL: [-1, -0.2, 0.1, 0, 1.8, 0.7, -1.5]}
SADNESS_DIRECTION = np.array([-0.4, 0.2, 0.3, -0.2, -0.3, 0.7, -0.3])


def simulate_probabilities(classes, sadness_offset=0.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.2, (len(classes), len(LABELS)))
    logits = np.array([CLASS_LOGITS[index] for index in classes])
    return softmax(logits + sadness_offset * SADNESS_DIRECTION + noise, axis=1)


def build_prediction(probabilities, speaker=None):
    return UtterancePrediction(Utterance(0, 2, 0, np.zeros(0), speaker), probabilities)


def compute_final_scores(predictions, baselines, labels=LABELS):
    adapter = SpeakerAdapter(labels, None, baselines)
    for prediction in predictions:
        adapter.add_prediction(prediction)
    return np.array([list(scores.values()) for scores in adapter.compute_final_scores()])


@pytest.mark.parametrize("seed", range(3))
def test_sad_sounding_speaker_becomes_neutral_and_keeps_outbursts(seed):
    classes = [NEUTRAL] * 12 + [ANGER] * 4
    probabilities = simulate_probabilities(classes, sadness_offset=1.6, seed=seed)
    assert (probabilities.argmax(axis=1) == SADNESS).mean() > 0.5
    assert adapt_probabilities(probabilities, LABELS).argmax(axis=1).tolist() == classes


@pytest.mark.parametrize("count", [5, 20, 500])
def test_speaker_who_is_angry_throughout_stays_angry(count):
    adapted = adapt_probabilities(simulate_probabilities([ANGER] * count), LABELS)
    assert (adapted.argmax(axis=1) == ANGER).all()


def test_baseline_makes_a_clip_like_it_neutral():
    *baseline, clip = simulate_probabilities([NEUTRAL] * 4, sadness_offset=1.6)
    assert clip.argmax() == SADNESS
    assert adapt_probabilities(clip[None], LABELS, np.array(baseline)).argmax() == NEUTRAL


@pytest.mark.parametrize("class_count", [1, 2, 7])
def test_result_is_a_distribution_that_does_not_depend_on_utterance_order(class_count):
    generator = np.random.default_rng(class_count)
    labels = ["neutral", "anger", *"abcde"][:class_count]
    probabilities = np.vstack([generator.dirichlet(np.full(class_count, 0.2), 30), np.eye(class_count)])
    adapted, order = adapt_probabilities(probabilities, labels), generator.permutation(len(probabilities))
    np.testing.assert_allclose(adapted.sum(axis=1), 1)
    np.testing.assert_allclose(adapt_probabilities(probabilities[order], labels), adapted[order], atol=1e-9)


@pytest.mark.parametrize(
    ("count", "baselines", "labels"),
    [
        pytest.param(4, {}, LABELS, id="8 s of speech"),
        pytest.param(20, None, LABELS, id="disabled"),
        pytest.param(20, {}, tuple("abcdefg"), id="no neutral label"),
    ],
)
def test_scores_are_unchanged(count, baselines, labels):
    probabilities = simulate_probabilities([NEUTRAL] * count, sadness_offset=3)
    actual = compute_final_scores(map(build_prediction, probabilities), baselines, labels)
    np.testing.assert_allclose(actual, probabilities, atol=1e-9)


def test_speakers_are_adapted_independently():
    first, second = simulate_probabilities([NEUTRAL] * 10, 3), simulate_probabilities([ANGER] * 10)
    predictions = []
    for first_row, second_row in zip(first, second, strict=True):
        predictions += [build_prediction(first_row, "1"), build_prediction(second_row, "2")]
    expected = compute_final_scores(map(build_prediction, first), {})
    np.testing.assert_allclose(compute_final_scores(predictions, {})[::2], expected)


def test_causal_scores_equal_the_final_scores_of_the_recording_so_far():
    adapter = SpeakerAdapter(LABELS, ("neutral", "sadness"), {})
    for probabilities in simulate_probabilities([NEUTRAL] * 10, sadness_offset=3):
        causal_scores = adapter.compute_causal_scores(build_prediction(probabilities))
        adapter.add_prediction(build_prediction(probabilities))
        assert causal_scores == pytest.approx(adapter.compute_final_scores()[-1])
