import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from mien.learn.fusion import LEVELS, LevelFusion

VIEWS = [slice(0, 6), slice(6, 14)]
LABELS = np.arange(200) % 4
# The first view encodes the low bit of the label, and the second view the high bit.
FEATURES = np.random.default_rng(0).normal(size=(200, 14))
FEATURES[:, :3] += 3 * (LABELS % 2)[:, None]
FEATURES[:, 6:9] += 3 * (LABELS // 2)[:, None]


def build_fusion(level, **options):
    return LevelFusion(
        VIEWS, level=level, selector=SelectKBest(k=5), reducer=PCA(), classifier=GaussianNB(), **options
    )


def compute_reference_probabilities(level):
    def apply_steps(features, *steps):
        return make_pipeline(*steps).fit_transform(features, LABELS)

    def compute_probabilities(features):
        return GaussianNB().fit(features, LABELS).predict_proba(features)

    selected_views = [apply_steps(FEATURES[:, view], SelectKBest(k=5)) for view in VIEWS]
    reduced_views = [apply_steps(view, PCA(2)) for view in selected_views]
    product = compute_probabilities(reduced_views[0]) * compute_probabilities(reduced_views[1])
    return {
        "features": compute_probabilities(apply_steps(FEATURES, SelectKBest(k=5), PCA(2))),
        "selection": compute_probabilities(apply_steps(np.hstack(selected_views), PCA(2))),
        "reduction": compute_probabilities(np.hstack(reduced_views)),
        "decision": product / product.sum(axis=1, keepdims=True),
    }[level]


@pytest.mark.parametrize("level", LEVELS)
def test_fusion_level_matches_reference_pipeline(level):
    expected = compute_reference_probabilities(level)
    classifier = build_fusion(level, n_components=2).fit(FEATURES, LABELS)
    assert classifier.predict_proba(FEATURES) == pytest.approx(expected, abs=1e-9)
    assert classifier.score(FEATURES, LABELS) > 0.9
    probabilities_by_count = build_fusion(level).predict_proba_by_components(
        FEATURES, LABELS, FEATURES, [1, 2, 50]
    )
    assert list(probabilities_by_count) == [1, 2]
    assert probabilities_by_count[2] == pytest.approx(expected, abs=1e-9)
