"""Ridge classifier whose kernel is linear in all features plus RBF in their principal components.

This module must not import scikit-learn, which would double the time to evaluate a small corpus.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mien.learn.calibration import fit_matrix_scaling
from mien.learn.class_balance import compute_sample_weights, shuffle_class_balanced
from mien.learn.kernel_ridge_solver import KernelRidgeSolution, solve_kernel_ridge
from mien.models.graph import Node
from mien.models.operators import OPERATORS

_MAX_DUAL_SAMPLES = 8000  # a larger training set is tuned on a subsample, then solved in the primal
_PRIMAL_BATCH_SIZE = 2000
MAX_RBF_CENTERS = 1500
_COMPONENT_COUNT = 128
_GAMMA = 1.5
_RBF_WEIGHT = 0.5
_MIN_MATRIX_SCALING_SAMPLES = 5  # in each class
_INVERSE_TEMPERATURES = np.geomspace(0.1, 16, 30)


@dataclass(frozen=True, eq=False)
class RidgeModel:
    """A fitted and calibrated ridge classifier.

    Attributes
    ----------
    projection : dict of ndarray
        `weights` and `bias` of the affine map from features to scaled principal components.
    rbf_centers : ndarray of shape (n_centers, n_components)
        Centers of the radial basis functions, after the projection.
    output_layer : dict of ndarray
        `weights` and `bias` of the affine map from features and RBF activations to logits.
    """

    projection: dict[str, np.ndarray]
    rbf_centers: np.ndarray
    output_layer: dict[str, np.ndarray]

    def build_logits_node(self, input_node: Node) -> Node:
        """Build the graph that maps the features from `input_node` to logits."""
        return build_ridge_node(input_node, self.projection, self.rbf_centers, self.output_layer)


def build_ridge_node(
    input_node: Node,
    projection: dict[str, np.ndarray],
    rbf_centers: np.ndarray,
    output_layer: dict[str, np.ndarray],
) -> Node:
    """Build the inference graph from the arrays that `RidgeModel` documents."""
    components = Node("affine", (input_node,), projection)
    rbf_activations = Node("radial", (components,), {"centers": rbf_centers})
    return Node("affine", (Node("join", (input_node, rbf_activations)),), output_layer)


def fit_ridge(
    features: np.ndarray,
    class_indices: np.ndarray,
    groups: np.ndarray,
    seed: int,
    *,
    alphas: Sequence[float] = (0.15, 0.45, 1.3),
    component_count: int = _COMPONENT_COUNT,
    gamma: float = _GAMMA,
    rbf_weight: float = _RBF_WEIGHT,
) -> RidgeModel:
    """Fit a class-balanced ridge classifier, tuned and calibrated by leave-one-group-out cross-validation.

    Parameters
    ----------
    features : float32 ndarray of shape (n_samples, n_features)
        Training samples.
    class_indices : ndarray of shape (n_samples,)
        Class of each sample, from 0 to n_classes - 1.
    groups : ndarray of shape (n_samples,)
        Group of each sample, usually its speaker.
    seed : int
        Seed for drawing the RBF centers and the tuning subsample.
    alphas : sequence of float
        Candidate regularization strengths, relative to the linear kernel, whose mean diagonal is 1.
    component_count : int
        Number of principal components that the RBF kernel takes.
    gamma : float
        RBF kernel coefficient, in units of 1 / the mean squared distance between samples.
    rbf_weight : float
        Weight of the RBF kernel relative to the linear kernel.

    Returns
    -------
    RidgeModel
    """
    order = shuffle_class_balanced(class_indices, np.random.default_rng(seed))
    subsample = np.sort(order[:_MAX_DUAL_SAMPLES])
    subsample_classes = class_indices[subsample]
    class_count = int(class_indices.max()) + 1
    feature_map = KernelFeatureMap(
        features[subsample], features[order[:MAX_RBF_CENTERS]], component_count, gamma, rbf_weight
    )
    targets = np.eye(class_count, dtype=np.float32)[class_indices] - 1 / class_count
    mapped_features = feature_map.transform(features[subsample])
    solution = solve_kernel_ridge(
        mapped_features @ mapped_features.T,
        targets[subsample],
        subsample_classes,
        groups[subsample],
        alphas=alphas,
        inverse_temperatures=_INVERSE_TEMPERATURES,
    )
    weights = mapped_features.T @ solution.dual_coefficients
    training_scores = mapped_features @ weights
    del mapped_features  # lowers the peak memory of the primal solver
    if len(subsample) < len(features):
        sample_weights = compute_sample_weights(class_indices)
        gram, right_hand_side = build_normal_equations(feature_map, features, targets, sample_weights)
        weights = solve_regularized(gram, right_hand_side, solution.alpha)
    scaling, bias = _fit_calibration(solution, training_scores, subsample_classes)
    output_layer = feature_map.build_output_layer(weights @ scaling, bias)
    return RidgeModel(feature_map.projection, feature_map.rbf_centers, output_layer)


def _fit_calibration(
    solution: KernelRidgeSolution, training_scores: np.ndarray, class_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and bias of matrix scaling if it is reliable, otherwise of temperature scaling.

    Holding out a large part of a class lowers that class's score. Matrix scaling can learn this artifact,
    and then permutes the classes of the final fit, which shows as errors on the training samples.
    """
    class_count = training_scores.shape[1]
    informative_counts = np.bincount(class_indices[solution.is_informative], minlength=class_count)
    if informative_counts.min() >= _MIN_MATRIX_SCALING_SAMPLES:
        scaling, bias = fit_matrix_scaling(
            solution.held_out_scores, class_indices, solution.inverse_temperature
        )
        error_count = np.count_nonzero(training_scores.argmax(axis=1) != class_indices)
        scaled_predictions = (training_scores @ scaling + bias).argmax(axis=1)
        if np.count_nonzero(scaled_predictions != class_indices) <= 2 * error_count:
            return scaling, bias
    return solution.inverse_temperature * np.eye(class_count), np.zeros(class_count)


