"""The operators of the inference graph, in NumPy alone. The estimators in `mien.learn` also call them.

Unless stated otherwise, `features` has shape (rows, columns), and scores have shape (rows, classes).
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

_MAX_BLOCK_DISTANCES = 1 << 22


def select_columns(features: np.ndarray, *, columns: np.ndarray) -> np.ndarray:
    """Return the columns of `features` at the indices `columns`."""
    return features[:, columns]


def concatenate_columns(*inputs: np.ndarray) -> np.ndarray:
    """Concatenate arrays that have the same number of rows."""
    return np.hstack(inputs)


def average_inputs(*inputs: np.ndarray) -> np.ndarray:
    """Compute the element-wise mean of arrays of equal shape."""
    return np.mean(inputs, axis=0)


def mix_experts(gate_weights: np.ndarray, *expert_scores: np.ndarray) -> np.ndarray:
    """Sum the experts' scores, weighted in each row by `gate_weights` of shape (rows, experts)."""
    return np.einsum("np,pnc->nc", gate_weights, expert_scores)


def apply_affine(features: np.ndarray, *, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Compute `features @ weights + bias`, for `weights` of shape (columns, outputs)."""
    return features @ weights + bias


def softmax(logits: np.ndarray) -> np.ndarray:
    """Convert `logits` to float64 probabilities that sum to one along the last axis."""
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def compute_class_maxima(scores: np.ndarray, *, class_mask: np.ndarray) -> np.ndarray:
    """Reduce `scores` of shape (rows, prototypes) to the maximum over each class's prototypes.

    `class_mask` has shape (prototypes, classes), and is true where the prototype belongs to the class.
    """
    return np.where(class_mask, scores[..., None], -np.inf).max(axis=-2)


def compute_gaussian_scores(
    features: np.ndarray, *, means: np.ndarray, whitening_matrices: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Compute the log joint density of each row and class, with one Gaussian per class.

    Parameters
    ----------
    features : ndarray of shape (rows, columns)
    means : ndarray of shape (classes, columns)
    whitening_matrices : ndarray of shape (classes, columns, columns)
        Each maps centered rows to unit covariance when multiplied from the right.
    offsets : ndarray of shape (classes,)
        The sum of each class's log prior and log normalizing constant.
    """
    squared_mahalanobis = [
        np.square((features - mean) @ matrix).sum(axis=1)
        for mean, matrix in zip(means, whitening_matrices, strict=True)
    ]
    return offsets - np.stack(squared_mahalanobis, axis=1) / 2


def compute_squared_distances(features: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Compute the squared Euclidean distance from each row to each point, with shape (rows, points)."""
    distances = features @ (-2 * points.T)
    distances += np.square(features).sum(axis=1)[:, None]
    distances += np.square(points).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def compute_rbf_kernel(features: np.ndarray, *, centers: np.ndarray) -> np.ndarray:
    """Compute the RBF kernel with gamma 1 between each row and each center, with shape (rows, centers)."""
    return np.exp(-compute_squared_distances(features, centers))


def aggregate_one_vs_one(margins: np.ndarray) -> np.ndarray:
    """Convert `margins` of shape (rows, class pairs) to class scores, as a sum of soft votes."""
    class_count = round((1 + (1 + 8 * margins.shape[1]) ** 0.5) / 2)
    first_classes, second_classes = np.triu_indices(class_count, 1)
    signs = np.eye(class_count)[first_classes] - np.eye(class_count)[second_classes]
    return np.tanh(2 * margins) @ signs


def compute_svm_scores(
    features: np.ndarray,
    *,
    mean: np.ndarray,
    scale: np.ndarray,
    support_vectors: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    """Compute class scores from one-vs-one classifiers with an RBF kernel.

    Parameters
    ----------
    features : ndarray of shape (rows, columns)
    mean, scale : ndarray of shape (columns,)
        Standardize the features. `scale` includes the kernel width.
    support_vectors : ndarray of shape (vectors, columns)
        In the standardized space.
    weights : ndarray of shape (vectors, class pairs)
        Dual coefficients.
    bias : ndarray of shape (class pairs,)
    """
    blocks = _iter_distance_blocks((features - mean) / scale, support_vectors)
    return aggregate_one_vs_one(np.vstack([np.exp(-distances) @ weights for distances in blocks]) + bias)


def compute_neighbor_probabilities(
    features: np.ndarray, *, points: np.ndarray, class_indices: np.ndarray, neighbor_count: int
) -> np.ndarray:
    """Compute class fractions among the `neighbor_count` nearest `points`, with inverse distance weights."""
    probabilities = []
    one_hot = np.eye(class_indices.max() + 1)[class_indices]
    for distances in _iter_distance_blocks(features, points):
        nearest = np.argpartition(distances, neighbor_count - 1, axis=1)[:, :neighbor_count]
        weights = np.maximum(np.take_along_axis(distances, nearest, axis=1), 1e-30) ** -0.5
        probabilities.append(
            np.einsum("nk,nkc->nc", weights / weights.sum(axis=1)[:, None], one_hot[nearest])
        )
    return np.vstack(probabilities)


def combine_cascade_stages(
    final_probabilities: np.ndarray, *stage_probabilities: np.ndarray, screened_classes: Sequence[int]
) -> np.ndarray:
    """Combine the binary stages and the final classifier of a screening cascade into class probabilities.

    Parameters
    ----------
    final_probabilities : ndarray of shape (rows, unscreened classes)
    *stage_probabilities : ndarray of shape (rows, 2)
        Column 1 is the probability of the stage's class. The first stage above 0.5 decides the label.
    screened_classes : sequence of int
        The class index of each stage.
    """
    row_count, unscreened_count = final_probabilities.shape
    probabilities = np.zeros((row_count, unscreened_count + len(screened_classes)))
    remainder = np.ones(row_count)
    for stage, class_index in zip(stage_probabilities, screened_classes, strict=True):
        probabilities[:, class_index] = remainder * np.where(stage[:, 1] > 0.5, stage[:, 1], 0)
        remainder -= probabilities[:, class_index]
    unscreened_classes = np.setdiff1d(np.arange(probabilities.shape[1]), screened_classes)
    probabilities[:, unscreened_classes] = remainder[:, None] * final_probabilities
    return probabilities


def compute_vote_fractions(scores: np.ndarray) -> np.ndarray:
    """Compute the fraction of one clip's frames that each class wins, from `scores` (frames, classes)."""
    return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) / len(scores)


def apply_probability_floor(probabilities: np.ndarray, *, min_probability: float) -> np.ndarray:
    """Mix in a uniform `min_probability`, so that any subset of the classes can be renormalized."""
    return min_probability + probabilities * (1 - min_probability * probabilities.shape[1])


def compute_outlier_distances(features: np.ndarray, *, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Compute the quartic mean of each row's z-scores, which is sensitive to a few extreme columns."""
    return np.mean(((features - mean) / scale) ** 4, axis=1) ** 0.25


def mix_outliers_with_uniform(
    probabilities: np.ndarray,
    features: np.ndarray,
    *,
    mean: np.ndarray,
    scale: np.ndarray,
    threshold: float,
    exponent: float,
) -> np.ndarray:
    """Mix `probabilities` with the uniform distribution, by the distance of `features` from `mean`.

    `probabilities` get the weight ``1 / (1 + (distance / threshold) ** exponent)``, where the distance is
    that of `compute_outlier_distances`.
    """
    distances = compute_outlier_distances(features, mean=mean, scale=scale)
    inlier_weights = 1 / (1 + (distances[:, None] / threshold) ** exponent)
    return inlier_weights * probabilities + (1 - inlier_weights) / probabilities.shape[1]


def _iter_distance_blocks(features: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    """Yield squared distances for blocks of rows, which bounds memory use."""
    block_row_count = max(1, _MAX_BLOCK_DISTANCES // len(points))
    points = points.astype(np.float64)
    for start in range(0, len(features), block_row_count):
        yield compute_squared_distances(features[start : start + block_row_count], points)


OPERATORS: dict[str, Callable[..., Any]] = {
    "abstain": mix_outliers_with_uniform,
    "affine": apply_affine,
    "best": compute_class_maxima,
    "blend": mix_experts,
    "cascade": combine_cascade_stages,
    "floor": apply_probability_floor,
    "gaussians": compute_gaussian_scores,
    "join": concatenate_columns,
    "mean": average_inputs,
    "neighbours": compute_neighbor_probabilities,
    "radial": compute_rbf_kernel,
    "select": select_columns,
    "softmax": softmax,
    "svm": compute_svm_scores,
    "vote": compute_vote_fractions,
}
"""Each operator by its `Node.kind`, which model files store."""
