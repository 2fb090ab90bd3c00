"""The `haq2008` recipe (Haq, Jackson and Edge 2008): feature selection, LDA and a Gaussian classifier.

The voice head and the face head use the same method, on the paper's audio and marker features.
"""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mien.datasets.dataset import Dataset
from mien.learn.gaussian import GaussianClassifier
from mien.learn.selection import PlusLTakeAwayR
from mien.models.graph import build_features_node
from mien.models.model import Head
from mien.training.graph_export import add_probability_floor, export_estimator
from mien.training.recipes.recipe import HeadSpec, Recipe

SELECTED_FEATURE_COUNT = 40


def build_selector() -> Pipeline:
    """Build the standardization and feature selection steps."""
    return make_pipeline(StandardScaler(), PlusLTakeAwayR(SELECTED_FEATURE_COUNT))


def build_reducer(method: str) -> BaseEstimator:
    """Build the reduction of standardized features, with all components; `method` is "pca" or "lda"."""
    if method == "pca":
        return PCA(whiten=True, svd_solver="full")
    return LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)


def build_classifier() -> GaussianClassifier:
    """Build the Gaussian classifier, with uniform priors."""
    return GaussianClassifier(balanced=True)


def duplicate_singleton_indices(labels: np.ndarray) -> np.ndarray:
    """Return all sample indices, repeating those of single-sample classes, for which LDA needs two."""
    _, first_indices, counts = np.unique(labels, return_index=True, return_counts=True)
    return np.concatenate([np.arange(len(labels)), first_indices[counts == 1]])


def _fit_head(feature_key: str, dataset: Dataset, seed: int) -> Head:
    """Fit the paper's pipeline on `feature_key`. The fit is deterministic, so `seed` is unused."""
    indices = duplicate_singleton_indices(dataset.labels)
    features = np.asarray(dataset.features[feature_key], np.float64)[indices]
    # With one sample per class, the within-class scatter is zero and LDA is undefined.
    reduction_steps = [build_reducer("lda")] if len(dataset) > len(dataset.classes) else []
    pipeline = make_pipeline(*build_selector(), *reduction_steps, build_classifier())
    pipeline.fit(features, dataset.labels[indices])
    return Head(
        dataset.classes, add_probability_floor(export_estimator(pipeline, build_features_node(feature_key)))
    )


RECIPE = Recipe(
    "haq2008",
    heads={
        "voice": HeadSpec(("haq",), partial(_fit_head, "haq")),
        "face": HeadSpec(("markers",), partial(_fit_head, "markers")),
    },
)
