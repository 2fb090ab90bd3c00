"""Agglomerative clustering of speech chunks by speaker, in time linear in their number."""

from dataclasses import dataclass

import numpy as np

_MAX_INITIAL_CLUSTER_COUNT = 32
_REASSIGNMENT_ITERATIONS = 3
# Added to a chunk's duration-weighted cosine similarity with the cluster of its local speaker.
_LOCAL_SPEAKER_BONUS = 0.1
# The distance to a cluster with this much speech counts half, because its centroid is noisy.
_SHRINKAGE_SECONDS = 3.0
# One speaker's clusters are at most this far apart, plus an allowance per standard deviation of arousal.
_BASE_MAX_DISTANCE = 0.325
_DISTANCE_PER_AROUSAL = 0.27


@dataclass(frozen=True)
class Chunks:
    """Short intervals of speech, each of one speaker. Every array has one row per chunk.

    Attributes
    ----------
    embeddings : np.ndarray of shape (chunk_count, dimension_count)
        Speaker embeddings with unit length.
    arousals : np.ndarray of shape (chunk_count,)
        Coordinates on the axis along which emotion changes a voice most.
    durations : np.ndarray of shape (chunk_count,)
        Seconds of speech without overlap, which is the chunk's weight. Must be positive.
    local_indices : np.ndarray of int, shape (chunk_count,)
        Index of the chunk's local speaker, counted through the recording from 0 without gaps.
    """

    embeddings: np.ndarray
    arousals: np.ndarray
    durations: np.ndarray
    local_indices: np.ndarray


def cluster_speakers(chunks: Chunks, speaker_count: int | None = None) -> np.ndarray:
    """Group chunks by speaker.

    Starting from a bounded number of clusters, two clusters are merged and the chunks are reassigned,
    until all centroids are too far apart to be one speaker. That limit grows with the variation in arousal,
    because emotion also moves an embedding.

    Parameters
    ----------
    chunks : Chunks
        At least one chunk.
    speaker_count : int, optional
        Number of clusters at which merging stops. By default it is estimated.

    Returns
    -------
    np.ndarray of int, shape (chunk_count,)
        Cluster label of each chunk.
    """
    min_count = speaker_count or 1
    labels = _initialize_labels(chunks, max(_MAX_INITIAL_CLUSTER_COUNT, min_count))
    while True:
        labels = _reassign_chunks(chunks, labels, min_count)
        cluster_count = labels.max() + 1
        if cluster_count <= min_count:
            return labels
        centroids = _compute_centroids(chunks, labels)
        distances = 1 - centroids @ centroids.T
        inverse_seconds = _sum_pairs(1 / np.bincount(labels, chunks.durations))
        costs = distances / inverse_seconds  # Ward's criterion
        if speaker_count is None:
            max_distances = _BASE_MAX_DISTANCE + _DISTANCE_PER_AROUSAL * _compute_arousal_spread(
                chunks, labels
            )
            costs[distances > max_distances * (1 + _SHRINKAGE_SECONDS * inverse_seconds)] = np.inf
        np.fill_diagonal(costs, np.inf)
        if np.isinf(costs.min()):
            return labels
        kept, removed = divmod(costs.argmin(), cluster_count)
        labels = _renumber_labels(np.where(labels == removed, kept, labels))


def _initialize_labels(chunks: Chunks, max_count: int) -> np.ndarray:
    """Label each chunk with the nearest of at most `max_count` seeds, chosen by farthest-point sampling."""
    labels = np.zeros(len(chunks.durations), int)
    distances = np.full(len(labels), 2.0)
    for label in range(min(max_count, len(labels))):
        seed = chunks.embeddings[(distances * chunks.durations).argmax()]
        seed_distances = 1 - chunks.embeddings @ seed
        labels[seed_distances < distances] = label
        distances = np.minimum(distances, seed_distances)
    return _renumber_labels(labels)


def _reassign_chunks(chunks: Chunks, labels: np.ndarray, min_count: int) -> np.ndarray:
    """Run spherical k-means with a prior for the local speaker's cluster, keeping `min_count` clusters."""
    for _ in range(_REASSIGNMENT_ITERATIONS):
        scores = chunks.embeddings @ _compute_centroids(chunks, labels).T * chunks.durations[:, None]
        local_labels = _sum_by_index(scores, chunks.local_indices).argmax(axis=1)
        scores[np.arange(len(scores)), local_labels[chunks.local_indices]] += _LOCAL_SPEAKER_BONUS
        new_labels = _renumber_labels(scores.argmax(axis=1))
        if new_labels.max() + 1 < min_count or np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return labels


def _compute_arousal_spread(chunks: Chunks, labels: np.ndarray) -> np.ndarray:
    """Compute the standard deviation of arousal in the mixture of every pair of clusters."""
    # Both clusters have equal weight, so that one shout counts also in an hour of calm speech.
    weights = chunks.durations / np.bincount(labels, chunks.durations)[labels] / 2
    means = _sum_pairs(np.bincount(labels, weights * chunks.arousals))
    mean_squares = _sum_pairs(np.bincount(labels, weights * np.square(chunks.arousals)))
    return np.sqrt(np.maximum(mean_squares - np.square(means), 0))


def _compute_centroids(chunks: Chunks, labels: np.ndarray) -> np.ndarray:
    """Compute the duration-weighted mean embedding of each cluster, with unit length."""
    sums = _sum_by_index(chunks.embeddings * chunks.durations[:, None], labels)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _sum_by_index(rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Sum the `rows` that have the same index."""
    sums = np.zeros((indices.max() + 1, rows.shape[1]))
    np.add.at(sums, indices, rows)
    return sums


def _sum_pairs(values: np.ndarray) -> np.ndarray:
    """Return the matrix of the sums of every two `values`."""
    return values[:, None] + values


def _renumber_labels(labels: np.ndarray) -> np.ndarray:
    """Map `labels` to consecutive integers from 0."""
    return np.unique(labels, return_inverse=True)[1]
