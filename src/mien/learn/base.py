"""Input validation and the base class of mien's scikit-learn classifiers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def validate_training_data(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `X` as a float array, the sorted classes of `y`, and the class index of each sample."""
    features, labels = validate_data(estimator, X, y, dtype=(np.float64, np.float32))
    check_classification_targets(labels)
    classes, class_indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y must contain at least 2 classes, got 1 class: {classes[0]}")
    return features, classes, class_indices


def validate_prediction_data(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Return `X` as a float64 array, after checking that `estimator` was fitted on as many features."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator):
    """Base class that derives `predict` from the `predict_proba` of a subclass."""

    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class of each sample.

        Parameters
        ----------
        X : array-like
            Samples, in the form that `predict_proba` accepts.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
