"""Heads that call a user's scikit-learn estimator. They exist only in memory."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from mien.datasets.dataset import Dataset
from mien.errors import UsageError
from mien.models.graph import Batch, Node, build_joined_features_node
from mien.models.model import Head
from mien.models.operators import softmax


class _EstimatorNode(Node):
    """A node that applies the function in its setting `predict`."""

    def run(self, features: Mapping[str, Batch]) -> np.ndarray:
        return self.settings["predict"](self.inputs[0].run(features))


def validate_estimator(estimator: Any, *, is_regression: bool) -> None:
    """Raise `UsageError` if `estimator` cannot be cloned, or is of the wrong kind for the task."""
    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise UsageError(f"recipe must be an estimator instance, got the class {estimator.__name__}")
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise UsageError(
            f"recipe must be a name, or an estimator with fit, predict and get_params, got {name}"
        )
    if not hasattr(estimator, "__sklearn_tags__"):
        return
    if is_regression and is_classifier(estimator):
        raise UsageError(f"with target, recipe must be a regressor, got the classifier {name}")
    if not is_regression and is_regressor(estimator):
        raise UsageError(f"without target, recipe must be a classifier, got the regressor {name}")


def fit_classifier_head(estimator: Any, dataset: Dataset, seed: int) -> Head:
    """Fit a clone of the classifier `estimator` to the labels of `dataset`."""
    input_node = build_joined_features_node(dataset.features)
    classifier = _clone_with_seed(estimator, seed).fit(input_node.run(dataset.features), dataset.labels)
    labels = tuple(map(str, getattr(classifier, "classes_", dataset.classes)))
    settings = {"predict": partial(_predict_probabilities, classifier, labels)}
    return Head(labels, _EstimatorNode("estimator", (input_node,), settings=settings))


def fit_regressor_graph(estimator: Any, dataset: Dataset, seed: int) -> Node:
    """Fit one clone of the regressor `estimator` to each target of `dataset`."""
    input_node = build_joined_features_node(dataset.features)
    features = input_node.run(dataset.features)
    regressors = [
        _clone_with_seed(estimator, seed).fit(features, ratings) for ratings in dataset.ratings.values()
    ]

    def predict_ratings(test_features: np.ndarray) -> np.ndarray:
        return np.column_stack([regressor.predict(test_features) for regressor in regressors])

    return _EstimatorNode("estimator", (input_node,), settings={"predict": predict_ratings})


def _clone_with_seed(estimator: Any, seed: int) -> Any:
    """Clone `estimator`, and set each of its `random_state` parameters that is None to `seed`."""
    cloned = clone(estimator)
    for name, value in cloned.get_params().items():
        if name.split("__")[-1] == "random_state" and value is None:
            cloned.set_params(**{name: seed})
    return cloned


def _predict_probabilities(classifier: Any, labels: tuple[str, ...], features: np.ndarray) -> np.ndarray:
    """Return `predict_proba`, else the softmax of per-class decision values, else one-hot predictions."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(features)
    is_predicted = np.equal.outer(np.asarray(classifier.predict(features), str), labels)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(features)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        # One-vs-one decision values are per pair of classes, and can rank them unlike `predict`.
        if scores.shape == is_predicted.shape and "ovo" not in map(str, classifier.get_params().values()):
            return softmax(scores)
    return is_predicted.astype(float)
