"""Downmixing to mono without phase cancellation."""

import numpy as np

from mien.storage.large_arrays import compute_mean, iter_blocks, map_blocks


def apply_downmix(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum `samples` of shape (channels, samples) over channels with `weights` of shape (channels,)."""
    return samples[0] if len(samples) == 1 else (samples * weights[:, None]).sum(axis=0)


def downmix_to_mono(samples: np.ndarray) -> np.ndarray:
    """Average `samples` of shape (channels, samples) over channels, without phase cancellation."""
    if len(samples) == 1:
        return samples[0]
    means = compute_mean(samples.T)
    scatter_matrix = np.zeros((len(samples), len(samples)))
    for block in iter_blocks(samples.T):
        centered = block - means
        scatter_matrix += centered.T @ centered
    weights = compute_downmix_weights(scatter_matrix)
    return map_blocks(lambda block: apply_downmix(np.ascontiguousarray(block.T), weights), samples.T)


def compute_scatter_matrix(samples: np.ndarray) -> np.ndarray:
    """Compute the unnormalized covariance between the channels of `samples`, of shape (channels, samples)."""
    centered = samples - samples.mean(axis=1, keepdims=True) if samples.size else samples
    return (centered @ centered.T).astype(np.float64)


def compute_downmix_weights(scatter_matrix: np.ndarray) -> np.ndarray:
    """Compute averaging weights that invert each channel negatively correlated with the loudest one."""
    loudest_channel = scatter_matrix.diagonal().argmax()
    polarities = np.where(scatter_matrix[loudest_channel] < 0, -1, 1)
    return (polarities / len(scatter_matrix)).astype(np.float32)
