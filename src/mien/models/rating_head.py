"""The regression head of a model that was trained on numeric ratings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mien.models.graph import Batch, Node

DIMENSIONS = ("arousal", "valence")
"""The targets that `mien.analyze` reports, in any letter case."""

type RatingScale = tuple[float, float]
"""The minimum and the maximum of a rating scale."""


@dataclass(frozen=True, eq=False)
class RatingHead:
    """A regressor from features to ratings.

    Attributes
    ----------
    targets : tuple of str
        Names of the rating columns, in the order of the output columns.
    graph : Node
        Maps features to ratings, in the units of the training corpus.
    scales : mapping of str to RatingScale
        For each target that is one of `DIMENSIONS`, the ratings that map to -1 and 1.
    """

    targets: tuple[str, ...]
    graph: Node
    scales: Mapping[str, RatingScale] = field(default_factory=dict)

    def predict(self, features: Mapping[str, Batch]) -> np.ndarray:
        """Compute ratings in the units of the training corpus.

        Parameters
        ----------
        features : mapping of str to Batch
            The features of a batch of clips, for each key in `graph.feature_keys`.

        Returns
        -------
        ndarray of shape (clips, targets)
        """
        return self.graph.run(features)

    def predict_dimensions(self, features: Mapping[str, np.ndarray]) -> dict[str, float]:
        """Compute the arousal and the valence of one clip.

        Parameters
        ----------
        features : mapping of str to ndarray of shape (columns,)
            The clip's features, for each key in `graph.feature_keys`.

        Returns
        -------
        dict of str to float
            A value from -1 to 1 for each of `DIMENSIONS` that is a target.
        """
        (ratings,) = self.predict({key: vector[None] for key, vector in features.items()})
        return {
            target.casefold(): float(np.interp(ratings[self.targets.index(target)], scale, (-1, 1)))
            for target, scale in self.scales.items()
        }
