"""Means and variances of frame-level features."""

import numpy as np

from mien.runtime.jit import compile_kernel
from mien.storage.large_arrays import iter_blocks


def compute_column_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the float64 mean and variance of each column of `values`, of shape (rows, columns)."""
    origin = values[0].astype(np.float64)  # deviations from a typical value avoid cancellation
    sums, squared_sums = np.zeros((2, len(origin)))
    for block in iter_blocks(values):
        _accumulate_deviations(block, origin, sums, squared_sums)
    mean_deviations = sums / len(values)
    return origin + mean_deviations, np.maximum(0, squared_sums / len(values) - mean_deviations**2)


@compile_kernel
def _accumulate_deviations(
    values: np.ndarray, origin: np.ndarray, sums: np.ndarray, squared_sums: np.ndarray
) -> None:
    """Add the deviations of each row from `origin` to `sums`, and their squares to `squared_sums`."""
    for row in range(len(values)):
        for column in range(len(origin)):
            deviation = values[row, column] - origin[column]
            sums[column] += deviation
            squared_sums[column] += deviation * deviation
