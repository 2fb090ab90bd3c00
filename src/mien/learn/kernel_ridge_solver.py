"""Class-balanced kernel ridge regression, tuned by closed-form leave-one-group-out cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mien.learn.calibration import fit_inverse_temperature
from mien.learn.class_balance import compute_sample_weights

_INVERSE_TEMPERATURE_PENALTY = 0.5


@dataclass(frozen=True, eq=False)
class KernelRidgeSolution:
    """The solution for one regularization strength.

    Attributes
    ----------
    alpha : float
        Regularization strength.
    dual_coefficients : ndarray of shape (n_samples, n_targets)
        Weights of the training samples.
    held_out_scores : ndarray of shape (n_samples, n_classes)
        Class scores of each sample from a fit without its group.
    is_informative : ndarray of bool, shape (n_samples,)
        The samples whose class also occurs outside their group. Only their held-out scores are evidence.
    inverse_temperature : float
        Factor that calibrates `held_out_scores`.
    loss : float
        Penalized, class-balanced log loss of the calibrated scores.
    """

    alpha: float
    dual_coefficients: np.ndarray
    held_out_scores: np.ndarray
    is_informative: np.ndarray
    inverse_temperature: float
    loss: float


def solve_kernel_ridge(
    kernel: np.ndarray,
    targets: np.ndarray,
    class_indices: np.ndarray,
    groups: np.ndarray | None,
    *,
    alphas: Sequence[float],
    inverse_temperatures: np.ndarray,
    compute_class_scores: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> KernelRidgeSolution:
    """Solve for each of `alphas`, and return the solution with the lowest held-out log loss.

    Parameters
    ----------
    kernel : ndarray of shape (n_samples, n_samples)
        Symmetric kernel matrix. It is not modified.
    targets : ndarray of shape (n_samples, n_targets)
        Regression targets.
    class_indices : ndarray of shape (n_samples,)
        Class of each sample.
    groups : ndarray of shape (n_samples,) or None
        Samples of one group are held out together. With None or one group, each sample is held out alone.
    alphas : sequence of float
        Candidate regularization strengths. The first wins a tie.
    inverse_temperatures : ndarray of shape (n_candidates,)
        Candidates for temperature scaling.
    compute_class_scores : callable, optional
        Maps predicted targets to scores of shape (n_samples, n_classes). The default is the identity.

    Returns
    -------
    KernelRidgeSolution
    """
    if groups is None or len(np.unique(groups)) < 2:
        groups = np.arange(len(kernel))
    sample_weights = compute_sample_weights(class_indices)
    is_informative = _find_informative_samples(class_indices, groups)
    solutions = []
    for alpha in alphas:
        inverse_kernel = invert_regularized_kernel(kernel, alpha / sample_weights)
        dual_coefficients = inverse_kernel @ targets
        residuals = compute_held_out_residuals(inverse_kernel, dual_coefficients, groups)
        del inverse_kernel  # otherwise two inverses are in memory during the next iteration
        scores = compute_class_scores(targets - residuals)
        inverse_temperature, loss = float(inverse_temperatures.min()), 0.0
        if is_informative.any():
            inverse_temperature, loss = fit_inverse_temperature(
                scores[is_informative],
                class_indices[is_informative],
                inverse_temperatures,
                penalty=_INVERSE_TEMPERATURE_PENALTY,
            )
        solutions.append(
            KernelRidgeSolution(alpha, dual_coefficients, scores, is_informative, inverse_temperature, loss)
        )
    return min(solutions, key=lambda solution: solution.loss)


def _find_informative_samples(class_indices: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a mask of the samples whose class occurs in at least two groups."""
    group_counts = [
        len(np.unique(groups[class_indices == index])) for index in range(class_indices.max() + 1)
    ]
    return np.take(group_counts, class_indices) > 1


def compute_held_out_residuals(
    inverse_kernel: np.ndarray, dual_coefficients: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return each sample's residual under a fit without its group, from the regularized kernel's inverse."""
    residuals = np.empty_like(dual_coefficients)
    for group in np.unique(groups):
        indices = np.flatnonzero(groups == group)
        diagonal_block = inverse_kernel[np.ix_(indices, indices)]
        residuals[indices] = np.linalg.solve(diagonal_block, dual_coefficients[indices])
    return residuals


def invert_regularized_kernel(kernel: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the inverse of ``kernel + diag(penalties)``."""
    regularized = kernel.copy()
    regularized[np.diag_indices(len(kernel))] += penalties
    # The transpose is in Fortran order, which LAPACK inverts in place.
    return linalg.inv(regularized.T, overwrite_a=True, check_finite=False)
