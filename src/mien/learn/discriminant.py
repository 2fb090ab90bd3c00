"""Linear discriminant analysis with speaker offsets, for training sets that combine several corpora.

The model is ``x = class effect + speaker offset + residual``. A new speaker's offset is unknown, so the
covariance of the offsets is added to that of the residuals. This module must not import scikit-learn.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from mien.learn.calibration import fit_inverse_temperature
from mien.learn.class_balance import compute_sample_weights

_CORPUS_SIZE_EXPONENT = 0.25
_OFFSET_PENALTY = 0.02  # on each speaker's offset, relative to the speaker's total sample weight
_MIN_STD = 1e-6
_BATCH_SIZE = 2000
_INVERSE_TEMPERATURES = np.geomspace(0.002, 4, 160)


@dataclass(frozen=True, eq=False)
class Discriminant:
    """A fitted discriminant, whose logits are ``features @ weights + bias``.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        Sorted class labels.
    weights : ndarray of shape (n_features, n_classes)
    bias : ndarray of shape (n_classes,)
    class_effects : ndarray of shape (n_classes, n_features)
        The mean of each class for a speaker whose offset is zero, in the units of the features.
    """

    classes: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    class_effects: np.ndarray

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Map `features` of shape (n_samples, n_features) to uncalibrated logits, one column per class."""
        return features @ self.weights + self.bias


def compute_corpus_weights(labels: np.ndarray, speakers: np.ndarray, corpora: np.ndarray) -> np.ndarray:
    """Compute sample weights that sum to 1, with the same sum in every class.

    Within a class, a corpus's weight is proportional to ``(clips * speakers) ** 0.25``.

    Parameters
    ----------
    labels, speakers, corpora : ndarray of shape (n_samples,)
        The class, speaker and corpus of each sample.

    Returns
    -------
    ndarray of shape (n_samples,)
    """
    weights = np.zeros(len(labels))
    for label in np.unique(labels):
        class_rows = np.flatnonzero(labels == label)
        for corpus in np.unique(corpora[class_rows]):
            rows = class_rows[corpora[class_rows] == corpus]
            weights[rows] = (len(rows) * len(np.unique(speakers[rows]))) ** _CORPUS_SIZE_EXPONENT / len(rows)
        weights[class_rows] /= weights[class_rows].sum()
    return weights / weights.sum()


def fit_discriminant(
    features: np.ndarray,
    labels: np.ndarray,
    speakers: np.ndarray,
    corpora: np.ndarray,
    *,
    ridge: float = 1.0,
    nuisance: np.ndarray | None = None,
) -> Discriminant:
    """Fit class effects and speaker offsets by weighted least squares, and a discriminant of the effects.

    Parameters
    ----------
    features : ndarray of shape (n_samples, n_features)
        Training samples. They are standardized internally.
    labels, speakers, corpora : ndarray of shape (n_samples,)
        The class, speaker and corpus of each sample. Speaker names must be unique across corpora.
    ridge : float, default=1.0
        Added to the diagonal of the covariance of the standardized features. Must be positive.
    nuisance : ndarray of shape (n_directions, n_features), optional
        ``nuisance.T @ nuisance`` is added to the covariance of the features.

    Returns
    -------
    Discriminant
    """
    if not ridge > 0:
        raise ValueError(f"ridge must be positive, got {ridge}")
    classes, class_indices = np.unique(labels, return_inverse=True)
    speaker_indices = np.unique(speakers, return_inverse=True)[1]
    sample_weights = compute_corpus_weights(labels, speakers, corpora).astype(np.float32)
    residuals, mean, std = _standardize_features(features)

    design = sparse.hstack([_encode_one_hot(class_indices), _encode_one_hot(speaker_indices)], format="csr")
    effects = _fit_effects(design, residuals, sample_weights, len(classes))
    for start in range(0, len(features), _BATCH_SIZE):  # in batches, to avoid another copy of the features
        rows = slice(start, start + _BATCH_SIZE)
        residuals[rows] -= design[rows] @ effects
    class_effects, offsets = np.split(effects, [len(classes)])
    residuals *= np.sqrt(sample_weights)[:, None]
    offsets *= np.sqrt(np.bincount(speaker_indices, sample_weights))[:, None]
    factors = [residuals, offsets] if nuisance is None else [residuals, offsets, nuisance / std]
    directions = _solve_covariance(factors, ridge, class_effects.T)

    weights = directions / std[:, None]
    bias = -np.einsum("cf,fc->c", class_effects, directions) / 2 - mean @ weights
    return Discriminant(classes, weights, bias, mean + std * class_effects)


