"""A check that a model fits its own training clips, where too few clips leave no other evidence."""

import numpy as np

from mien.corpus.entries import Finding, build_findings
from mien.datasets.dataset import Dataset
from mien.errors import InputError
from mien.models.model import Model
from mien.models.operators import compute_squared_distances

_MAX_CHECKED_CLIP_COUNT = 200  # a larger training set is not expected to be separable
_ADVICE = "add clips or choose another recipe"


def validate_training_fit(model: Model, dataset: Dataset) -> list[Finding]:
    """Find the labels of a small training set for which a head misclassifies most training clips.

    Raises `InputError` if such a label is separable, and returns findings about the others.
    """
    if len(dataset) > _MAX_CHECKED_CLIP_COUNT:
        return []
    findings = []
    for modality, head in model.heads.items():
        clips = dataset.select_features(head.graph.feature_keys).select_modality(modality)
        is_correct = np.take(head.labels, head.predict(clips.features).argmax(axis=1)) == clips.labels
        labels = [label for label in clips.classes if is_correct[clips.labels == label].mean() < 0.5]
        cause = f"the {modality} head misclassifies most training clips of"
        if labels and (separable_labels := sorted(set(labels) & _find_separable_labels(clips))):
            raise InputError(
                ", ".join(dict.fromkeys(clips.corpora)),
                f"with the recipe '{model.recipe}', {cause} {', '.join(separable_labels)}, "
                f"although their features are separable; {_ADVICE}",
            )
        findings += build_findings("underfit", f"{cause} {{}}, so {_ADVICE}", labels, "label")
    return findings


def _find_separable_labels(dataset: Dataset) -> set[str]:
    """Find the labels that a nearest-centroid classifier separates from all others without an error."""
    features = np.hstack(
        [
            [np.atleast_2d(clip).mean(axis=0, dtype=float) for clip in batch]
            for batch in dataset.features.values()
        ]
    )
    deviations = features.std(axis=0)
    standardized = (features - features.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    centroids = np.array([standardized[dataset.labels == label].mean(axis=0) for label in dataset.classes])
    nearest = np.take(dataset.classes, compute_squared_distances(standardized, centroids).argmin(axis=1))
    return {label for label in dataset.classes if np.array_equal(nearest == label, dataset.labels == label)}
