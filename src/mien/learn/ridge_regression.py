"""Ridge regression with the kernel of `mien.learn.ridge`, calibrated for concordance.

This module must not import scikit-learn, which would double the time to evaluate a small corpus.
"""

import numpy as np

from mien.learn.kernel_ridge_solver import compute_held_out_residuals, invert_regularized_kernel
from mien.learn.ridge import (
    MAX_RBF_CENTERS,
    KernelFeatureMap,
    build_normal_equations,
    build_ridge_node,
    solve_regularized,
)
from mien.models.graph import Node

_ALPHAS = (0.02, 0.06, 0.2, 0.6, 2.0, 6.0, 20.0)  # relative to the linear kernel, whose mean diagonal is 1
_MAX_TUNING_SAMPLES = 2000
_MAX_GAIN = 2.0  # bounds the amplification of noise for a target that the features do not predict


def fit_ridge_regression(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, seed: int, input_node: Node
) -> Node:
    """Fit a kernel ridge regression, tuned for each target by leave-one-group-out cross-validation.

    Least squares shrinks predictions towards the mean. They are rescaled so that held-out predictions have
    the variance of the targets, which maximizes the concordance correlation coefficient.

    Parameters
    ----------
    features : float32 ndarray of shape (n_samples, n_features)
    targets : ndarray of shape (n_samples, n_targets)
    groups : ndarray of shape (n_samples,)
        Group of each sample, usually its speaker. With one group, each sample is held out alone.
    seed : int
        Seed for drawing the RBF centers and the tuning subsample.
    input_node : Node
        Source of the features at inference.

    Returns
    -------
    Node
        A graph whose output has shape (n_samples, n_targets), in the units of `targets`.
    """
    means, deviations = targets.mean(axis=0), targets.std(axis=0)
    standardized = ((targets - means) / np.where(deviations > 0, deviations, 1)).astype(np.float32)
    order = np.random.default_rng(seed).permutation(len(features))
    subsample = order[:_MAX_TUNING_SAMPLES]
    feature_map = KernelFeatureMap(features, features[order[:MAX_RBF_CENTERS]])
    mapped_subsample = feature_map.transform(features[subsample])
    alphas, gains = _tune_ridge(mapped_subsample, standardized[subsample], groups[subsample])

    if len(features) > mapped_subsample.shape[1]:
        equations = build_normal_equations(feature_map, features, standardized, np.ones(len(features)))
        weights = _solve_for_each_alpha(*equations, alphas)
    else:  # the dual system is the smaller one
        mapped_features = feature_map.transform(features)
        weights = mapped_features.T @ _solve_for_each_alpha(
            mapped_features @ mapped_features.T, standardized, alphas
        )
    output_layer = feature_map.build_output_layer(weights * gains * deviations, means)
    return build_ridge_node(input_node, feature_map.projection, feature_map.rbf_centers, output_layer)


def _tune_ridge(
    mapped_features: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each target's alpha with the lowest held-out squared error, and the gain of its predictions."""
    if len(np.unique(groups)) < 2:
        groups = np.arange(len(groups))
    kernel = mapped_features @ mapped_features.T
    errors, prediction_deviations = [], []
    for alpha in _ALPHAS:
        inverse_kernel = invert_regularized_kernel(kernel, np.full(len(kernel), alpha))
        residuals = compute_held_out_residuals(inverse_kernel, inverse_kernel @ targets, groups)
        errors.append(np.square(residuals).mean(axis=0))
        prediction_deviations.append((targets - residuals).std(axis=0))
    best_indices = np.argmin(errors, axis=0)
    best_deviations = np.choose(best_indices, prediction_deviations)
    return np.take(_ALPHAS, best_indices), 1 / np.clip(best_deviations, 1 / _MAX_GAIN, 1)


def _solve_for_each_alpha(gram: np.ndarray, right_hand_side: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Apply `solve_regularized` to each column of `right_hand_side`, with that column's alpha."""
    solution = np.zeros_like(right_hand_side)
    for alpha in np.unique(alphas).tolist():
        solution[:, alphas == alpha] = solve_regularized(
            gram.copy(), right_hand_side[:, alphas == alpha], alpha
        )
    return solution
