"""A trained model: one head per modality, and a record of its training data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mien.models.graph import Batch, Node
from mien.models.rating_head import RatingHead


@dataclass(frozen=True, eq=False)
class Head:
    """The classifier of one modality.

    Attributes
    ----------
    labels : tuple of str
        Class labels, in the order of the output columns.
    graph : Node
        Maps features to probabilities.
    layout : str or None
        The landmark layout that a face head was trained on.
    estimator : str
        Describes the estimator, if the recipe selects it by the training set. Model files do not store it.
    credits : tuple of str
        Credits of any packaged data that the fit used. Model files store them in `Model.credits`.
    """

    labels: tuple[str, ...]
    graph: Node
    layout: str | None = None
    estimator: str = ""
    credits: tuple[str, ...] = ()

    def predict(self, features: Mapping[str, Batch]) -> np.ndarray:
        """Compute class probabilities.

        Parameters
        ----------
        features : mapping of str to Batch
            The features of a batch of clips, for each key in `graph.feature_keys`.

        Returns
        -------
        ndarray of shape (clips, labels)
        """
        return self.graph.run(features)


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model, as `mien.train` and `mien.load_model` return it.

    Attributes
    ----------
    name : str
        The name of a built-in model, or the path of the model file.
    recipe : str
        The recipe that trained it.
    heads : mapping of str to Head
        The head of each modality, `voice` or `face`.
    detector : str
        The voice activity detector: `silero`, or `voicing`, which needs no download.
    fusion : mapping of str to float
        The weight of each modality in log-linear fusion.
    credits : tuple of str
        Citations and licences of the training corpora.
    fingerprints : ndarray of uint64
        Fingerprints of the training clips, which evaluation excludes from test sets.
    rating_head : RatingHead or None
        The regressor of a model that was trained with `target`. It reads the voice.
    emotion_model : str or None
        The built-in model that `heads` and `fusion` belong to, if only `rating_head` was trained.
    """

    name: str
    recipe: str
    heads: Mapping[str, Head]
    detector: str = "silero"
    fusion: Mapping[str, float] = field(default_factory=dict)
    credits: tuple[str, ...] = ()
    fingerprints: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    rating_head: RatingHead | None = None
    emotion_model: str | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The sorted union of the heads' labels."""
        return tuple(sorted({label for head in self.heads.values() for label in head.labels}))
