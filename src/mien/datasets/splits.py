"""Partitions of rows into training and test sets."""

import numpy as np

type Split = tuple[np.ndarray, np.ndarray]
"""The indices of the training rows and of the test rows."""


def assign_speaker_folds(speakers: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Assign rows to folds of similar size, such that no speaker is in two folds.

    Parameters
    ----------
    speakers : ndarray of shape (rows,)
        The speaker of each row.
    fold_count : int
    seed : int
        Seed of the order in which speakers are assigned.

    Returns
    -------
    ndarray of int, shape (rows,)
        The fold index of each row.
    """
    _, speaker_indices, row_counts = np.unique(speakers, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(row_counts))
    # Sizes are rounded to powers of two, so that the seed still orders speakers of similar size.
    size_ranks = np.round(np.log2(row_counts / np.median(row_counts)))
    largest_first = shuffled[np.argsort(-size_ranks[shuffled], kind="stable")]
    fold_by_speaker = np.zeros(len(row_counts), int)
    fold_sizes = np.zeros(fold_count, int)
    for speaker in largest_first:
        smallest_fold = fold_sizes.argmin()
        fold_by_speaker[speaker] = smallest_fold
        fold_sizes[smallest_fold] += row_counts[speaker]
    return fold_by_speaker[speaker_indices]


def assign_stratified_folds(labels: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Return a random fold index for each row, stratified by `labels`. A speaker can be in several folds."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.zeros(len(labels), int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % fold_count
    return folds


def build_splits(folds: np.ndarray) -> list[Split]:
    """Build one split per distinct value of `folds`, whose test set is the rows with that value."""
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def build_inner_splits(labels: np.ndarray, speakers: np.ndarray, fold_count: int, seed: int) -> list[Split]:
    """Build up to `fold_count` splits for tuning and calibration: by speaker if possible, or else stratified.

    Every training set has at least two classes, but not necessarily all. A tiny corpus may give no split.
    """
    by_speaker = assign_speaker_folds(speakers, fold_count, seed)
    stratified = assign_stratified_folds(labels, fold_count, seed)
    for folds in (by_speaker, stratified):
        if splits := [(train, test) for train, test in build_splits(folds) if len(set(labels[train])) > 1]:
            return splits
    return []
