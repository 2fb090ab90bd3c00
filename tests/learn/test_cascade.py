"""Per-group thresholds of the screening cascade."""

import numpy as np
import pytest

from mien.learn.cascade import ScreeningCascade

LABELS = np.array(list("abc") * 20)
LEVELS = np.tile([0.0, 1.0, 2.0], 20)
FEATURES = np.column_stack([LEVELS, LABELS == "b"]) + np.random.default_rng(0).normal(0, 0.05, (60, 2))


def test_group_thresholds_remove_a_level_offset_between_groups():
    cascade = ScreeningCascade([("a", [0])]).fit(FEATURES, LABELS)
    level_offset = np.array([5, 0])
    test_features = np.vstack([FEATURES - level_offset, FEATURES + level_offset])
    is_accepted = cascade.predict_proba(test_features, np.repeat(["quiet", "loud"], 60))[:, 0] > 0.5
    assert is_accepted.tolist() == (np.tile(LABELS, 2) == "a").tolist()
    assert (cascade.predict(test_features) == "a").tolist() == [True] * 60 + [False] * 60


@pytest.mark.parametrize("seed", range(5))
def test_stages_accept_the_training_class_fractions_of_each_group(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(list("abcd"), [10, 20, 15, 15])
    cascade = ScreeningCascade([("a", [0]), ("b", [0, 1])]).fit(rng.normal(size=(60, 2)), labels)
    groups = rng.permutation(np.repeat([0, 1, 2], [6, 30, 1]))
    probabilities = cascade.predict_proba(rng.normal(size=(37, 2)) + groups[:, None], groups)
    class_indices = probabilities.argmax(axis=1)
    counts = [np.bincount(class_indices[groups == group], minlength=2)[:2].tolist() for group in range(3)]
    assert counts == [[1, 2], [5, 10], [0, 0]]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_stage_detects_a_class_whose_mean_is_between_the_others():
    cascade = ScreeningCascade([("b", [0])]).fit(FEATURES, LABELS)
    assert (cascade.predict(FEATURES) == "b").tolist() == (LABELS == "b").tolist()


def test_groups_of_another_length_raise_value_error():
    cascade = ScreeningCascade([("a", [0])]).fit(FEATURES, LABELS)
    with pytest.raises(ValueError, match=r"groups must have shape \(60,\), got \(2,\)"):
        cascade.predict_proba(FEATURES, [0, 1])
