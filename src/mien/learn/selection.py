"""Plus-l-take-away-r feature selection on the Bhattacharyya distance (Haq, Jackson and Edge 2008)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mien.learn.base import validate_training_data
from mien.learn.covariance import ClassCovariances


class PlusLTakeAwayR(SelectorMixin, BaseEstimator):
    """Sequential feature selection that alternates `plus` forward steps and `take_away` backward steps.

    Each step minimizes the Bhattacharyya bound on the Bayes error, summed over all pairs of classes.
    Each class is modeled as a Gaussian with a regularized covariance, as in `GaussianClassifier`.

    Parameters
    ----------
    n_features : int, default=40
        Number of features to select, capped at the number of columns of `X`.
    plus : int, default=2
        Features added per iteration. It must be greater than `take_away`.
    take_away : int, default=1
        Features removed per iteration. 0 gives sequential forward selection.
    pooling : float, default=0.5
        Weight of the pooled covariance in each class covariance, from 0 to 1.
    shrinkage : float, default=0.3
        Weight of the pooled covariance's diagonal, from 0 to 1.

    Attributes
    ----------
    selected_ : ndarray of shape (n_selected,)
        Selected column indices, in the order in which they were added.
    bound_ : float
        Bhattacharyya error bound of the selected features.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(
        self,
        n_features: int = 40,
        *,
        plus: int = 2,
        take_away: int = 1,
        pooling: float = 0.5,
        shrinkage: float = 0.3,
    ) -> None:
        self.n_features = n_features
        self.plus = plus
        self.take_away = take_away
        self.pooling = pooling
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select the features.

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
        if self.n_features < 1:
            raise ValueError(f"n_features must be at least 1, got {self.n_features}")
        if not 0 <= self.take_away < self.plus:
            raise ValueError(
                f"take_away must be at least 0 and less than plus={self.plus}, got {self.take_away}"
            )
        features, _, class_indices = validate_training_data(self, X, y)
        subset = _FeatureSubset(ClassCovariances(features, class_indices, self.pooling, self.shrinkage))
        column_count = features.shape[1]
        final_size = min(self.n_features, column_count)
        while len(subset.indices) < final_size:
            next_size = min(len(subset.indices) + self.plus - self.take_away, final_size)
            while len(subset.indices) < min(next_size + self.take_away, column_count):
                subset.add_best_feature()
            while len(subset.indices) > next_size:
                subset.remove_worst_feature()
        self.selected_ = np.array(subset.indices)
        self.bound_ = float(np.exp(subset.compute_log_bounds(0, 0)[0]))
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _FeatureSubset:
    """The selected features, with the statistics that evaluate all candidate steps at once.

    The first axis of each array indexes the covariance matrices in the Bhattacharyya distance: one per
    class, then the mean of each class pair. A step is a rank-one update, so no matrix is inverted.
    """

    def __init__(self, covariances: ClassCovariances) -> None:
        self._covariances = covariances
        identity = np.eye(len(covariances.priors))
        self._first_classes, self._second_classes = np.triu_indices(len(identity), 1)
        first_one_hot, second_one_hot = identity[self._first_classes], identity[self._second_classes]
        self._mixing = np.vstack([identity, (first_one_hot + second_one_hot) / 2])
        contrasts = np.vstack([np.zeros_like(identity), first_one_hot - second_one_hot])
        self._mean_differences = contrasts @ covariances.means
        priors = covariances.priors
        self._log_priors = np.log(priors[self._first_classes] * priors[self._second_classes]) / 2
        matrix_count, feature_count = self._mean_differences.shape
        self.indices: list[int] = []
        self._precision = np.zeros((matrix_count, 0, 0))
        # Regression of every feature on the selected features: its coefficients and residuals.
        self._coefficients = np.zeros((matrix_count, 0, feature_count))
        self._residual_variances = self._mixing @ covariances.variances
        self._residual_differences = self._mean_differences.copy()
        self._log_determinant = np.zeros((matrix_count, 1))
        self._mahalanobis = np.zeros((matrix_count, 1))

    def compute_log_bounds(
        self, log_determinant_deltas: np.ndarray | float, mahalanobis_deltas: np.ndarray | float
    ) -> np.ndarray:
        """Compute the log error bound after each candidate step; the deltas have one column per candidate."""
        log_determinants = self._log_determinant + log_determinant_deltas
        pair_rows = slice(-len(self._first_classes), None)
        class_terms = log_determinants[self._first_classes] + log_determinants[self._second_classes]
        covariance_terms = log_determinants[pair_rows] / 2 - class_terms / 4
        distances = (self._mahalanobis + mahalanobis_deltas)[pair_rows] / 8 + covariance_terms
        log_terms = self._log_priors[:, None] - distances
        max_terms = log_terms.max(axis=0)
        return max_terms + np.log(np.exp(log_terms - max_terms).sum(axis=0))

    def add_best_feature(self) -> None:
        """Add the feature that gives the lowest bound."""
        candidates = np.delete(np.arange(self._mean_differences.shape[1]), self.indices)
        variances = self._residual_variances[:, candidates]
        mahalanobis_deltas = self._residual_differences[:, candidates] ** 2 / variances
        feature_index = int(candidates[self._apply_best_step(np.log(variances), mahalanobis_deltas)])
        variance = self._residual_variances[:, [feature_index]]
        coefficients = self._coefficients[:, :, feature_index]
        covariance_row = self._mixing @ self._covariances.compute_row(feature_index)
        explained_covariance = (covariance_row[:, None, self.indices] @ self._coefficients)[:, 0]
        new_coefficients = (covariance_row - explained_covariance) / variance
        self._residual_variances -= new_coefficients**2 * variance
        self._residual_differences -= new_coefficients * self._residual_differences[:, [feature_index]]
        updated_coefficients = self._coefficients - _compute_outer_products(coefficients, new_coefficients)
        self._coefficients = np.concatenate([updated_coefficients, new_coefficients[:, None]], axis=1)
        update_vector = np.hstack([-coefficients, np.ones_like(variance)])
        self._precision = np.pad(self._precision, ((0, 0), (0, 1), (0, 1)))
        self._precision += _compute_outer_products(update_vector, update_vector / variance)
        self.indices.append(feature_index)

    def remove_worst_feature(self) -> None:
        """Remove the feature whose removal gives the lowest bound."""
        diagonal = np.diagonal(self._precision, axis1=1, axis2=2)
        discriminant_weights = (self._precision @ self._mean_differences[:, self.indices, None])[:, :, 0]
        position = self._apply_best_step(np.log(diagonal), -(discriminant_weights**2) / diagonal)
        precision_column = self._precision[:, position]
        removed_coefficients = self._coefficients[:, position]
        variance = 1 / diagonal[:, [position]]
        self._residual_variances += removed_coefficients**2 * variance
        self._residual_differences += removed_coefficients * discriminant_weights[:, [position]] * variance
        update_vector = precision_column * variance
        coefficients = self._coefficients - _compute_outer_products(update_vector, removed_coefficients)
        self._coefficients = np.delete(coefficients, position, axis=1)
        precision = self._precision - _compute_outer_products(update_vector, precision_column)
        self._precision = np.delete(np.delete(precision, position, axis=1), position, axis=2)
        del self.indices[position]

    def _apply_best_step(self, log_determinant_deltas: np.ndarray, mahalanobis_deltas: np.ndarray) -> int:
        """Add the deltas of the candidate with the lowest bound, and return its column index."""
        best_index = int(self.compute_log_bounds(log_determinant_deltas, mahalanobis_deltas).argmin())
        self._log_determinant += log_determinant_deltas[:, [best_index]]
        self._mahalanobis += mahalanobis_deltas[:, [best_index]]
        return best_index


def _compute_outer_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Compute the outer product of each pair of rows."""
    return left[:, :, None] * right[:, None, :]
