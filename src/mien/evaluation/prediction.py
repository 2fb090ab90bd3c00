"""Class probabilities of a model for a dataset, per modality and fused."""

from collections.abc import Sequence

import numpy as np

from mien.datasets.dataset import Dataset
from mien.models.fusion import fuse_head_probabilities
from mien.models.model import Model

type ProbabilitiesByName = dict[str, np.ndarray]
"""Probabilities of shape (rows, classes), keyed by the name of the system that predicted them."""

ALL_MODALITIES = "all"
"""The key of a model's final output, which fuses the modalities available for each row."""

_MIN_PROBABILITY = 1e-300


def reindex_probabilities(
    probabilities: np.ndarray, labels: Sequence[str], classes: Sequence[str]
) -> np.ndarray:
    """Map probability columns from one class list to another, and renormalize each row.

    Parameters
    ----------
    probabilities : np.ndarray of shape (rows, len(labels))
        Class probabilities.
    labels : sequence of str
        The class of each input column. Those absent from `classes` are dropped.
    classes : sequence of str
        The class of each output column. Those absent from `labels` get probability 0.

    Returns
    -------
    np.ndarray of shape (rows, len(classes))
        Rows that sum to 1. They are uniform if the two lists have no class in common.
    """
    reindexed = np.maximum(probabilities, _MIN_PROBABILITY) @ np.equal.outer(labels, classes)
    row_sums = reindexed.sum(axis=1, keepdims=True)
    return np.divide(reindexed, row_sums, out=np.full_like(reindexed, 1 / len(classes)), where=row_sums > 0)


def predict_dataset(model: Model, dataset: Dataset, classes: Sequence[str]) -> ProbabilitiesByName:
    """Predict class probabilities for each row from the modalities that the row has.

    Parameters
    ----------
    model : Model
        A trained model with one head per modality.
    dataset : Dataset
        Rows with the features that the heads require.
    classes : sequence of str
        The class of each output column.

    Returns
    -------
    dict of str to np.ndarray of shape (len(dataset), len(classes))
        The fused output under `ALL_MODALITIES`, and each head's output under its modality.
        The fused output is uniform for a row that has none of the model's modalities.
    """
    head_outputs = {}
    unimodal = {}
    fused = np.full((len(dataset), len(classes)), 1 / len(classes))
    for modality, head in model.heads.items():
        has_modality = dataset.get_modality_mask(modality)
        head_output = np.full((len(dataset), len(head.labels)), 1 / len(head.labels))
        if has_modality.any():
            head_output[has_modality] = head.predict(
                dataset.select_features(head.graph.feature_keys).select_modality(modality).features
            )
        head_outputs[modality] = head_output
        unimodal[modality] = reindex_probabilities(head_output, head.labels, classes)
        fused[has_modality] = unimodal[modality][has_modality]

    is_multimodal = np.all([dataset.get_modality_mask(modality) for modality in model.heads], axis=0)
    if len(model.heads) > 1 and is_multimodal.any():
        fusion_inputs = {modality: output[is_multimodal] for modality, output in head_outputs.items()}
        fused[is_multimodal] = reindex_probabilities(
            fuse_head_probabilities(model, fusion_inputs), model.labels, classes
        )
    return {ALL_MODALITIES: fused} | unimodal
