import numpy as np
import pytest
from sklearn import metrics

from mien.evaluation.metrics import Predictions, compute_confidence_interval


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn_on_random_predictions(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.choice(4, 200, p=[0.6, 0.2, 0.1, 0.1])
    probabilities = rng.dirichlet(np.ones(4), 200)
    y_pred = probabilities.argmax(axis=1)
    predictions = Predictions(tuple("abcd"), y_true, probabilities)
    assert predictions.unweighted_accuracy == pytest.approx(metrics.balanced_accuracy_score(y_true, y_pred))
    assert predictions.accuracy == pytest.approx(metrics.accuracy_score(y_true, y_pred))
    assert predictions.macro_f1 == pytest.approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert predictions.log_loss == pytest.approx(metrics.log_loss(y_true, probabilities))
    assert np.array_equal(predictions.confusion_matrix, metrics.confusion_matrix(y_true, y_pred))


def test_uar_excludes_class_without_clips():
    predictions = Predictions(tuple("abc"), np.array([0, 0, 1, 1]), np.eye(3)[[0, 2, 1, 1]])
    assert predictions.unweighted_accuracy == 0.75


def test_calibration_error_matches_worked_example():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.65, 0.35]] * 2)
    predictions = Predictions(tuple("ab"), np.array([0, 0, 0, 1]), probabilities)
    assert predictions.calibration_error == pytest.approx((0.05 + 0.15) / 2)


def test_bootstrap_interval_matches_binomial_quantiles_of_the_resampled_unit():
    """Eight of 16 speakers have accuracy 1 and eight 0. The central 95% of binomial(16, 0.5) is 4 to 12."""
    speakers = np.repeat(np.arange(16), 100)
    y_true = np.arange(1600) % 2
    predictions = Predictions(tuple("ab"), y_true, np.eye(2)[(y_true + speakers) % 2])
    speaker_interval = compute_confidence_interval(predictions.bootstrap_uar(speakers, 0))
    clip_interval = compute_confidence_interval(predictions.bootstrap_uar(np.arange(1600), 0))
    assert speaker_interval == (4 / 16, 12 / 16)
    assert clip_interval == pytest.approx((0.4755, 0.5245), abs=0.003)
