import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mien import learn
from mien.learn.nearest_neighbors import NearestNeighborsClassifier
from mien.models.graph import build_features_node
from mien.training.graph_export import export_estimator

FEATURES, LABELS = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(
            StandardScaler(), learn.PlusLTakeAwayR(3), PCA(2, whiten=True), learn.GaussianClassifier()
        ),
        make_pipeline(learn.MaximumMarginCriterion(), NearestNeighborsClassifier()),
        learn.TunedSVM(),
        learn.KernelRidgeClassifier(),
        learn.ScreeningCascade([(0, [2, 3])]),
    ],
    ids=["gaussian", "nearest_neighbors", "svm", "kernel_ridge", "cascade"],
)
def test_exported_graph_matches_predict_proba(estimator):
    X_train, X_test = FEATURES + np.random.default_rng(0).normal(0, 0.1, (2, *FEATURES.shape))
    graph = export_estimator(estimator.fit(X_train, LABELS), build_features_node("x"))
    np.testing.assert_allclose(graph.run({"x": X_test}), estimator.predict_proba(X_test), atol=1e-8)


def test_exported_frame_voting_graph_matches_predict_proba():
    classifier = learn.FrameVoting(learn.GaussianClassifier())
    classifier.fit(list(FEATURES.reshape(30, 5, 4)), LABELS[::5])
    test_clips = list(FEATURES.reshape(5, 30, 4))
    graph = export_estimator(classifier, build_features_node("x"))
    assert np.array_equal(graph.run({"x": test_clips}), classifier.predict_proba(test_clips))
