"""The `cheng` recipe: screen out disgust, sadness and anger, then classify the rest by nearest neighbors.

A model scores one clip at a time, so the recipe standardizes features and sets thresholds on the training
set. The paper does both per speaker; `mien.papers.cheng` implements that with the same classifier.
"""

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mien.datasets.dataset import Dataset
from mien.feature_sets.registry import get_feature_set
from mien.learn.cascade import ScreeningCascade
from mien.learn.maximum_margin import MaximumMarginCriterion
from mien.learn.nearest_neighbors import NearestNeighborsClassifier
from mien.models.graph import Node, build_features_node, build_select_node
from mien.models.model import Head
from mien.training.graph_export import add_probability_floor, export_estimator
from mien.training.recipes.recipe import HeadSpec, Recipe

FEATURE_KEYS = ("screening", "higuchi")
# The paper plots pitch and the zero-crossing rate, but does not classify with them.
_COLUMN_PREFIXES = ("screening_log_energy_", "screening_teager_", "higuchi_")
_SCREENED_LABELS = ("disgust", "sadness", "anger")
_STAGE_SHRINKAGE = 0.7


def build_input_node() -> Node:
    """Build the node that selects the log energy, Teager energy and fractal dimension columns."""
    column_names = [name for key in FEATURE_KEYS for name in get_feature_set(key).columns]
    column_indices = np.flatnonzero([name.startswith(_COLUMN_PREFIXES) for name in column_names])
    return build_select_node(Node("join", tuple(map(build_features_node, FEATURE_KEYS))), column_indices)


def build_final_classifier() -> Pipeline:
    """Build the classifier of the emotions that no screening stage detects."""
    return make_pipeline(StandardScaler(), MaximumMarginCriterion(), NearestNeighborsClassifier())


def fit_cascade(dataset: Dataset) -> ScreeningCascade:
    """Fit the screening cascade on the output of `build_input_node`."""
    features = build_input_node().run(dataset.features).astype(np.float64)
    stages = [(label, range(features.shape[1])) for label in _SCREENED_LABELS]
    cascade = ScreeningCascade(stages, build_final_classifier(), shrinkage=_STAGE_SHRINKAGE)
    return cascade.fit(features, dataset.labels)


def _fit_cascade_head(dataset: Dataset, seed: int) -> Head:
    """Fit and export the cascade. The fit is deterministic, so `seed` is unused."""
    graph = export_estimator(fit_cascade(dataset), build_input_node())
    return Head(dataset.classes, add_probability_floor(graph))


RECIPE = Recipe("cheng", heads={"voice": HeadSpec(FEATURE_KEYS, _fit_cascade_head)})
