"""One-versus-one kernel ridge classifier, also known as a least-squares support vector machine."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.class_balance import shuffle_class_balanced
from mien.learn.kernel_ridge_solver import solve_kernel_ridge
from mien.models.operators import aggregate_one_vs_one, compute_squared_distances, compute_svm_scores, softmax

_INVERSE_TEMPERATURES = np.geomspace(0.05, 8, 50)
_TARGET_MARGIN = 0.25  # keeps pairwise margins in the nearly linear range of the tanh that aggregates them


class KernelRidgeClassifier(ProbabilisticClassifier):
    """Class-balanced ridge classifier with an RBF kernel on standardized features.

    The regularization strength and the softmax temperature minimize the leave-one-group-out log loss,
    which has a closed form. There is no intercept, so the probabilities are uniform far from the
    training samples.

    Parameters
    ----------
    gamma : float, default=0.2
        RBF kernel coefficient, in units of 1 / n_features.
    alphas : sequence of float, default=(0.1, 0.04, 0.25)
        Candidate regularization strengths. The first wins a tie.
    max_rows : int, default=4000
        Maximum number of training samples. A larger set is subsampled evenly by class.
    random_state : int or None, default=0
        Seed of the subsampling.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    alpha_ : float
        Selected regularization strength.
    inverse_temperature_ : float
        Factor applied to the class scores before the softmax.
    arrays_ : dict of ndarray
        Parameters of the `svm` graph operator, as a model file stores them.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(
        self,
        *,
        gamma: float = 0.2,
        alphas: Sequence[float] = (0.1, 0.04, 0.25),
        max_rows: int = 4000,
        random_state: int | None = 0,
    ) -> None:
        self.gamma = gamma
        self.alphas = alphas
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Select the hyperparameters and fit the classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), optional
            Group of each sample, usually its speaker. The hyperparameter search holds out whole groups.
            By default, each sample is its own group.

        Returns
        -------
        self
            The fitted estimator.
        """
        features, self.classes_, class_indices = validate_training_data(self, X, y)
        order = shuffle_class_balanced(class_indices, np.random.default_rng(self.random_state))
        subsample = np.sort(order[: self.max_rows])
        features, class_indices = features[subsample].astype(np.float64), class_indices[subsample]
        scaler = StandardScaler().fit(features)
        scale = scaler.scale_ * np.sqrt(features.shape[1] / self.gamma)
        # The kernel is computed from the rounded vectors, because the model file stores float32.
        vectors = ((features - scaler.mean_) / scale).astype(np.float32)
        rounded_vectors = vectors.astype(np.float64)
        identity = np.eye(len(self.classes_))
        first_classes, second_classes = np.triu_indices(len(identity), 1)
        pair_signs = identity[:, first_classes] - identity[:, second_classes]
        solution = solve_kernel_ridge(
            np.exp(-compute_squared_distances(rounded_vectors, rounded_vectors)),
            _TARGET_MARGIN * pair_signs[class_indices],
            class_indices,
            None if groups is None else np.asarray(groups)[subsample],
            alphas=self.alphas,
            inverse_temperatures=_INVERSE_TEMPERATURES,
            compute_class_scores=aggregate_one_vs_one,
        )
        self.alpha_ = solution.alpha
        self.inverse_temperature_ = solution.inverse_temperature
        self.arrays_ = {
            "mean": scaler.mean_,
            "scale": scale,
            "support_vectors": vectors,
            "weights": solution.dual_coefficients,
            "bias": np.zeros(len(first_classes)),
        }
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute calibrated class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        scores = compute_svm_scores(validate_prediction_data(self, X), **self.arrays_)
        return softmax(self.inverse_temperature_ * scores)
