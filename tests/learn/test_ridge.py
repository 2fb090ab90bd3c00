import numpy as np
import pytest
from sklearn.datasets import make_circles

from mien.learn import ridge
from mien.models.graph import build_features_node
from mien.models.operators import softmax


def fit_and_predict(X_train, y_train, X_test):
    model = ridge.fit_ridge(X_train.astype(np.float32), y_train, np.arange(len(y_train)) % 10, 0)
    return softmax(model.build_logits_node(build_features_node("x")).run({"x": X_test.astype(np.float32)}))


def sample_two_gaussians(seed, sample_count, positive_fraction=0.5):
    """Sample classes whose means are 2 apart on axis 0, so that the log-likelihood ratio is 2 * x[0]."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(sample_count) < positive_fraction).astype(int)
    features = rng.standard_normal((sample_count, 5))
    features[:, 0] += 2 * labels - 1
    return features, labels


@pytest.mark.parametrize("positive_fraction", [0.5, 0.15])
def test_probabilities_match_bayes_posterior_with_uniform_priors(positive_fraction):
    X_test, _ = sample_two_gaussians(1, 300)
    probabilities = fit_and_predict(*sample_two_gaussians(0, 1200, positive_fraction), X_test)[:, 1]
    assert np.abs(probabilities - 1 / (1 + np.exp(-2 * X_test[:, 0]))).mean() < 0.08


def test_ridge_separates_concentric_circles():
    X, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    assert np.mean(fit_and_predict(X[:200], y[:200], X[200:]).argmax(1) == y[200:]) > 0.97


def test_primal_solver_matches_dual_solver(monkeypatch):
    X_train, y_train = sample_two_gaussians(0, 600)
    X_test, _ = sample_two_gaussians(1, 200)
    expected = fit_and_predict(X_train, y_train, X_test)
    monkeypatch.setattr(ridge, "_MAX_DUAL_SAMPLES", 599)
    monkeypatch.setattr(ridge, "_PRIMAL_BATCH_SIZE", 128)
    assert fit_and_predict(X_train, y_train, X_test) == pytest.approx(expected, abs=0.02)


def test_probabilities_are_invariant_to_feature_scale_and_constant_columns():
    X_train, y_train = sample_two_gaussians(0, 200)
    X_test, _ = sample_two_gaussians(1, 50)

    def rescale_and_append(X, constant):
        return np.column_stack([X * [1e-4, 1, 1e3, 5, 1] + [0, 7, 0, -20, 0], np.full(len(X), constant)])

    probabilities = fit_and_predict(rescale_and_append(X_train, 0.3), y_train, rescale_and_append(X_test, 99))
    assert probabilities == pytest.approx(fit_and_predict(X_train, y_train, X_test), abs=0.01)


@pytest.mark.parametrize("features", [np.eye(2), np.ones((4, 3))])
def test_confidence_is_low_for_tiny_or_constant_training_set(features):
    assert fit_and_predict(features, np.arange(len(features)) % 2, features).max() < 0.7
