from itertools import combinations

import numpy as np
import pytest

from mien.learn.selection import PlusLTakeAwayR


def compute_bhattacharyya_bound(features, labels, columns):
    """Sum the error bound over class pairs, directly from Fukunaga's formula."""
    total = 0.0
    for pair in combinations(np.unique(labels), 2):
        class_samples = [features[labels == label][:, columns] for label in pair]
        covariances = np.array([np.atleast_2d(np.cov(samples.T, bias=True)) for samples in class_samples])
        mean_covariance = covariances.mean(axis=0)
        difference = class_samples[0].mean(0) - class_samples[1].mean(0)
        determinant_ratio = np.linalg.det(mean_covariance) / np.sqrt(np.linalg.det(covariances).prod())
        distance = (
            difference @ np.linalg.solve(mean_covariance, difference) / 8 + np.log(determinant_ratio) / 2
        )
        total += np.sqrt(len(class_samples[0]) * len(class_samples[1])) / len(labels) * np.exp(-distance)
    return total


def select_features_naively(features, labels, feature_count, plus, take_away):
    selected = []

    def compute_bound_with(column):
        return compute_bhattacharyya_bound(features, labels, [*selected, column])

    def compute_bound_without(column):
        return compute_bhattacharyya_bound(features, labels, [other for other in selected if other != column])

    while len(selected) < feature_count:
        for _ in range(plus):
            candidates = [column for column in range(features.shape[1]) if column not in selected]
            selected.append(min(candidates, key=compute_bound_with))
        for _ in range(take_away):
            selected.remove(min(selected, key=compute_bound_without))
    return selected


@pytest.mark.parametrize(("plus", "take_away"), [(2, 1), (1, 0), (3, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_rank_one_updates_match_naive_search(seed, plus, take_away):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=150)
    features = rng.normal(size=(150, 12)) * rng.uniform(0.7, 1.4, (3, 12))[labels]
    features += rng.normal(0, 0.5, (3, 12))[labels]
    features = features @ (np.eye(12) + rng.normal(0, 0.3, (12, 12)))
    selector = PlusLTakeAwayR(5, plus=plus, take_away=take_away, pooling=0, shrinkage=0).fit(features, labels)
    expected = select_features_naively(features, labels, 5, plus, take_away)
    assert selector.selected_.tolist() == expected
    assert selector.bound_ == pytest.approx(compute_bhattacharyya_bound(features, labels, expected), rel=1e-5)


def test_backward_step_replaces_best_single_feature_with_better_pair():
    rng = np.random.default_rng(0)
    labels, shared_noise = np.arange(2000) % 2, rng.normal(0, 3, 2000)
    noise = rng.normal(size=(3, 2000))
    features = np.column_stack(
        [labels + noise[0], labels + shared_noise + 0.1 * noise[1], shared_noise + 0.1 * noise[2]]
    )
    assert 0 in PlusLTakeAwayR(2, plus=1, take_away=0, shrinkage=0).fit(features, labels).selected_
    assert set(PlusLTakeAwayR(2, plus=2, take_away=1, shrinkage=0).fit(features, labels).selected_) == {1, 2}


def test_bound_is_finite_with_few_samples_and_constant_or_duplicate_columns():
    labels = np.arange(21) % 7
    features = np.hstack([np.ones((21, 5)), np.tile(np.random.default_rng(0).normal(size=(21, 100)), 2)])
    selector = PlusLTakeAwayR(40).fit(features, labels)
    assert selector.transform(features).shape == (21, 40)
    assert np.isfinite(selector.bound_)
