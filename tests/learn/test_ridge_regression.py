import numpy as np
import pytest

from mien.learn import ridge_regression
from mien.models.graph import build_features_node


def fit_and_predict(features, targets, training_count):
    graph = ridge_regression.fit_ridge_regression(
        features[:training_count],
        targets[:training_count],
        np.arange(training_count) % 10,
        0,
        build_features_node("x"),
    )
    return graph.run({"x": features[training_count:]})


@pytest.mark.parametrize("center_count", [50, 1500], ids=["primal", "dual"])
def test_predictions_have_optimal_correlation_and_the_targets_mean_and_variance(monkeypatch, center_count):
    monkeypatch.setattr(ridge_regression, "MAX_RBF_CENTERS", center_count)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2400, 4)).astype(np.float32)
    noisy = 50 + 8 * features[:, 0] + 6 * rng.normal(size=2400)  # the best correlation is 0.8
    targets = np.column_stack([noisy, np.abs(features[:, 1]), np.full(2400, 3)])
    predictions = fit_and_predict(features, targets, 400)
    assert np.corrcoef(predictions[:, 0], noisy[400:])[0, 1] == pytest.approx(0.8, abs=0.04)
    assert (predictions[:, 0].mean(), predictions[:, 0].std()) == pytest.approx((50, 10), abs=1)
    assert np.corrcoef(predictions[:, 1], targets[400:, 1])[0, 1] > 0.85
    assert predictions[:, 2] == pytest.approx(3)


def test_unpredictable_target_gives_predictions_near_its_mean():
    rng = np.random.default_rng(0)
    predictions = fit_and_predict(
        rng.normal(size=(400, 50)).astype(np.float32), rng.normal(size=(400, 1)), 200
    )
    assert predictions.std() < 0.5
