"""Probability calibration of held-out class scores: temperature scaling and matrix scaling."""

import numpy as np
from scipy.optimize import minimize

from mien.learn.class_balance import compute_sample_weights
from mien.models.operators import softmax

_L2_PENALTY = 0.5  # on the difference between matrix scaling and temperature scaling
_BIAS_INPUT = 0.2  # value of the constant input; below 1, the bias is penalized more than the weights


def fit_inverse_temperature(
    scores: np.ndarray,
    class_indices: np.ndarray,
    candidates: np.ndarray,
    *,
    penalty: float,
    sample_weights: np.ndarray | None = None,
) -> tuple[float, float]:
    """Select the inverse temperature that minimizes the class-balanced log loss.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Held-out class scores.
    class_indices : ndarray of shape (n_samples,)
        True class of each sample.
    candidates : ndarray of shape (n_candidates,)
        Inverse temperatures to evaluate. Each multiplies `scores` before the softmax.
    penalty : float
        Loss added per unit of inverse temperature. It prevents probabilities of 0 and 1 on a small
        training set without held-out errors.
    sample_weights : ndarray of shape (n_samples,), optional
        Weights with a mean of 1. By default, they balance the classes.

    Returns
    -------
    inverse_temperature : float
        The best candidate.
    loss : float
        Its penalized log loss, summed over the samples.
    """
    sample_indices = np.arange(len(class_indices))
    if sample_weights is None:
        sample_weights = compute_sample_weights(class_indices)
    losses = []
    for candidate in candidates:
        true_class_probabilities = softmax(candidate * scores)[sample_indices, class_indices]
        losses.append(-np.log(true_class_probabilities + 1e-12) @ sample_weights + penalty * candidate)
    best_index = np.argmin(losses)
    return float(candidates[best_index]), float(losses[best_index])


def fit_matrix_scaling(
    scores: np.ndarray, class_indices: np.ndarray, inverse_temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a class-balanced multinomial logistic regression, regularized towards temperature scaling.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Held-out class scores.
    class_indices : ndarray of shape (n_samples,)
        True class of each sample.
    inverse_temperature : float
        The L2 penalty is zero at `inverse_temperature` times the identity matrix.

    Returns
    -------
    weights : ndarray of shape (n_classes, n_classes)
    bias : ndarray of shape (n_classes,)
        The calibrated logits are ``scores @ weights + bias``.
    """
    class_count = scores.shape[1]
    inputs = np.column_stack([scores, np.full(len(scores), _BIAS_INPUT)]).astype(np.float64)
    one_hot_targets = np.eye(class_count)[class_indices]
    sample_weights = compute_sample_weights(class_indices)[:, None]
    prior_weights = inverse_temperature * np.eye(class_count + 1, class_count)

    def compute_loss_and_gradient(deltas: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(inputs @ (prior_weights + deltas.reshape(prior_weights.shape)))
        gradient = inputs.T @ (sample_weights * (probabilities - one_hot_targets))
        log_loss = -(sample_weights * one_hot_targets * np.log(probabilities + 1e-300)).sum()
        return log_loss + _L2_PENALTY * deltas @ deltas, gradient.ravel() + 2 * _L2_PENALTY * deltas

    result = minimize(compute_loss_and_gradient, np.zeros(prior_weights.size), jac=True, method="L-BFGS-B")
    weights = prior_weights + result.x.reshape(prior_weights.shape)
    return weights[:-1], _BIAS_INPUT * weights[-1]