class KernelFeatureMap:
    """Explicit feature map of the kernel: standardized features, a Nystroem RBF map, and a constant."""

    def __init__(
        self,
        features: np.ndarray,
        centers: np.ndarray,
        component_count: int = _COMPONENT_COUNT,
        gamma: float = _GAMMA,
        rbf_weight: float = _RBF_WEIGHT,
    ) -> None:
        self._mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        is_variable = np.ptp(features, axis=0) > 1e-5 * np.abs(self._mean)
        std = np.where(is_variable, features.std(axis=0), 1)
        self._scale = (is_variable / std / max(1, int(is_variable.sum())) ** 0.5).astype(np.float32)

        # PCA through the Gram matrix of the centers, whose size does not grow with the feature count.
        scaled_centers = (centers - self._mean) * self._scale
        eigenvalues, eigenvectors = np.linalg.eigh(scaled_centers @ scaled_centers.T)
        eigenvalues = np.maximum(eigenvalues[-component_count:], 1e-4)
        eigenvectors = eigenvectors[:, -component_count:]
        bandwidth = np.float32((2 * eigenvalues.sum() / len(centers) / gamma) ** 0.5)
        axes = scaled_centers.T @ (eigenvectors / eigenvalues**0.5 / bandwidth) * self._scale[:, None]
        self.projection = {"weights": axes, "bias": -self._mean @ axes}
        self.rbf_centers = OPERATORS["affine"](centers, **self.projection)

        center_kernel = OPERATORS["radial"](self.rbf_centers, centers=self.rbf_centers)
        cholesky_factor = linalg.cholesky(center_kernel + 0.01 * np.eye(len(centers)))
        self._whitener = (rbf_weight**0.5 * linalg.inv(cholesky_factor)).astype(np.float32)

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Map `features` to shape (n_samples, n_features + n_centers + 1)."""
        components = OPERATORS["affine"](features, **self.projection)
        rbf_activations = OPERATORS["radial"](components, centers=self.rbf_centers)
        constant = np.ones((len(features), 1), np.float32)
        return np.hstack([(features - self._mean) * self._scale, rbf_activations @ self._whitener, constant])

    def build_output_layer(self, weights: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
        """Convert weights of the mapped features to an affine map of raw features and RBF activations."""
        linear_weights, rbf_weights, (intercept,) = np.split(weights, [len(self._mean), -1])
        linear_weights = linear_weights * self._scale[:, None]
        return {
            "weights": np.vstack([linear_weights, self._whitener @ rbf_weights]).astype(np.float32),
            "bias": bias + intercept - self._mean @ linear_weights,
        }


def build_normal_equations(
    feature_map: KernelFeatureMap,
    features: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return both sides of the weighted normal equations, accumulated in batches to bound memory."""
    dimension = feature_map.transform(features[:1]).shape[1]
    gram = np.zeros((dimension, dimension), np.float32)
    right_hand_side = np.zeros((dimension, targets.shape[1]), np.float32)
    sqrt_weights = np.sqrt(sample_weights, dtype=np.float32)[:, None]
    for start in range(0, len(features), _PRIMAL_BATCH_SIZE):
        rows = slice(start, start + _PRIMAL_BATCH_SIZE)
        batch = feature_map.transform(features[rows]) * sqrt_weights[rows]
        gram += batch.T @ batch
        right_hand_side += batch.T @ (targets[rows] * sqrt_weights[rows])
    return gram, right_hand_side


def solve_regularized(gram: np.ndarray, right_hand_side: np.ndarray, alpha: float) -> np.ndarray:
    """Solve ``(gram + alpha * I) @ x = right_hand_side``, overwriting the symmetric matrix `gram`."""
    gram[np.diag_indices(len(gram))] += alpha
    return linalg.lu_solve(linalg.lu_factor(gram.T, overwrite_a=True), right_hand_side)
