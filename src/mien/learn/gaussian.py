"""Bayes classifiers with one Gaussian, or one Gaussian mixture, per class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.covariance import ClassCovariances
from mien.models.operators import compute_gaussian_scores, softmax


class GaussianClassifier(ProbabilisticClassifier):
    """Regularized discriminant analysis: one full-covariance Gaussian per class.

    With ``pooling=0`` and ``shrinkage=0`` this is quadratic discriminant analysis. With ``pooling=1``
    the decision boundaries are linear.

    Parameters
    ----------
    pooling : float, default=0.5
        Weight of the pooled covariance in each class covariance, from 0 to 1.
    shrinkage : float, default=0.1
        Weight of the pooled covariance's diagonal, from 0 to 1. It is applied after `pooling`.
    balanced : bool, default=False
        If True, use uniform class priors instead of the class frequencies.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    means_ : ndarray of shape (n_classes, n_features)
        Class means.
    whiteners_ : ndarray of shape (n_classes, n_features, n_features)
        For each class, the matrix that whitens its centered samples by right multiplication.
    offsets_ : ndarray of shape (n_classes,)
        Log prior minus half the log determinant of the covariance, up to a constant.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(self, *, pooling: float = 0.5, shrinkage: float = 0.1, balanced: bool = False) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.balanced = balanced

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the mean, covariance and prior of each class.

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
        features, self.classes_, class_indices = validate_training_data(self, X, y)
        covariances = ClassCovariances(features, class_indices, self.pooling, self.shrinkage)
        cholesky_factors = np.linalg.cholesky(covariances.compute_matrices())
        self.means_ = covariances.means
        self.whiteners_ = np.linalg.inv(cholesky_factors).transpose(0, 2, 1)
        self.offsets_ = -np.log(np.diagonal(cholesky_factors, axis1=1, axis2=2)).sum(axis=1)
        if not self.balanced:
            self.offsets_ += np.log(covariances.priors)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute posterior class probabilities.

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
        logits = compute_gaussian_scores(
            features, means=self.means_, whitening_matrices=self.whiteners_, offsets=self.offsets_
        )
        return softmax(logits)


class GaussianMixtureClassifier(ProbabilisticClassifier):
    """Bayes classifier with one Gaussian mixture per class, on standardized features.

    Parameters
    ----------
    n_components : int, default=2
        Mixture components per class, capped at the number of distinct samples of that class.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        As in `sklearn.mixture.GaussianMixture`.
    regularization : float, default=0.01
        Added to each component variance, as a fraction of that feature's total variance.
    random_state : int or None, default=0
        Seed of the mixture initialization.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    scaler_ : StandardScaler
        Standardization that precedes the mixtures.
    mixtures_ : list of GaussianMixture
        Fitted mixture of each class.
    log_priors_ : ndarray of shape (n_classes,)
        Logarithms of the class frequencies.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        covariance_type: str = "full",
        regularization: float = 0.01,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.regularization = regularization
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the mixture of each class by expectation-maximization.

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
        features, self.classes_, class_indices = validate_training_data(self, X, y)
        self.scaler_ = StandardScaler()
        standardized = self.scaler_.fit_transform(features.astype(np.float64))
        self.log_priors_ = np.log(np.bincount(class_indices) / len(class_indices))
        self.mixtures_ = [
            self._fit_mixture(standardized[class_indices == index]) for index in range(len(self.classes_))
        ]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute posterior class probabilities.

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
        standardized = self.scaler_.transform(features)
        log_likelihoods = np.stack([mixture.score_samples(standardized) for mixture in self.mixtures_], 1)
        return softmax(self.log_priors_ + log_likelihoods)

    def _fit_mixture(self, samples: np.ndarray) -> GaussianMixture:
        """Fit a mixture to the `samples` of one class."""
        mixture = GaussianMixture(
            min(self.n_components, len(np.unique(samples, axis=0))),
            covariance_type=self.covariance_type,
            reg_covar=self.regularization,
            random_state=self.random_state,
        )
        if len(samples) == 1:  # GaussianMixture requires at least two samples
            samples = samples[[0, 0]]
        return mixture.fit(samples)
