"""Log-linear fusion of the class probabilities of several modalities."""

from collections.abc import Mapping, Sequence

import numpy as np

from mien.models.model import Model
from mien.models.operators import softmax

type ModalityScores = tuple[Sequence[str], np.ndarray]
"""One head's labels, and its probabilities of shape (rows, labels)."""

_MIN_PROBABILITY = 1e-12


def fuse_head_probabilities(model: Model, probabilities: Mapping[str, np.ndarray]) -> np.ndarray:
    """Fuse the `probabilities` of some of the model's heads, by modality, into shape (rows, model.labels)."""
    scores = {modality: (model.heads[modality].labels, values) for modality, values in probabilities.items()}
    return fuse_log_linear(scores, model.fusion, model.labels)


def fuse_log_linear(
    scores: Mapping[str, ModalityScores], weights: Mapping[str, float], labels: Sequence[str]
) -> np.ndarray:
    """Compute the normalized weighted product of the modalities' probabilities.

    The product covers the labels common to all modalities. A label that only one modality has keeps its
    probability there, and if it ranked above the common labels there, it keeps that margin. The
    probabilities of a single modality are returned unchanged.

    Parameters
    ----------
    scores : mapping of str to ModalityScores
        The labels and probabilities of each modality.
    weights : mapping of str to float
        The exponent of each modality; 1 if absent.
    labels : sequence of str
        The output labels.

    Returns
    -------
    ndarray of shape (rows, labels)
    """
    reindexed = {
        modality: np.maximum(probabilities, _MIN_PROBABILITY) @ np.equal.outer(head_labels, labels)
        for modality, (head_labels, probabilities) in scores.items()
    }
    is_common = np.all([np.isin(labels, head_labels) for head_labels, _ in scores.values()], axis=0)
    if len(reindexed) == 1 or not is_common.any():
        odds = np.sum(list(reindexed.values()), axis=0)
    else:
        logits = [
            weights.get(modality, 1.0) * np.log(probabilities[:, is_common])
            for modality, probabilities in reindexed.items()
        ]
        fused = softmax(np.sum(logits, axis=0))
        odds = np.sum([_compute_odds(values, is_common, fused) for values in reindexed.values()], axis=0)
        odds[:, is_common] = fused
    return odds / odds.sum(axis=1, keepdims=True)


def _compute_odds(probabilities: np.ndarray, is_common: np.ndarray, fused: np.ndarray) -> np.ndarray:
    """Compute the odds of one modality's labels against the common labels, whose `fused` values sum to 1."""
    common = probabilities[:, is_common]
    odds = probabilities / common.sum(axis=1, keepdims=True)
    margins = probabilities / common.max(axis=1, keepdims=True)
    return np.where(margins > 1, np.maximum(odds, margins * fused.max(axis=1, keepdims=True)), odds)
