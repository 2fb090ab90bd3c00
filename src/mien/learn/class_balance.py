"""Sample weights and subsampling that compensate for class imbalance."""

import numpy as np


def compute_sample_weights(class_indices: np.ndarray) -> np.ndarray:
    """Return sample weights with a mean of 1 and the same sum in every class."""
    weights = 1 / np.bincount(class_indices)[class_indices]
    return weights / weights.mean()


def shuffle_class_balanced(class_indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random permutation of the samples, round-robin by class, so that any prefix is balanced."""
    permutation = rng.permutation(len(class_indices))
    sorted_by_class = permutation[np.argsort(class_indices[permutation], kind="stable")]
    sorted_classes = class_indices[sorted_by_class]
    rank_in_class = np.arange(len(class_indices)) - np.searchsorted(sorted_classes, sorted_classes)
    return sorted_by_class[np.argsort(rank_in_class, kind="stable")]
