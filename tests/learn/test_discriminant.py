import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mien.datasets.splits import build_splits
from mien.learn.discriminant import (
    compute_corpus_weights,
    distill_discriminant,
    fit_discriminant,
    fit_temperature,
)
from mien.models.operators import softmax


def sample_corpora(seed, labels_by_corpus, offsets, clip_count=200):
    """Sample classes along axes 0 to 2, with unit noise and each corpus's offset on axis 5."""
    labels = np.concatenate([np.repeat(labels, clip_count) for labels in labels_by_corpus])
    corpora = np.repeat(range(len(offsets)), [len(labels) * clip_count for labels in labels_by_corpus])
    features = 3 * np.eye(3, 8)[labels] + np.random.default_rng(seed).standard_normal((len(labels), 8))
    features[:, 5] += np.take(offsets, corpora)
    return features.astype(np.float32), labels, 10 * corpora + np.arange(len(labels)) % 4, corpora


def test_corpus_weights_balance_classes_and_follow_fourth_root_of_size():
    labels = np.array([0] * 9 + [1])
    corpora = np.array([0] * 8 + [1, 1])
    speakers = np.array([0, 1] * 4 + [2, 2])
    # In class 0, the corpora weigh (8 * 2) ** 0.25 = 2 and (1 * 1) ** 0.25 = 1.
    assert compute_corpus_weights(labels, speakers, corpora) == pytest.approx([1 / 24] * 8 + [1 / 6, 1 / 2])


def test_discriminant_of_one_speaker_with_small_ridge_matches_scikit_learn():
    features, labels, _, corpora = sample_corpora(0, [[0, 1, 2]], [3])
    discriminant = fit_discriminant(features, labels, corpora, corpora, ridge=1e-6)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(features, labels).predict_proba(features)
    assert softmax(discriminant.compute_logits(features)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("offset", [-9, 9])
def test_class_of_one_corpus_is_not_predicted_from_corpus_offset(offset):
    discriminant = fit_discriminant(*sample_corpora(0, [[0, 1], [0, 1, 2]], [-6, 6]))
    features, labels, _, _ = sample_corpora(1, [[0, 1, 2]], [offset])
    assert np.mean(discriminant.compute_logits(features).argmax(1) == labels) > 0.94  # Bayes rate: 0.969


def fit_corpus_temperature(samples):
    def predict_fold(train, test):
        return fit_discriminant(*(array[train] for array in samples)).compute_logits(samples[0][test])

    return fit_temperature(samples[1], build_splits(samples[3]), predict_fold)


def test_large_nuisance_direction_gets_no_weight():
    samples = sample_corpora(0, [[0, 1, 2]] * 2, [0, 0])
    direction = np.eye(samples[0].shape[1])[:1]
    plain, robust = (fit_discriminant(*samples, nuisance=nuisance) for nuisance in (None, 100 * direction))
    assert np.abs(robust.weights[0]).max() < 0.01 * np.abs(plain.weights[0]).max()


def test_distillation_recovers_linear_teacher():
    rng = np.random.default_rng(0)
    features = rng.normal(3, 2, (200, 5)).astype(np.float32)
    weights, bias = rng.normal(size=(5, 3)), np.array([1, 2, 3])
    logits, sample_weights = features @ weights + bias, rng.dirichlet(np.ones(200))
    student = distill_discriminant(
        logits, features, np.arange(200) % 3, sample_weights, ridge=1e-6, nuisance=np.zeros((1, 5))
    )
    assert student.weights == pytest.approx(weights, abs=1e-3)
    assert student.bias == pytest.approx(bias, abs=1e-2)


def test_fitted_temperature_gives_bayes_posterior_on_unseen_corpus():
    samples = sample_corpora(0, [[0, 1, 2], [0, 1, 2], [0, 1, 2], [1, 2]], [-1, 0, 1, 0])
    temperature = fit_corpus_temperature(samples)
    features, *_ = sample_corpora(1, [[0, 1, 2]], [0])
    probabilities = softmax(fit_discriminant(*samples).compute_logits(features) / temperature)
    assert np.abs(probabilities - softmax(3 * features[:, :3])).mean() < 0.015


def test_temperature_is_none_without_two_common_labels():
    samples = sample_corpora(0, [[0, 1], [1, 2]], [0, 0])
    assert fit_corpus_temperature(samples) is None


def test_zero_ridge_raises_value_error():
    with pytest.raises(ValueError, match="ridge must be positive, got 0"):
        fit_discriminant(*sample_corpora(0, [[0, 1]], [0]), ridge=0)
