"""Out-of-fold predictions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.splits import Split
from mien.evaluation.metrics import Predictions, build_predictions
from mien.evaluation.prediction import ProbabilitiesByName, predict_dataset
from mien.runtime.parallel import ordered_map
from mien.training.recipes.recipe import Recipe

# Each fold copies the features, so above this size the folds run sequentially.
_MAX_PARALLEL_FEATURE_BYTES = 1 << 28


class OutOfFoldPredictions(NamedTuple):
    """The concatenated test-set predictions of all folds."""

    row_indices: np.ndarray
    """The dataset row of each prediction."""
    predictions: dict[str, Predictions]
    """Keyed by system name. A system that is missing from any fold is omitted."""


def predict_out_of_fold(
    dataset: Dataset,
    splits: Sequence[Split],
    fit_and_predict: Callable[[Dataset, Dataset], ProbabilitiesByName],
    execution: ExecutionOptions,
) -> OutOfFoldPredictions:
    """Fit on the training set of each split and predict its test set.

    Parameters
    ----------
    dataset : Dataset
        The rows to split.
    splits : sequence of Split
        Training and test row indices of each fold.
    fit_and_predict : callable
        Takes the training set and the test set, whose labels are removed. Returns probabilities
        of shape (test rows, len(dataset.classes)) for each system.
    execution : ExecutionOptions
        The job count, and a progress callback that is called after each fold.

    Returns
    -------
    OutOfFoldPredictions
        Predictions in the order of `splits`.
    """
    fold_outputs = run_folds(dataset, splits, fit_and_predict, execution)
    row_indices = np.concatenate([test_indices for _, test_indices in splits])
    predictions = {}
    for name in fold_outputs[0]:
        if all(name in fold_output for fold_output in fold_outputs):
            probabilities = np.vstack([fold_output[name] for fold_output in fold_outputs])
            predictions[name] = build_predictions(dataset.classes, dataset.labels[row_indices], probabilities)
    return OutOfFoldPredictions(row_indices, predictions)


def run_folds[Output](
    dataset: Dataset,
    splits: Sequence[Split],
    fit_and_predict: Callable[[Dataset, Dataset], Output],
    execution: ExecutionOptions,
) -> list[Output]:
    """Call `fit_and_predict` with the training set and the unlabelled test set of each split, in parallel."""

    def run_fold(split: Split) -> Output:
        train_indices, test_indices = split
        return fit_and_predict(
            dataset.select_rows(train_indices), dataset.select_rows(test_indices).remove_labels()
        )

    feature_bytes = sum(getattr(batch, "nbytes", 0) for batch in dataset.features.values())
    job_count = 1 if feature_bytes > _MAX_PARALLEL_FEATURE_BYTES else execution.jobs
    fold_outputs: list[Output] = []
    for fold_output in ordered_map(run_fold, splits, jobs=job_count):
        fold_outputs.append(fold_output)
        if execution.progress:
            execution.progress(len(fold_outputs), len(splits))
    return fold_outputs


def cross_validate(
    recipe: Recipe, dataset: Dataset, splits: Sequence[Split], seed: int, execution: ExecutionOptions
) -> OutOfFoldPredictions:
    """Cross-validate a recipe.

    Parameters
    ----------
    recipe : Recipe
        Fitted once per fold.
    dataset : Dataset
        Rows with the features that `recipe` requires.
    splits : sequence of Split
        Training and test row indices of each fold.
    seed : int
        The random seed of every fit.
    execution : ExecutionOptions
        The job count and the progress callback.

    Returns
    -------
    OutOfFoldPredictions
        Predictions with the keys of `predict_dataset`.
    """
    classes = dataset.classes

    def fit_and_predict(training_set: Dataset, test_set: Dataset) -> ProbabilitiesByName:
        return predict_dataset(recipe.fit(training_set, seed), test_set, classes)

    return predict_out_of_fold(dataset, splits, fit_and_predict, execution)
