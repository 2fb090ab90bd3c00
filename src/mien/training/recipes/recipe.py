"""The recipe types: the input features and the fit function of each modality's head."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from mien.datasets.dataset import Dataset
from mien.errors import InputError
from mien.models.graph import Node
from mien.models.model import Head, Model
from mien.models.rating_head import RatingHead
from mien.training.fusion_weights import FitHead, fit_fusion_weights
from mien.training.heads.ratings import fit_ridge_graph


@dataclass(frozen=True)
class HeadSpec:
    """Specification of the head of one modality.

    Attributes
    ----------
    feature_keys : tuple of str
        Features to extract for training.
    fit : callable
        ``fit(dataset, seed)`` returns the head. `dataset` has only the requested features, and only the
        clips that have the modality.
    fit_ratings : callable
        Like `fit`, but returns the graph that predicts `dataset.ratings`. By default, a kernel ridge.
    """

    feature_keys: tuple[str, ...]
    fit: FitHead
    fit_ratings: Callable[[Dataset, int], Node] = fit_ridge_graph


@dataclass(frozen=True)
class Recipe:
    """A named training procedure.

    Attributes
    ----------
    name : str
        Value of the `recipe` option.
    heads : mapping of str to HeadSpec
        Head specifications by modality, "voice" or "face".
    detector : {"voicing", "silero"}
        Voice activity detector that the model uses at inference.
    learns_fusion : bool
        If True, the fusion weights are fitted on held-out speakers. Otherwise they are all 1.
    """

    name: str
    heads: Mapping[str, HeadSpec]
    detector: str = "voicing"
    learns_fusion: bool = False

    def get_feature_keys(self, modality: str) -> tuple[str, ...]:
        """Return the features that `fit` requires for `modality`."""
        return self.heads[modality].feature_keys

    def fit(self, dataset: Dataset, seed: int) -> Model:
        """Fit one head for each modality that has at least two labels in `dataset`.

        Parameters
        ----------
        dataset : Dataset
            Training clips, with the features from `get_feature_keys`.
        seed : int
            Seed of all subsampling and inner folds.

        Returns
        -------
        Model
            A model without credits or fingerprints.

        Raises
        ------
        InputError
            If no modality has two labels.
        """
        fit_functions = {
            modality: partial(self._fit_head, modality)
            for modality in self.heads
            if len(set(dataset.labels[dataset.get_modality_mask(modality)])) > 1
        }
        if not fit_functions:
            cause = f"training needs two labels or more, but has only {', '.join(dataset.classes)}"
            raise InputError(", ".join(dict.fromkeys(dataset.corpora)), cause)
        heads = {modality: fit_head(dataset, seed) for modality, fit_head in fit_functions.items()}
        fusion_weights = dict.fromkeys(heads, 1.0)
        if len(heads) > 1 and self.learns_fusion:
            fusion_weights = fit_fusion_weights(dataset, fit_functions, seed)
        return Model(self.name, self.name, heads, self.detector, fusion_weights)

    def fit_rating_head(self, dataset: Dataset, seed: int) -> RatingHead:
        """Fit the regressor of a recipe with one modality to `dataset.ratings`."""
        (head,) = self.heads.values()
        return RatingHead(
            tuple(dataset.ratings), head.fit_ratings(dataset.select_features(head.feature_keys), seed)
        )

    def _fit_head(self, modality: str, dataset: Dataset, seed: int) -> Head:
        """Fit the head of `modality` on the clips that have it."""
        feature_keys = self.get_feature_keys(modality)
        head = self.heads[modality].fit(dataset.select_features(feature_keys).select_modality(modality), seed)
        return replace(head, layout=dataset.layout) if modality == "face" else head
