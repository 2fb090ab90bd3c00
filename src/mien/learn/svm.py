"""RBF support vector machine tuned for unweighted average recall (Meudt and Schwenker 2014)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.calibration import fit_inverse_temperature
from mien.learn.class_balance import compute_sample_weights, shuffle_class_balanced
from mien.models.operators import aggregate_one_vs_one, compute_squared_distances, compute_svm_scores, softmax

_INVERSE_TEMPERATURES = np.geomspace(0.02, 4, 40)
_INVERSE_TEMPERATURE_PENALTY = 2.0
_INNER_FOLD_COUNT = 3


class TunedSVM(ProbabilisticClassifier):
    """Class-balanced RBF support vector machine on standardized features, with a built-in grid search.

    C and gamma maximize the unweighted average recall in three group-disjoint inner folds; the first
    candidate wins a tie. The softmax temperature is fitted on the held-out scores of the same folds.

    Parameters
    ----------
    costs : sequence of float, default=(10, 1, 100)
        Candidates for the regularization parameter C.
    gammas : sequence of float, default=(0.5, 0.125, 2)
        Candidates for the RBF kernel coefficient, in units of 1 / n_features.
    max_rows : int, default=6000
        Maximum number of training samples, since time and memory grow with its square. A larger set
        is subsampled evenly by class.
    tuning_rows : int, default=1000
        Maximum number of those samples that the grid search uses.
    random_state : int or None, default=0
        Seed of the subsampling.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    cost_ : float
        Selected C.
    gamma_ : float
        Selected element of `gammas`.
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
        costs: Sequence[float] = (10, 1, 100),
        gammas: Sequence[float] = (0.5, 0.125, 2),
        max_rows: int = 6000,
        tuning_rows: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.costs = costs
        self.gammas = gammas
        self.max_rows = max_rows
        self.tuning_rows = tuning_rows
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
        subsample = order[: self.max_rows]
        features, class_indices = features[subsample].astype(np.float64), class_indices[subsample]
        sample_groups = subsample if groups is None else np.asarray(groups)[subsample]
        scaler = StandardScaler().fit(features)
        standardized = scaler.transform(features)
        distances = compute_squared_distances(standardized, standardized)
        distances /= features.shape[1]
        tuning_slice = slice(self.tuning_rows)
        self.cost_, self.gamma_, self.inverse_temperature_ = self._search_hyperparameters(
            distances[tuning_slice, tuning_slice], class_indices[tuning_slice], sample_groups[tuning_slice]
        )
        distances *= -self.gamma_
        kernel = np.exp(distances, out=distances)
        support_indices, weights, bias = _fit_one_vs_one(kernel, class_indices, self.cost_)
        scale = scaler.scale_ * np.sqrt(features.shape[1] / self.gamma_)
        self.arrays_ = {
            "mean": scaler.mean_,
            "scale": scale,
            "support_vectors": ((features[support_indices] - scaler.mean_) / scale).astype(np.float32),
            "weights": weights,
            "bias": bias,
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

    def _search_hyperparameters(
        self, distances: np.ndarray, class_indices: np.ndarray, groups: np.ndarray
    ) -> tuple[float, float, float]:
        """Return C, gamma and the inverse temperature, or the first candidates if no fold can be fitted."""
        fold_count = min(_INNER_FOLD_COUNT, len(np.unique(groups)))
        folds = GroupKFold(fold_count).split(class_indices, groups=groups) if fold_count > 1 else ()
        splits = [(train, test) for train, test in folds if len(np.unique(class_indices[train])) > 1]
        if not splits:
            return self.costs[0], self.gammas[0], 1.0
        y_true = class_indices[np.concatenate([test for _, test in splits])]
        sample_weights = compute_sample_weights(y_true)
        scores = {}
        for gamma in self.gammas:
            kernel = np.exp(-gamma * distances)
            for cost in self.costs:
                fold_scores = [_score_fold(kernel, class_indices, cost, *split) for split in splits]
                scores[cost, gamma] = np.vstack(fold_scores)
        cost, gamma = max(scores, key=lambda pair: sample_weights @ (scores[pair].argmax(axis=1) == y_true))
        inverse_temperature, _ = fit_inverse_temperature(
            scores[cost, gamma], y_true, _INVERSE_TEMPERATURES, penalty=_INVERSE_TEMPERATURE_PENALTY
        )
        return cost, gamma, inverse_temperature


def _score_fold(
    kernel: np.ndarray,
    class_indices: np.ndarray,
    cost: float,
    train_indices: np.ndarray,
    test_indices: np.ndarray,
) -> np.ndarray:
    """Fit on `train_indices`, and return the class scores of `test_indices`."""
    train_classes = class_indices[train_indices]
    train_kernel = kernel[np.ix_(train_indices, train_indices)]
    support_indices, weights, bias = _fit_one_vs_one(train_kernel, train_classes, cost)
    margins = kernel[np.ix_(test_indices, train_indices[support_indices])] @ weights + bias
    class_count = class_indices.max() + 1
    # A class that is absent from the training fold gets the minimum score, -1 for each of its pairs.
    scores = np.full((len(test_indices), class_count), -float(class_count - 1))
    scores[:, np.unique(train_classes)] = aggregate_one_vs_one(margins)
    return scores


def _fit_one_vs_one(
    kernel: np.ndarray, class_indices: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the support vector indices, their weights (n_vectors, n_pairs), and the biases (n_pairs,)."""
    classifier = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(kernel, class_indices)
    class_count = len(classifier.classes_)
    support_classes = np.repeat(np.arange(class_count), classifier.n_support_)[:, None]
    first_classes, second_classes = np.triu_indices(class_count, 1)
    dual_coefficients = classifier.dual_coef_.T
    weights = dual_coefficients[:, second_classes - 1] * (support_classes == first_classes)
    weights = weights + dual_coefficients[:, first_classes] * (support_classes == second_classes)
    sign = -1 if class_count == 2 else 1  # scikit-learn negates the margin of a binary problem
    return classifier.support_, sign * weights, sign * classifier.intercept_
