import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris, make_circles
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mien.learn.cascade import ScreeningCascade
from mien.learn.gaussian import GaussianClassifier, GaussianMixtureClassifier
from mien.learn.maximum_margin import MaximumMarginCriterion
from mien.learn.nearest_neighbors import NearestNeighborsClassifier
from mien.learn.selection import PlusLTakeAwayR
from mien.learn.svm import TunedSVM
from mien.learn.voting import FrameVoting, SummedProbabilities
from mien.models.operators import compute_squared_distances

FEATURES, LABELS = (array[:130] for array in load_iris(return_X_y=True))  # class sizes 50, 50 and 30


@pytest.mark.parametrize(
    "classifier",
    [GaussianClassifier(pooling=0, shrinkage=0), GaussianMixtureClassifier(1, regularization=1e-10)],
    ids=["gaussian", "mixture"],
)
def test_unregularized_gaussian_probabilities_match_bayes_rule(classifier):
    joint_densities = np.empty((len(FEATURES), 3))
    for label in range(3):
        samples = FEATURES[label == LABELS]
        distribution = multivariate_normal(samples.mean(0), np.cov(samples.T, bias=True))
        joint_densities[:, label] = len(samples) * distribution.pdf(FEATURES)
    expected = joint_densities / joint_densities.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(classifier.fit(FEATURES, LABELS).predict_proba(FEATURES), expected, atol=1e-5)


def test_mixture_separates_bimodal_classes_where_single_gaussian_fails():
    rng = np.random.default_rng(0)
    cluster_centers = np.arange(400) % 4
    features, labels = (cluster_centers + rng.normal(0, 0.1, 400))[:, None], cluster_centers % 2
    assert GaussianMixtureClassifier(2).fit(features, labels).score(features, labels) == 1
    assert GaussianClassifier().fit(features, labels).score(features, labels) < 0.6


def test_maximum_margin_components_match_analytic_solution():
    """With means at -2 and 2 on the first axis and variances 1 and 9, the margins are 4 - 1 and 0 - 9."""
    corners = np.array([(1, 3), (1, -3), (-1, 3), (-1, -3)])
    rotation = np.array([(0.8, 0.6), (-0.6, 0.8)])
    features = np.vstack([corners + center for center in ((2, 0), (-2, 0))]) @ rotation
    reducer = MaximumMarginCriterion(2).fit(features, np.repeat([0, 1], 4))
    np.testing.assert_allclose(reducer.margins_, [3, -9])
    np.testing.assert_allclose(reducer.components_, rotation)


def test_cascade_predicts_label_of_first_accepting_stage():
    rng = np.random.default_rng(0)
    labels = np.array(list("abcd") * 50)
    features = np.column_stack([labels == "a", labels == "b", labels == "c"]) + rng.normal(0, 0.05, (200, 3))
    cascade = ScreeningCascade([("b", [1]), ("absent", [0]), ("a", [0])]).fit(features, labels)
    assert cascade.predict([[1, 1, 1], [1, 0, 1], [0, 0, 1], [0, 0, 0]]).tolist() == list("bacd")


def test_weak_cascade_stage_accepts_as_many_samples_as_its_class_has():
    labels = np.arange(600) % 6
    features = np.random.default_rng(0).normal(size=(600, 2)) + 0.3 * (labels == 0)[:, None]
    assert (ScreeningCascade([(0, [0])]).fit(features, labels).predict(features) == 0).sum() == 100


@pytest.mark.parametrize("class_count", [2, 3])
def test_svm_arrays_reproduce_scikit_learn_margins(class_count):
    rows = slice(-80, None) if class_count == 2 else slice(None)
    features, labels = FEATURES[rows], LABELS[rows]
    arrays = TunedSVM(costs=(3,), gammas=(2,)).fit(features, labels).arrays_
    kernel = np.exp(
        -compute_squared_distances((features - arrays["mean"]) / arrays["scale"], arrays["support_vectors"])
    )
    reference = SVC(C=3, gamma=2 / 4, class_weight="balanced", decision_function_shape="ovo")
    expected = make_pipeline(StandardScaler(), reference).fit(features, labels).decision_function(features)
    if class_count == 2:
        expected = -expected[:, None]
    np.testing.assert_allclose(kernel @ arrays["weights"] + arrays["bias"], expected, atol=0.01)


def test_svm_selects_gamma_that_separates_concentric_circles():
    features, labels = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    classifier = TunedSVM(costs=(1,), gammas=(1e-4, 2)).fit(features, labels)
    assert classifier.gamma_ == 2
    assert classifier.score(features, labels) == 1


def test_frame_voting_returns_vote_fractions_despite_outlier_frame():
    train_clips = [np.full((5, 1), value) for value in (-1.0, 1.0, -2.0, 2.0)]
    classifier = FrameVoting(LogisticRegression()).fit(train_clips, ["low", "high", "low", "high"])
    test_clips = [np.array([[0.5], [0.5], [0.5], [-99.0]])]  # the mean frame is in the class "low"
    assert classifier.predict_proba(test_clips).tolist() == [[0.75, 0.25]]
    assert classifier.predict(test_clips).tolist() == ["high"]


def test_summed_probabilities_equal_mean_of_members():
    members = [(DummyClassifier(), [0]), (DummyClassifier(strategy="constant", constant=2), [1])]
    probabilities = SummedProbabilities(members).fit(FEATURES, LABELS).predict_proba(FEATURES[:1])
    np.testing.assert_allclose(probabilities, [[25 / 130, 25 / 130, 80 / 130]])


def test_pipeline_of_estimators_supports_grid_search():
    pipeline = make_pipeline(PlusLTakeAwayR(), MaximumMarginCriterion(), NearestNeighborsClassifier())
    search = GridSearchCV(pipeline, {"plusltakeawayr__n_features": [1, 3]}, cv=3).fit(FEATURES, LABELS)
    assert search.best_score_ > 0.9
