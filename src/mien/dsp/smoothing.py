"""Gaussian smoothing in NumPy. Importing `scipy.ndimage` takes longer than analyzing a clip."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def apply_gaussian_filter(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth an array along its first axis, extending it by repeating the first and last rows.

    Parameters
    ----------
    values : np.ndarray, shape (rows, ...)
        Array to smooth.
    sigma : float
        Standard deviation of the kernel in rows. The kernel is truncated at `3 * sigma`.

    Returns
    -------
    np.ndarray, shape (rows, ...)
    """
    radius = round(3 * sigma)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = values[np.clip(np.arange(-radius, len(values) + radius), 0, len(values) - 1)]
    return sliding_window_view(padded, len(weights), axis=0) @ (weights / weights.sum())
