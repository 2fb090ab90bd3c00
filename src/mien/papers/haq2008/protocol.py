"""Cross-validation settings common to the audio and audiovisual experiments."""

from collections.abc import Sequence

from mien.datasets.dataset import Dataset
from mien.datasets.splits import Split

FOLD_COUNT = 6


def can_fit_lda(dataset: Dataset, splits: Sequence[Split]) -> bool:
    """Test whether every training set has two classes, and the extra row that within-class scatter needs."""
    return all(
        1 < len(set(dataset.labels[train_indices])) < len(train_indices) for train_indices, _ in splits
    )
