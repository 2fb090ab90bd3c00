"""Agreement between true and predicted ratings."""

import numpy as np

from mien.evaluation.metrics import iter_bootstrap_weights


def compute_concordance(y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Compute the concordance correlation coefficient (CCC) of Lin (1989).

    Parameters
    ----------
    y_true, y_pred : ndarray of shape (rows,)
    weights : ndarray of shape (rows,), optional
        The number of times that each row counts.

    Returns
    -------
    float
        From -1 to 1; 0 if either input is constant. Unlike Pearson's correlation, it also falls with a
        difference in mean or in scale.
    """
    fractions = np.full(len(y_true), 1 / len(y_true)) if weights is None else weights / weights.sum()
    true_mean, predicted_mean = fractions @ y_true, fractions @ y_pred
    true_deviations, predicted_deviations = y_true - true_mean, y_pred - predicted_mean
    covariance = fractions @ (true_deviations * predicted_deviations)
    denominator = (
        fractions @ (true_deviations**2 + predicted_deviations**2) + (true_mean - predicted_mean) ** 2
    )
    is_constant = np.ptp(y_true[fractions > 0]) == 0
    return 0.0 if is_constant else float(2 * covariance / denominator)


def bootstrap_concordance(
    y_true: np.ndarray, y_pred: np.ndarray, groups: np.ndarray, seed: int
) -> np.ndarray:
    """Compute the CCC of each resample of `iter_bootstrap_weights`."""
    return np.array(
        [compute_concordance(y_true, y_pred, weights) for weights in iter_bootstrap_weights(groups, seed)]
    )


def compute_rating_metrics(y_true: np.ndarray, y_pred: np.ndarray) -> dict[str, float]:
    """Compute the CCC, Pearson's correlation, and the errors in rating units, under their JSON keys."""
    is_constant = np.ptp(y_true) == 0 or np.ptp(y_pred) == 0
    return {
        "ccc": compute_concordance(y_true, y_pred),
        "pearson": 0.0 if is_constant else float(np.corrcoef(y_true, y_pred)[0, 1]),
        "rmse": float(np.sqrt(np.mean(np.square(y_true - y_pred)))),
        "mae": float(np.mean(np.abs(y_true - y_pred))),
    }
