"""A k-nearest-neighbors classifier that exposes its training samples for export to a model file."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import KNeighborsClassifier

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data


class NearestNeighborsClassifier(ProbabilisticClassifier):
    """K-nearest-neighbors classifier with votes weighted by inverse Euclidean distance.

    Parameters
    ----------
    n_neighbors : int, default=9
        Number of neighbors, capped at the number of training samples.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    points_ : ndarray of shape (n_samples, n_features)
        Training samples.
    class_indices_ : ndarray of shape (n_samples,)
        Index in `classes_` of each training sample.
    classifier_ : KNeighborsClassifier
        Fitted scikit-learn classifier.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(self, n_neighbors: int = 9) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store and index the training samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.points_, self.classes_, self.class_indices_ = validate_training_data(self, X, y)
        classifier = KNeighborsClassifier(min(self.n_neighbors, len(self.points_)), weights="distance")
        self.classifier_ = classifier.fit(self.points_, self.class_indices_)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute each class's fraction of the weighted votes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        features = validate_prediction_data(self, X)
        return self.classifier_.predict_proba(features)
