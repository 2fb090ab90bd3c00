"""Classification and calibration metrics, and bootstrap confidence intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.datasets.splits import Split

_BOOTSTRAP_RESAMPLE_COUNT = 2000
_CALIBRATION_BIN_COUNT = 10
_MIN_LOG_LOSS_PROBABILITY = 1e-15


class ReliabilityBin(NamedTuple):
    """One confidence bin of a reliability diagram."""

    mean_confidence: float
    accuracy: float
    row_count: int


@dataclass(frozen=True, eq=False)
class Predictions:
    """Predicted probabilities and true classes. All metrics but `log_loss` are fractions from 0 to 1.

    Parameters
    ----------
    classes : tuple of str
        The class of each probability column.
    y_true : np.ndarray of shape (rows,)
        Each row's true class, as an index into `classes`.
    probabilities : np.ndarray of shape (rows, len(classes))
        Predicted class probabilities.
    """

    classes: tuple[str, ...]
    y_true: np.ndarray
    probabilities: np.ndarray

    def select_rows(self, rows: np.ndarray) -> Predictions:
        """Return the predictions that `rows`, a boolean mask or an index array, selects."""
        return Predictions(self.classes, self.y_true[rows], self.probabilities[rows])

    @property
    def y_pred(self) -> np.ndarray:
        """The index of each row's most probable class."""
        return self.probabilities.argmax(axis=1)

    @property
    def confidences(self) -> np.ndarray:
        """The probability of each row's predicted class."""
        return self.probabilities.max(axis=1)

    @property
    def mean_confidence(self) -> float:
        """The mean of `confidences`."""
        return float(self.confidences.mean())

    @property
    def is_correct(self) -> np.ndarray:
        """A boolean mask of the correctly classified rows."""
        return self.y_pred == self.y_true

    @property
    def confusion_matrix(self) -> np.ndarray:
        """Counts of shape (true classes, predicted classes)."""
        class_count = len(self.classes)
        counts = np.bincount(self.y_true * class_count + self.y_pred, minlength=class_count**2)
        return counts.reshape(class_count, class_count)

    @property
    def accuracy(self) -> float:
        """The fraction of correctly classified rows."""
        return float(self.is_correct.mean())

    @property
    def recall_by_class(self) -> dict[str, float]:
        """The recall of each class that occurs in `y_true`."""
        is_correct = self.is_correct
        return {
            self.classes[class_index]: float(is_correct[self.y_true == class_index].mean())
            for class_index in np.unique(self.y_true)
        }

    @property
    def unweighted_accuracy(self) -> float:
        """The unweighted average recall (UAR) over the classes that occur in `y_true`."""
        return float(np.mean(list(self.recall_by_class.values())))

    @property
    def macro_f1(self) -> float:
        """The mean F1 score over the classes that occur in `y_true`."""
        counts = self.confusion_matrix
        class_indices = np.unique(self.y_true)
        true_positives = counts.diagonal()[class_indices]
        predicted_plus_true = (counts.sum(axis=0) + counts.sum(axis=1))[class_indices]
        return float(np.mean(2 * true_positives / predicted_plus_true))

    @property
    def reliability_bins(self) -> list[ReliabilityBin]:
        """The non-empty bins among ten equal-width confidence bins."""
        confidences, is_correct = self.confidences, self.is_correct
        bin_indices = np.minimum(confidences * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
        masks = [bin_indices == bin_index for bin_index in np.unique(bin_indices)]
        return [
            ReliabilityBin(float(confidences[mask].mean()), float(is_correct[mask].mean()), int(mask.sum()))
            for mask in masks
        ]

    @property
    def calibration_error(self) -> float:
        """The expected calibration error (ECE) over `reliability_bins`."""
        weighted_errors = [
            abs(mean_confidence - accuracy) * row_count
            for mean_confidence, accuracy, row_count in self.reliability_bins
        ]
        return sum(weighted_errors) / len(self.y_true)

    @property
    def log_loss(self) -> float:
        """The mean negative log probability of the true class, in nats."""
        true_class_probabilities = self.probabilities[np.arange(len(self.y_true)), self.y_true]
        return float(-np.log(np.maximum(true_class_probabilities, _MIN_LOG_LOSS_PROBABILITY)).mean())

    def summarize_accuracy(self) -> dict[str, float]:
        """Return the row count, the UAR and the accuracy under their JSON keys."""
        return {
            "clips": len(self.y_true),
            "unweighted_accuracy": self.unweighted_accuracy,
            "accuracy": self.accuracy,
        }

    def compute_fold_accuracies(self, splits: Sequence[Split]) -> np.ndarray:
        """Compute the accuracy of each fold.

        Parameters
        ----------
        splits : sequence of Split
            The folds whose test sets, concatenated in order, are the rows of these predictions.

        Returns
        -------
        np.ndarray of shape (len(splits),)
        """
        fold_ends = np.cumsum([len(test_indices) for _, test_indices in splits])
        return np.array([is_correct.mean() for is_correct in np.split(self.is_correct, fold_ends[:-1])])

    def bootstrap_uar(self, groups: np.ndarray, seed: int) -> np.ndarray:
        """Compute the bootstrap distribution of the UAR by resampling whole groups with replacement.

        Parameters
        ----------
        groups : np.ndarray of shape (rows,)
            The group of each row, such as its speaker.
        seed : int
            Equal `groups` and `seed` give equal resamples, so two systems can be compared pairwise.

        Returns
        -------
        np.ndarray of shape (2000,)
            The UAR of each resample, over the classes that occur in it.
        """
        is_correct = self.is_correct
        uar_samples = []
        for row_weights in iter_bootstrap_weights(groups, seed):
            class_totals = np.bincount(self.y_true, row_weights)
            correct_totals = np.bincount(self.y_true, row_weights * is_correct)
            is_sampled = class_totals > 0
            uar_samples.append(np.mean(correct_totals[is_sampled] / class_totals[is_sampled]))
        return np.array(uar_samples)


def iter_bootstrap_weights(groups: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield how often each row occurs in each of 2,000 resamples of whole `groups`, with replacement."""
    group_names, group_indices = np.unique(groups, return_inverse=True)
    group_count = len(group_names)
    rng = np.random.default_rng(seed)
    for _ in range(_BOOTSTRAP_RESAMPLE_COUNT):
        group_weights = np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)
        yield group_weights[group_indices]


def compute_confidence_interval(bootstrap_samples: np.ndarray) -> tuple[float, float]:
    """Compute the 95% percentile confidence interval.

    Parameters
    ----------
    bootstrap_samples : np.ndarray of shape (resamples,)
        The value of a statistic in each resample.

    Returns
    -------
    lower, upper : float
        The 2.5th and 97.5th percentiles.
    """
    lower, upper = np.quantile(bootstrap_samples, [0.025, 0.975])
    return float(lower), float(upper)


def build_predictions(classes: tuple[str, ...], labels: np.ndarray, probabilities: np.ndarray) -> Predictions:
    """Build `Predictions` from string labels.

    Parameters
    ----------
    classes : tuple of str
        Sorted class names that include every value of `labels`.
    labels : np.ndarray of shape (rows,)
        The true class name of each row.
    probabilities : np.ndarray of shape (rows, len(classes))
        Predicted class probabilities.

    Returns
    -------
    Predictions
    """
    return Predictions(classes, np.searchsorted(classes, labels), probabilities)
