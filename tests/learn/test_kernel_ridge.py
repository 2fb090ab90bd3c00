import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.class_weight import compute_sample_weight

from mien.learn.kernel_ridge import KernelRidgeClassifier
from mien.learn.kernel_ridge_solver import solve_kernel_ridge


@pytest.mark.parametrize("groups", [np.arange(40) % 4, np.zeros(40), None], ids=["four", "one", "none"])
def test_solution_and_held_out_scores_match_scikit_learn_refits(groups):
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(40, 6)), rng.normal(size=(40, 2))
    labels = (np.arange(40) < 10).astype(int)
    weights = compute_sample_weight("balanced", labels)
    solution = solve_kernel_ridge(
        features @ features.T, targets, labels, groups, alphas=[0.7], inverse_temperatures=np.ones(1)
    )
    reference = KernelRidge(alpha=0.7).fit(features, targets, weights)
    assert solution.dual_coefficients == pytest.approx(reference.dual_coef_)
    fold_indices = groups if groups is not None and groups.any() else np.arange(40)
    for fold_index in np.unique(fold_indices):
        is_test = fold_indices == fold_index
        reference.fit(features[~is_test], targets[~is_test], weights[~is_test])
        assert solution.held_out_scores[is_test] == pytest.approx(reference.predict(features[is_test]))


def test_confidence_is_low_for_group_specific_features_and_distant_samples():
    rng, groups = np.random.default_rng(0), np.arange(240) // 6
    features = rng.normal(size=(40, 10))[groups] + rng.normal(0, 0.05, (240, 10))
    without_groups = KernelRidgeClassifier().fit(features, groups % 2)
    with_groups = KernelRidgeClassifier().fit(features, groups % 2, groups)
    assert without_groups.predict_proba(features).max(axis=1).mean() > 0.9
    assert with_groups.predict_proba(features).max(axis=1).mean() < 0.7
    assert without_groups.predict_proba(features[:1] + 100) == pytest.approx(0.5)
