"""Leave-one-corpus-out cross-validation, and the train-by-test matrix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien.corpus.entries import Finding, format_count
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.splits import Split
from mien.errors import InputError
from mien.evaluation.cross_validation import cross_validate
from mien.evaluation.metrics import Predictions
from mien.evaluation.outcome import TransferMatrix
from mien.evaluation.prediction import ALL_MODALITIES, reindex_probabilities
from mien.evaluation.protocol import split_by_speaker
from mien.training.recipes.recipe import Recipe


def get_corpus_names(dataset: Dataset) -> list[str]:
    """Return the distinct corpus names of `dataset`, in order of appearance."""
    return list(dict.fromkeys(dataset.corpora.tolist()))


def clear_unnamed_speakers(dataset: Dataset) -> Dataset:
    """Empty the speaker names that consist only of the corpus prefix, which merging corpora adds."""
    is_unnamed = dataset.speakers == np.strings.add(dataset.corpora, ": ")
    return replace(dataset, speakers=np.where(is_unnamed, "", dataset.speakers))


def split_by_corpus(dataset: Dataset) -> tuple[list[Split], list[Finding]]:
    """Build one fold per corpus, which tests the clips whose label the other corpora have.

    Parameters
    ----------
    dataset : Dataset
        Rows of several corpora.

    Returns
    -------
    splits : list of Split
    findings : list of Finding
        The clips and corpora that are used only for training.

    Raises
    ------
    InputError
        If no corpus has two labels in common with the others.
    """
    splits, findings = [], []
    for name in get_corpus_names(dataset):
        is_left_out = dataset.corpora == name
        is_testable = is_left_out & np.isin(dataset.labels, dataset.labels[~is_left_out])
        if len(set(dataset.labels[is_testable])) < 2:
            message = f"{name}: not tested, because fewer than two of its labels are in the other corpora"
            findings.append(Finding("skipped", message))
            continue
        splits.append((np.flatnonzero(~is_left_out), np.flatnonzero(is_testable)))
        if untested_labels := dataset.labels[is_left_out & ~is_testable].tolist():
            clips = f"{format_count(len(untested_labels), 'clip')} labelled"
            label_names = ", ".join(sorted(set(untested_labels)))
            message = f"{name}: did not test {clips} {label_names}, which the other corpora lack"
            findings.append(Finding("skipped", message))
    if not splits:
        cause = "no corpus has two labels in common with the others, so none can be left out and tested"
        raise InputError(", ".join(get_corpus_names(dataset)), cause)
    return splits, findings


def restrict_to_own_labels(predictions: Predictions, corpora: np.ndarray) -> Predictions:
    """Renormalize each row's probabilities over the true labels of its corpus, which `corpora` names."""
    probabilities = np.zeros_like(predictions.probabilities)
    for name in np.unique(corpora):
        rows = np.flatnonzero(corpora == name)
        class_indices = np.unique(predictions.y_true[rows])
        own_labels = [predictions.classes[index] for index in class_indices]
        probabilities[np.ix_(rows, class_indices)] = reindex_probabilities(
            predictions.probabilities[rows], predictions.classes, own_labels
        )
    return replace(predictions, probabilities=probabilities)


def compute_transfer_matrix(
    recipe: Recipe, dataset: Dataset, seed: int, execution: ExecutionOptions
) -> TransferMatrix:
    """Compute the UAR of training on each corpus alone and testing on each corpus.

    Parameters
    ----------
    recipe : Recipe
    dataset : Dataset
        Rows of several corpora, with the features of `recipe`.
    seed : int
        The random seed of the folds and the fits.
    execution : ExecutionOptions

    Returns
    -------
    TransferMatrix
        A pair of corpora is scored among its common labels. The diagonal is cross-validated by speaker.
    """
    names = get_corpus_names(dataset)
    matrix: TransferMatrix = {name: dict.fromkeys(names) for name in names}
    splits = _build_single_corpus_splits(dataset, names)
    if splits:
        row_indices, predictions = cross_validate(recipe, dataset, list(splits.values()), seed, execution)
        test_names = dataset.corpora[row_indices]
        training_names = np.repeat(list(splits), [len(test) for _, test in splits.values()])
        for training_name, test_name in set(zip(training_names.tolist(), test_names.tolist(), strict=True)):
            is_pair = (training_names == training_name) & (test_names == test_name)
            pair = restrict_to_own_labels(
                predictions[ALL_MODALITIES].select_rows(is_pair), test_names[is_pair]
            )
            if len(set(pair.y_true)) > 1:
                matrix[training_name][test_name] = pair.unweighted_accuracy
    for name in names:
        corpus_rows = clear_unnamed_speakers(dataset.select_rows(dataset.corpora == name))
        matrix[name][name] = _compute_within_corpus_uar(recipe, corpus_rows, seed, execution)
    return matrix


def _build_single_corpus_splits(dataset: Dataset, names: Sequence[str]) -> dict[str, Split]:
    """Build, by corpus name, a split that trains on that corpus and tests its labels in the others."""
    splits = {}
    for name in names:
        is_training = dataset.corpora == name
        is_test = ~is_training & np.isin(dataset.labels, dataset.labels[is_training])
        if len(set(dataset.labels[is_test])) > 1:
            splits[name] = (np.flatnonzero(is_training), np.flatnonzero(is_test))
    return splits


def _compute_within_corpus_uar(
    recipe: Recipe, dataset: Dataset, seed: int, execution: ExecutionOptions
) -> float | None:
    """Cross-validate on one corpus, or return None if it has no speaker-independent folds."""
    splits = split_within_corpus(dataset, seed)
    if not splits:
        return None
    _, predictions = cross_validate(recipe, dataset, splits, seed, execution)
    return predictions[ALL_MODALITIES].unweighted_accuracy


def split_within_corpus(dataset: Dataset, seed: int) -> list[Split]:
    """Build the speaker-independent folds of one corpus, or none if it has no such folds."""
    try:
        plan = split_by_speaker(dataset, seed, dataset.corpora[0])
    except InputError:
        return []
    return plan.splits if plan.protocol.is_speaker_independent else []
