"""The voice head of the encoder recipes and of `classic`."""

from dataclasses import replace

import numpy as np

from mien.datasets.dataset import Dataset
from mien.learn.ridge import fit_ridge
from mien.models.graph import Node, build_features_node
from mien.models.model import Head
from mien.training.heads.cross_corpus import DiscriminantSpec, fit_cross_corpus_head


def fit_voice_head(dataset: Dataset, seed: int, *, spec: DiscriminantSpec | None = None) -> Head:
    """Fit a kernel ridge classifier if `dataset` holds one corpus, and a linear discriminant if several.

    Parameters
    ----------
    dataset : Dataset
        Training clips, with the features `spec.feature_keys`.
    seed : int
        Seed of the subsampling and the inner folds.
    spec : DiscriminantSpec, optional
        The discriminant. The kernel ridge classifier reads all the columns of its `feature_key`.
        By default, a plain discriminant on the dataset's only key.

    Returns
    -------
    Head
        A calibrated head.
    """
    if spec is None:
        ((feature_key, features),) = dataset.features.items()
        spec = DiscriminantSpec(feature_key, column_count=len(features[0]), ridge=1)
    corpus_count = len(np.unique(dataset.corpora))
    if corpus_count == 1:
        head = _fit_ridge_head(dataset, spec.feature_key, seed)
        return replace(head, estimator="a kernel ridge classifier, for new speakers of 1 corpus")
    head = fit_cross_corpus_head(dataset, spec, seed)
    return replace(head, estimator=f"a linear discriminant across {corpus_count} corpora")


def _fit_ridge_head(dataset: Dataset, feature_key: str, seed: int) -> Head:
    """Fit a ridge classifier, tuned and calibrated on held-out speakers."""
    class_indices = np.searchsorted(dataset.classes, dataset.labels)
    ridge = fit_ridge(np.asarray(dataset.features[feature_key]), class_indices, dataset.speakers, seed)
    logits = ridge.build_logits_node(build_features_node(feature_key))
    return Head(dataset.classes, Node("softmax", (logits,)))