def distill_discriminant(
    teacher_logits: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    sample_weights: np.ndarray,
    *,
    ridge: float,
    nuisance: np.ndarray,
) -> Discriminant:
    """Fit a linear model of `features` to the logits of another model, by weighted ridge regression.

    Parameters
    ----------
    teacher_logits : ndarray of shape (n_samples, n_classes)
        One column for each distinct label, in sorted order.
    features, labels, ridge, nuisance
        As in `fit_discriminant`. The labels only name the classes; they do not enter the regression.
    sample_weights : ndarray of shape (n_samples,)
        They sum to 1.

    Returns
    -------
    Discriminant
    """
    standardized, mean, std = _standardize_features(features)
    center, logit_mean = sample_weights.astype(np.float32) @ standardized, sample_weights @ teacher_logits
    scales = np.sqrt(sample_weights, dtype=np.float32)[:, None]
    standardized -= center
    standardized *= scales
    moments = standardized.T @ ((teacher_logits - logit_mean) * scales).astype(np.float32)
    weights = _solve_covariance([standardized, nuisance / std], ridge, moments) / std[:, None]
    classes = np.unique(labels)
    class_means = np.array([features[labels == label].mean(axis=0) for label in classes])
    return Discriminant(classes, weights, logit_mean - (mean + std * center) @ weights, class_means)


def fit_temperature(
    labels: np.ndarray,
    splits: Iterable[tuple[np.ndarray, np.ndarray]],
    predict_fold: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> float | None:
    """Fit the softmax temperature that minimizes the mean over `splits` of the class-balanced log loss.

    Each test set is scored among the labels that it has in common with its training set.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    splits : iterable of (ndarray, ndarray)
        The training and test row indices of each fold.
    predict_fold : callable
        Given training and test row indices, fits a model and returns the logits of the test rows, with one
        column for each distinct training label, in sorted order.

    Returns
    -------
    float or None
        The divisor of the logits. None if no test set has two labels in common with its training set.
    """
    classes, class_indices = np.unique(labels, return_inverse=True)
    fold_logits, fold_classes, fold_weights = [], [], []
    for train, test in splits:
        common_classes = np.intersect1d(class_indices[train], class_indices[test])
        if len(common_classes) < 2:
            continue
        rows = test[np.isin(class_indices[test], common_classes)]
        logits = np.full((len(rows), len(classes)), -np.inf)
        is_common = np.isin(np.unique(class_indices[train]), common_classes)
        logits[:, common_classes] = predict_fold(train, rows)[:, is_common]
        fold_logits.append(logits)
        fold_classes.append(class_indices[rows])
        fold_weights.append(compute_sample_weights(class_indices[rows]) / len(rows))
    if not fold_logits:
        return None
    sample_weights = np.concatenate(fold_weights)
    inverse_temperature, _ = fit_inverse_temperature(
        np.vstack(fold_logits),
        np.concatenate(fold_classes),
        _INVERSE_TEMPERATURES,
        penalty=0.5,
        sample_weights=sample_weights / sample_weights.mean(),
    )
    return 1 / inverse_temperature


def _standardize_features(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a standardized float32 copy of `features`, with the mean and the standard deviation."""
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    standardized = np.subtract(features, mean, dtype=np.float32)
    std = np.sqrt(np.einsum("nf,nf->f", standardized, standardized) / (len(features) - 1)) + _MIN_STD
    standardized /= std
    return standardized, mean, std


def _solve_covariance(factors: list[np.ndarray], ridge: float, right_side: np.ndarray) -> np.ndarray:
    """Solve ``(sum(factor.T @ factor) + ridge * I) @ x = right_side``."""
    covariance = np.asfortranarray(ridge * np.eye(len(right_side), dtype=np.float32))
    # The transposes are in Fortran order, so BLAS and LAPACK copy nothing. Both use the upper triangle.
    for factor in factors:
        covariance = linalg.blas.ssyrk(1.0, factor.T, beta=1.0, c=covariance, overwrite_c=True)
    cholesky = linalg.cho_factor(covariance, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(cholesky, right_side, check_finite=False)


def _encode_one_hot(indices: np.ndarray) -> sparse.csr_array:
    """Encode `indices` as a sparse float32 matrix with one row per index."""
    return sparse.eye_array(indices.max() + 1, dtype=np.float32, format="csr")[indices]


def _fit_effects(
    design: sparse.csr_array, features: np.ndarray, sample_weights: np.ndarray, class_count: int
) -> np.ndarray:
    """Solve the weighted least squares problem for the class effects, followed by the speaker offsets."""
    weighted_design = sparse.diags_array(sample_weights) @ design
    gram = (weighted_design.T.astype(np.float64) @ design).toarray()
    offset_indices = np.arange(class_count, len(gram))
    gram[offset_indices, offset_indices] *= 1 + _OFFSET_PENALTY
    return np.linalg.solve(gram, weighted_design.T @ features).astype(np.float32)
