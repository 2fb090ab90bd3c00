"""The `meudt2014` recipe (Meudt and Schwenker 2014): six SVMs on EAC and the modulation spectrum."""

from collections.abc import Sequence

import numpy as np

from mien.datasets.dataset import Dataset
from mien.feature_sets.feature_key import build_frames_key
from mien.feature_sets.registry import get_feature_set
from mien.learn.svm import TunedSVM
from mien.learn.voting import FrameVoting, SummedProbabilities
from mien.models.graph import Node, build_features_node, build_select_node
from mien.models.model import Head
from mien.training.graph_export import export_estimator
from mien.training.recipes.recipe import HeadSpec, Recipe

ENSEMBLE_FEATURE_SETS = ("eac", "modulation")
REPRESENTATIONS = ("voting", "mean", "variance")
MAX_TRAINING_FRAMES = 3000
"""Maximum number of training frames of each frame-level SVM."""


def build_feature_keys(set_names: Sequence[str]) -> tuple[str, ...]:
    """Return the clip-level and the frame-level key of each feature set."""
    return tuple(key for name in set_names for key in (name, build_frames_key(name)))


def fit_members(dataset: Dataset, set_names: Sequence[str], seed: int) -> dict[tuple[str, str], Node]:
    """Fit one SVM per (feature set name, representation), and return their probability graphs."""
    input_nodes = {
        (name, representation): _build_input_node(name, representation)
        for name in set_names
        for representation in REPRESENTATIONS
    }
    clip_classifier = TunedSVM(random_state=seed)
    frame_classifier = FrameVoting(clip_classifier, max_frames=MAX_TRAINING_FRAMES, random_state=seed)
    members = [
        (frame_classifier if representation == "voting" else clip_classifier, (name, representation))
        for name, representation in input_nodes
    ]
    inputs = {view: node.run(dataset.features) for view, node in input_nodes.items()}
    groups = dataset.speakers if len(set(dataset.speakers)) > 1 else None
    ensemble = SummedProbabilities(members).fit(inputs, dataset.labels, groups)
    return {view: export_estimator(member, input_nodes[view]) for member, view in ensemble.members_}


def _build_input_node(set_name: str, representation: str) -> Node:
    """Build the node that reads one representation. A clip's features are its means, then its variances."""
    if representation == "voting":
        return build_features_node(build_frames_key(set_name))
    mean_columns, variance_columns = np.split(np.arange(len(get_feature_set(set_name).columns)), 2)
    return build_select_node(
        build_features_node(set_name), mean_columns if representation == "mean" else variance_columns
    )


def _fit_ensemble_head(dataset: Dataset, seed: int) -> Head:
    """Fit the head that averages the probabilities of the six SVMs."""
    members = fit_members(dataset, ENSEMBLE_FEATURE_SETS, seed)
    return Head(dataset.classes, Node("mean", tuple(members.values())))


RECIPE = Recipe(
    "meudt2014", heads={"voice": HeadSpec(build_feature_keys(ENSEMBLE_FEATURE_SETS), _fit_ensemble_head)}
)
