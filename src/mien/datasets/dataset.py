"""The features, labels and speakers that a recipe is fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from mien.datasets.splits import Split, build_inner_splits
from mien.models.graph import Batch

TABLE_KEY_PREFIX = "table/"
"""Starts the feature key of a user's table, which has no feature set."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with one row per clip. No two rows hold the same audio.

    Attributes
    ----------
    features : mapping of str to Batch
        Float32 features by key. A row that lacks the key's modality holds zeros.
    labels : ndarray of str, shape (rows,)
        Empty strings if the dataset has `ratings`.
    speakers : ndarray of str, shape (rows,)
        Unique across corpora. The unnamed speakers of one corpus count as one.
    corpora : ndarray of str, shape (rows,)
        The name of each row's corpus.
    columns : mapping of str to ndarray
        The manifests' other columns, as text; empty where a row has no value.
    modality_masks : mapping of str to ndarray of bool
        For each modality, the rows that have it. If the mapping is empty, every row has every modality.
    layout : str or None
        The landmark layout of the faces.
    ratings : mapping of str to ndarray of shape (rows,)
        The values of each regression target.
    """

    features: Mapping[str, Batch]
    labels: np.ndarray
    speakers: np.ndarray
    corpora: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    modality_masks: Mapping[str, np.ndarray] = field(default_factory=dict)
    layout: str | None = None
    ratings: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> tuple[str, ...]:
        """The distinct labels, sorted."""
        return tuple(np.unique(self.labels).tolist())

    def select_rows(self, rows: np.ndarray) -> Dataset:
        """Return the rows that a boolean mask or an index array selects."""
        indices = np.arange(len(self))[rows]
        if np.array_equal(indices, np.arange(len(self))):
            return self
        return Dataset(
            {key: _take_rows(batch, indices) for key, batch in self.features.items()},
            self.labels[indices],
            self.speakers[indices],
            self.corpora[indices],
            {name: values[indices] for name, values in self.columns.items()},
            {modality: mask[indices] for modality, mask in self.modality_masks.items()},
            self.layout,
            {target: values[indices] for target, values in self.ratings.items()},
        )

    def get_modality_mask(self, modality: str) -> np.ndarray:
        """Return a boolean mask of the rows that have `modality`."""
        return self.modality_masks.get(modality, np.full(len(self), not self.modality_masks))

    def select_modality(self, modality: str) -> Dataset:
        """Return the rows that have `modality`."""
        return self.select_rows(self.get_modality_mask(modality))

    def select_features(self, keys: tuple[str, ...]) -> Dataset:
        """Keep only the features `keys`, so that selecting rows does not copy the others."""
        return replace(self, features={key: self.features[key] for key in keys})

    def remove_labels(self) -> Dataset:
        """Return the dataset with empty labels and no ratings, so that prediction cannot read them."""
        return replace(self, labels=np.full(len(self), ""), ratings={})

    def build_inner_splits(self, fold_count: int, seed: int) -> list[Split]:
        """Build up to `fold_count` splits for hyperparameter search, with `build_inner_splits`."""
        return build_inner_splits(self.labels, self.speakers, fold_count, seed)


def _take_rows(batch: Batch, indices: np.ndarray) -> Batch:
    """Select rows of a batch, without reading frames that are on disk."""
    return batch.take(indices, axis=0) if hasattr(batch, "take") else [batch[index] for index in indices]
