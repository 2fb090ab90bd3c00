"""Conversion of fitted scikit-learn estimators to inference graphs of NumPy arrays."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mien.learn.cascade import ScreeningCascade
from mien.learn.gaussian import GaussianClassifier
from mien.learn.kernel_ridge import KernelRidgeClassifier
from mien.learn.nearest_neighbors import NearestNeighborsClassifier
from mien.learn.svm import TunedSVM
from mien.learn.voting import FrameVoting
from mien.models.graph import Node, build_select_node

_MIN_PROBABILITY = 1e-4


def export_estimator(estimator: Any, input_node: Node) -> Node:
    """Build the graph that computes `estimator.predict_proba` on the output of `input_node`.

    Parameters
    ----------
    estimator : classifier or Pipeline
        A fitted estimator. In a pipeline, every step before the last must be affine, as scaling, feature
        selection and linear projection are.
    input_node : Node
        Source of the estimator's input.

    Returns
    -------
    Node
        A graph whose output has shape (n_samples, n_classes).

    Raises
    ------
    TypeError
        If the estimator's type has no graph operator.
    """
    match estimator:
        case Pipeline():
            # An affine map is determined by the images of the unit vectors and of the origin.
            feature_count = estimator.n_features_in_
            images = estimator[:-1].transform(np.eye(feature_count + 1, feature_count))
            arrays = {"weights": images[:-1] - images[-1], "bias": images[-1]}
            return export_estimator(estimator[-1], Node("affine", (input_node,), arrays))
        case GaussianClassifier():
            arrays = {
                "means": estimator.means_,
                "whitening_matrices": estimator.whiteners_,
                "offsets": estimator.offsets_,
            }
            return Node("softmax", (Node("gaussians", (input_node,), arrays),))
        case TunedSVM() | KernelRidgeClassifier():
            identity = np.eye(len(estimator.classes_))
            arrays = {"weights": estimator.inverse_temperature_ * identity, "bias": np.zeros(len(identity))}
            scores = Node("svm", (input_node,), estimator.arrays_)
            return Node("softmax", (Node("affine", (scores,), arrays),))
        case NearestNeighborsClassifier():
            arrays = {"points": estimator.points_, "class_indices": estimator.class_indices_}
            return Node(
                "neighbours", (input_node,), arrays, {"neighbor_count": estimator.classifier_.n_neighbors}
            )
        case FrameVoting():
            return Node("vote", (export_estimator(estimator.estimator_, input_node),))
        case ScreeningCascade():
            stage_nodes = [
                _export_cascade_stage(stage, class_index, build_select_node(input_node, columns))
                for class_index, columns, stage in estimator.stages_
            ]
            final_node = export_estimator(estimator.final_, input_node)
            screened_classes = [class_index for class_index, *_ in estimator.stages_]
            return Node("cascade", (final_node, *stage_nodes), {}, {"screened_classes": screened_classes})
    raise TypeError(f"estimator must have a graph operator to be exported, got {type(estimator).__name__}")


def _export_cascade_stage(stage: GaussianClassifier, class_index: int, input_node: Node) -> Node:
    """Build the graph of two probabilities: the sum of the other classes, and that of `class_index`."""
    is_target = stage.classes_ == class_index
    arrays = {"weights": np.column_stack([~is_target, is_target]).astype(np.float64), "bias": np.zeros(2)}
    return Node("affine", (export_estimator(stage, input_node),), arrays)


def add_probability_floor(probabilities: Node) -> Node:
    """Append a node that keeps every probability positive, so that any subset can be renormalized."""
    return Node("floor", (probabilities,), settings={"min_probability": _MIN_PROBABILITY})
