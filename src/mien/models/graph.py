"""The inference graph: a trained predictor as a tree of NumPy operators with their parameters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.models.operators import OPERATORS, compute_vote_fractions

type Batch = np.ndarray | Sequence[np.ndarray]
"""One key's features for many clips: shape (clips, columns), or one (frames, columns) array per clip."""


@dataclass(frozen=True, eq=False)
class Node:
    """One operator of an inference graph.

    Attributes
    ----------
    kind : str
        A key of `OPERATORS`, or `features` for an input node.
    inputs : tuple of Node
        The nodes whose outputs are the operator's positional arguments.
    arrays : mapping of str to ndarray
        Keyword arguments that are stored as NumPy arrays.
    settings : mapping of str to Any
        Keyword arguments that are stored as JSON.
    """

    kind: str
    inputs: tuple[Node, ...] = ()
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def iter_nodes(self) -> Iterator[Node]:
        """Yield this node and its descendants in pre-order."""
        yield self
        for child in self.inputs:
            yield from child.iter_nodes()

    @property
    def feature_keys(self) -> tuple[str, ...]:
        """The distinct feature keys that this graph reads."""
        input_nodes = (node for node in self.iter_nodes() if node.kind == "features")
        return tuple(dict.fromkeys(node.settings["key"] for node in input_nodes))

    def run(self, features: Mapping[str, Batch]) -> Any:
        """Evaluate the graph on a batch of `features` by key, and return one output row per clip."""
        if self.kind == "features":
            return features[self.settings["key"]]
        if self.kind == "vote":  # its input takes frames, and so runs on one clip at a time
            (key,) = self.feature_keys
            frame_scores = (self.inputs[0].run({key: frames}) for frames in features[key])
            return np.array([compute_vote_fractions(scores) for scores in frame_scores])
        inputs = [child.run(features) for child in self.inputs]
        return OPERATORS[self.kind](*inputs, **self.arrays, **self.settings)


def build_features_node(key: str) -> Node:
    """Build an input node that reads the features `key` of the scored clips."""
    return Node("features", settings={"key": key})


def build_joined_features_node(keys: Iterable[str]) -> Node:
    """Build a node that concatenates the clip-level features `keys`."""
    nodes = tuple(map(build_features_node, keys))
    return nodes[0] if len(nodes) == 1 else Node("join", nodes)


def build_select_node(input_node: Node, columns: np.ndarray) -> Node:
    """Build a node that selects the indices `columns` from the output of `input_node`."""
    return Node("select", (input_node,), {"columns": columns})
