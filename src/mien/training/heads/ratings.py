"""The regression head for numeric ratings."""

import numpy as np

from mien.datasets.dataset import Dataset
from mien.learn.ridge_regression import fit_ridge_regression
from mien.models.graph import Node, build_joined_features_node


def fit_ridge_graph(dataset: Dataset, seed: int) -> Node:
    """Fit a kernel ridge regression from all features of `dataset` to its ratings, tuned by speaker."""
    input_node = build_joined_features_node(dataset.features)
    ratings = np.column_stack(list(dataset.ratings.values()))
    return fit_ridge_regression(input_node.run(dataset.features), ratings, dataset.speakers, seed, input_node)
