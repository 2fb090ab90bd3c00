"""Regularized class covariances, invertible even with fewer samples than features."""

import numpy as np


class ClassCovariances:
    """Class covariance matrices, shrunk towards the pooled covariance and then towards its diagonal.

    Matrix rows are computed on demand, so that thousands of features never require full matrices.

    Parameters
    ----------
    features : ndarray of shape (n_samples, n_features)
        Training samples.
    class_indices : ndarray of shape (n_samples,)
        Class of each sample, from 0 to n_classes - 1.
    pooling : float
        Weight of the pooled covariance, from 0 to 1.
    shrinkage : float
        Weight of the pooled covariance's diagonal, from 0 to 1.

    Attributes
    ----------
    priors : ndarray of shape (n_classes,)
        Class frequencies.
    means, variances : ndarray of shape (n_classes, n_features)
        Class means, and the diagonals of the regularized matrices.
    """

    def __init__(
        self, features: np.ndarray, class_indices: np.ndarray, pooling: float, shrinkage: float
    ) -> None:
        for name, value in (("pooling", pooling), ("shrinkage", shrinkage)):
            if not 0 <= value <= 1:
                raise ValueError(f"{name} must be between 0 and 1, got {value}")
        class_count = class_indices.max() + 1
        class_samples = [features[class_indices == index].astype(np.float64) for index in range(class_count)]
        self.priors = np.bincount(class_indices) / len(class_indices)
        self.means = np.array([samples.mean(axis=0) for samples in class_samples])
        self._centered = [samples - mean for samples, mean in zip(class_samples, self.means, strict=True)]
        self._mixing = (1 - shrinkage) * ((1 - pooling) * np.eye(class_count) + pooling * self.priors)
        class_variances = np.array([np.square(samples).mean(axis=0) for samples in self._centered])
        total_variances = features.var(axis=0, dtype=np.float64)
        # The floor keeps the matrices invertible if a feature is constant within every class.
        variance_floor = 1e-9 * np.where(total_variances > 0, total_variances, 1)
        self._diagonal_loading = shrinkage * (self.priors @ class_variances) + variance_floor
        self.variances = self._mixing @ class_variances + self._diagonal_loading

    def compute_row(self, feature_index: int) -> np.ndarray:
        """Compute one row of every class's matrix, with shape (n_classes, n_features)."""
        empirical_rows = [samples[:, feature_index] @ samples / len(samples) for samples in self._centered]
        rows = self._mixing @ np.array(empirical_rows)
        rows[:, feature_index] += self._diagonal_loading[feature_index]
        return rows

    def compute_matrices(self) -> np.ndarray:
        """Compute the full matrices, with shape (n_classes, n_features, n_features)."""
        return np.stack([self.compute_row(index) for index in range(self.means.shape[1])], axis=1)
