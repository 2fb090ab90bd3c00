"""Log-linear fusion weights of the modalities, fitted on held-out speakers."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from mien.datasets.dataset import Dataset
from mien.learn.class_balance import compute_sample_weights
from mien.models.fusion import ModalityScores, fuse_log_linear
from mien.models.model import Head

type FitHead = Callable[[Dataset, int], Head]
"""A function that fits a head, given a training set and a seed."""

_FOLD_COUNT = 4
_FACE_WEIGHTS = np.arange(21) / 20
_PRIOR_FACE_WEIGHT = 0.5
_L2_PENALTY = 2.0  # on the distance from the prior weight, relative to the summed log loss


def fit_fusion_weights(dataset: Dataset, fit_functions: Mapping[str, FitHead], seed: int) -> dict[str, float]:
    """Fit the exponent of the face's probabilities by minimizing the class-balanced log loss.

    The exponent of the voice is 1, so a face with uniform scores leaves the voice's scores unchanged.
    An exponent whose held-out UAR is below that of the voice alone is never selected.

    Parameters
    ----------
    dataset : Dataset
        Training clips. Only those with every modality are scored; without any, the prior is returned.
    fit_functions : mapping of str to callable
        The functions that fit the heads of "voice" and "face".
    seed : int
        Seed of the folds and the heads.

    Returns
    -------
    dict of str to float
        Weights by modality. The heads are calibrated, so each weight is limited to the range 0 to 1.
    """
    fold_scores: list[dict[str, ModalityScores]] = []
    fold_labels = []
    for train_set, test_set in _iter_folds(dataset, list(fit_functions), seed):
        heads = {modality: fit_head(train_set, seed) for modality, fit_head in fit_functions.items()}
        fold_scores.append(
            {modality: (head.labels, head.predict(test_set.features)) for modality, head in heads.items()}
        )
        fold_labels.append(test_set.labels)
    if not fold_scores:
        return {"voice": 1.0, "face": _PRIOR_FACE_WEIGHT}
    face_weight = _select_face_weight(fold_scores, np.concatenate(fold_labels), dataset.classes)
    return {"voice": 1.0, "face": face_weight}


def _iter_folds(dataset: Dataset, modalities: list[str], seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    """Yield speaker-disjoint training and test sets, where each test clip has all `modalities`."""
    paired_indices = np.flatnonzero(
        np.all([dataset.get_modality_mask(modality) for modality in modalities], axis=0)
    )
    if len(paired_indices) == 0:
        return
    for _, test_positions in (
        dataset.select_features(()).select_rows(paired_indices).build_inner_splits(_FOLD_COUNT, seed)
    ):
        test_indices = paired_indices[test_positions]
        is_held_out = np.isin(dataset.speakers, dataset.speakers[test_indices])
        if is_held_out[paired_indices].all():  # there is one speaker, so the folds are by clip
            is_held_out = np.isin(np.arange(len(dataset)), test_indices)
        yield dataset.select_rows(~is_held_out), dataset.select_rows(test_indices)


def _select_face_weight(
    fold_scores: list[dict[str, ModalityScores]], labels: np.ndarray, classes: tuple[str, ...]
) -> float:
    """Select the weight with the lowest penalized log loss among those whose UAR is at least that of 0."""
    y_true = np.searchsorted(classes, labels)
    sample_weights = compute_sample_weights(y_true)
    losses, recalls = [], []
    for weight in _FACE_WEIGHTS:
        fused = np.vstack([fuse_log_linear(scores, {"face": weight}, classes) for scores in fold_scores])
        log_losses = -np.log(fused[np.arange(len(y_true)), y_true] + 1e-4)
        losses.append(log_losses @ sample_weights + _L2_PENALTY * (weight - _PRIOR_FACE_WEIGHT) ** 2)
        recalls.append(np.average(fused.argmax(axis=1) == y_true, weights=sample_weights))
    is_admissible = np.array(recalls) >= recalls[0] - 1e-9
    return float(_FACE_WEIGHTS[np.where(is_admissible, losses, np.inf).argmin()])
