import numpy as np
import pytest

from mien.evaluation.prediction import reindex_probabilities


def test_reindexing_drops_extra_labels_and_renormalizes():
    reindexed = reindex_probabilities(np.array([[0.1, 0.6, 0.3]]), ["a", "b", "c"], ["c", "d", "a"])
    assert reindexed[0] == pytest.approx([0.75, 0, 0.25])


def test_reindexing_to_disjoint_classes_is_uniform():
    assert reindex_probabilities(np.array([[0.4, 0.6]]), ["a", "b"], ["c", "d"]).tolist() == [[0.5, 0.5]]
