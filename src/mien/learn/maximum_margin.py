"""Dimensionality reduction by the maximum margin criterion (Li, Jiang and Zhang 2006)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from mien.learn.base import validate_prediction_data, validate_training_data


class MaximumMarginCriterion(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Projection on the leading eigenvectors of the between-class minus the within-class scatter matrix.

    Unlike linear discriminant analysis it inverts no matrix, so it works with fewer samples than
    features. It is not scale-invariant: standardize the features first.

    Parameters
    ----------
    n_components : int or None, default=None
        Number of output dimensions, capped at n_features. None means n_classes - 1.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal projection axes, by decreasing eigenvalue.
    margins_ : ndarray of shape (n_components,)
        Their eigenvalues: between-class minus within-class variance.
    mean_ : ndarray of shape (n_features,)
        Mean of the training samples.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Compute the projection axes.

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
        features, classes, class_indices = validate_training_data(self, X, y)
        self.mean_ = features.mean(axis=0, dtype=np.float64)
        centered = features - self.mean_
        class_means = np.array(
            [centered[class_indices == index].mean(axis=0) for index in range(len(classes))]
        )
        between_class = class_means[class_indices]
        within_class = centered - between_class
        scatter_difference = between_class.T @ between_class - within_class.T @ within_class
        eigenvalues, eigenvectors = np.linalg.eigh(scatter_difference / len(features))
        component_count = self.n_components or len(classes) - 1
        self.margins_ = eigenvalues[::-1][:component_count]
        axes = eigenvectors.T[::-1][:component_count]
        # The sign of an eigenvector depends on the LAPACK build, so make its largest loading positive.
        largest_loadings = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
        self.components_ = axes * np.sign(largest_loadings)[:, None]
        self._n_features_out = len(axes)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Center the samples and project them on `components_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples to project.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Projected samples.
        """
        return (validate_prediction_data(self, X) - self.mean_) @ self.components_.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
