"""Evaluation protocols: how a corpus is split, and whether the result is speaker-independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mien.corpus.entries import Corpus, Finding, build_findings, format_count
from mien.datasets.dataset import Dataset
from mien.datasets.splits import Split, assign_speaker_folds, assign_stratified_folds, build_splits
from mien.errors import InputError
from mien.evaluation.columns import get_column_values
from mien.models.model import Model

_MAX_LEAVE_ONE_OUT_SPEAKERS = 12
_FOLD_COUNT = 5
_TRAINING_PARTITION_NAMES = {"train", "training", "dev", "devel", "val", "valid", "validation"}
_SPEAKER_DEPENDENT = "the result is speaker-dependent and does not hold for unseen speakers"


@dataclass(frozen=True)
class Protocol:
    """The description of an evaluation protocol."""

    description: str
    caveat: str = ""
    """Why the result may be speaker-dependent; empty if it is speaker-independent."""

    @property
    def is_speaker_independent(self) -> bool:
        """Whether the training and test sets are known to have no speaker in common."""
        return not self.caveat

    def format_with_caveat(self) -> str:
        """Return the description, followed by the caveat if there is one."""
        return f"{self.description}, but {self.caveat}" if self.caveat else self.description


class SplitPlan(NamedTuple):
    """The folds of a cross-validation."""

    splits: list[Split]
    protocol: Protocol
    findings: list[Finding]
    """The clips that belong to no fold."""


def validate_splits(dataset: Dataset, splits: Sequence[Split], description: str, corpus_name: str) -> None:
    """Raise `InputError`, quoting the protocol `description`, if a training set is too small to fit."""
    if dataset.ratings:
        if any(len(train_indices) < 2 for train_indices, _ in splits):
            raise InputError(corpus_name, f"with {description}, a training set has fewer than two clips")
    elif any(len(set(dataset.labels[train_indices])) < 2 for train_indices, _ in splits):
        cause = f"with {description}, a training set has fewer than two labels"
        raise InputError(corpus_name, f"{cause}; add clips, or speakers for each label")


def split_corpus(dataset: Dataset, fold_column: str | None, seed: int, corpus_name: str) -> SplitPlan:
    """Apply `split_by_column`, or `split_by_speaker` if `fold_column` is None."""
    if fold_column is None:
        return split_by_speaker(dataset, seed, corpus_name)
    return split_by_column(dataset, fold_column, corpus_name)


def split_by_speaker(dataset: Dataset, seed: int, corpus_name: str) -> SplitPlan:
    """Build speaker-independent folds: leave-one-speaker-out up to 12 speakers, otherwise five folds.

    Parameters
    ----------
    dataset : Dataset
        Rows without a speaker are skipped. With fewer than two speakers, all rows are split by
        recording or by clip, and the protocol has a caveat.
    seed : int
        The random seed of the fold assignment.
    corpus_name : str
        The name in error messages.

    Returns
    -------
    SplitPlan

    Raises
    ------
    InputError
        If a training set has fewer than two labels.
    """
    row_indices = np.flatnonzero(dataset.speakers != "")
    speakers = dataset.speakers[row_indices]
    speaker_count = len(set(speakers))
    if speaker_count < 2:
        reason = "has only one named speaker" if speaker_count else "has no speaker column"
        return _split_without_speakers(dataset, seed, corpus_name, f"the corpus {reason}")
    if speaker_count <= _MAX_LEAVE_ONE_OUT_SPEAKERS:
        folds, description = speakers, "leave-one-speaker-out"
    else:
        folds, description = (
            assign_speaker_folds(speakers, _FOLD_COUNT, seed),
            f"{_FOLD_COUNT} folds by speaker",
        )
    splits = build_subset_splits(row_indices, folds)
    validate_splits(dataset, splits, description, corpus_name)
    skipped_clips = dataset.columns["clip"][dataset.speakers == ""].tolist()
    message = "skipped {} without a speaker, which could leak a test speaker into the training set"
    return SplitPlan(splits, Protocol(description), build_findings("skipped", message, skipped_clips))


def _split_without_speakers(dataset: Dataset, seed: int, corpus_name: str, reason: str) -> SplitPlan:
    """Build folds by recording if recordings contain several clips, otherwise stratified folds by clip."""
    files = dataset.columns["file"]
    # Clips of one recording have the same speakers and acoustic conditions.
    if _FOLD_COUNT <= len(set(files)) < len(files):
        folds, unit = assign_speaker_folds(files, _FOLD_COUNT, seed), "recording"
    else:
        folds, unit = assign_stratified_folds(dataset.labels, _FOLD_COUNT, seed), "clip"
    splits = build_splits(folds)
    description = f"{len(splits)} folds by {unit}"
    validate_splits(dataset, splits, description, corpus_name)
    return SplitPlan(splits, Protocol(description, f"{reason}, so {_SPEAKER_DEPENDENT}"), [])


def split_by_column(dataset: Dataset, column: str, corpus_name: str) -> SplitPlan:
    """Build one fold per value of a column, or a single split if the values name train and test partitions.

    Parameters
    ----------
    dataset : Dataset
        Rows with an empty value are skipped.
    column : str
        A key from `resolve_column`.
    corpus_name : str
        The name in error messages.

    Returns
    -------
    SplitPlan
        Its protocol has a caveat unless the folds are known to be speaker-disjoint.

    Raises
    ------
    InputError
        If the column has fewer than two values, or a training set has fewer than two labels.
    """
    values = get_column_values(dataset, column)
    row_indices = np.flatnonzero(values != "")
    fold_names = set(values[row_indices])
    if len(fold_names) < 2:
        raise InputError(
            corpus_name, f"the fold column '{column}' needs at least 2 distinct values, got {len(fold_names)}"
        )
    splits = build_subset_splits(row_indices, values[row_indices])
    description = f"{len(fold_names)} folds by the column '{column}'"
    if fold_names - _TRAINING_PARTITION_NAMES == {"test"}:
        splits = [splits[sorted(fold_names).index("test")]]
        description = f"the test partition of the column '{column}'"
    validate_splits(dataset, splits, description, corpus_name)

    overlapping_speakers: set[str] = set()
    for train_indices, test_indices in splits:
        overlapping_speakers |= set(dataset.speakers[train_indices]) & set(dataset.speakers[test_indices])
    caveat = ""
    if (dataset.speakers[row_indices] == "").any():
        caveat = f"not every clip has a speaker: unless the folds are speaker-disjoint, {_SPEAKER_DEPENDENT}"
    elif overlapping_speakers:
        overlap = format_count(len(overlapping_speakers), "speaker")
        caveat = f"these folds put {overlap} in both the training and test sets, so {_SPEAKER_DEPENDENT}"
    skipped_clips = dataset.columns["clip"][values == ""].tolist()
    findings = build_findings("skipped", "skipped {} without a fold", skipped_clips)
    return SplitPlan(splits, Protocol(description, caveat), findings)


def build_subset_splits(row_indices: np.ndarray, folds: np.ndarray) -> list[Split]:
    """Build splits of the dataset rows `row_indices`, given the fold of each of those rows."""
    return [
        (row_indices[train_indices], row_indices[test_indices])
        for train_indices, test_indices in build_splits(folds)
    ]


def build_cross_corpus_protocol(training_corpora: Sequence[Corpus], test_corpus: Corpus) -> Protocol:
    """Describe training on some corpora and testing on another, with a caveat if speakers may overlap."""
    description = f"trained on {', '.join(corpus.name for corpus in training_corpora)}"
    caveats = (_describe_speaker_overlap(corpus, test_corpus) for corpus in training_corpora)
    return Protocol(description, next(filter(None, caveats), ""))


def build_leave_one_corpus_out_protocol(corpora: Sequence[Corpus]) -> Protocol:
    """Describe leaving out each corpus in turn, with a caveat if two corpora may have speakers in common."""
    for first, second in combinations(corpora, 2):
        if caveat := _describe_speaker_overlap(first, second):
            return Protocol("leave-one-corpus-out", f"in {first.name} and {second.name}, {caveat}")
    return Protocol("leave-one-corpus-out")


def _describe_speaker_overlap(first: Corpus, second: Corpus) -> str:
    """Describe why two corpora may have speakers in common, or return an empty string."""
    first_credits, second_credits = set(first.credits), set(second.credits)
    if first_credits != second_credits and first_credits.isdisjoint(second_credits):
        return ""  # Speaker IDs of a public corpus are local to that corpus.
    first_speakers = {entry.speaker.casefold() for entry in first.entries}
    second_speakers = {entry.speaker.casefold() for entry in second.entries}
    if "" in first_speakers | second_speakers:
        return f"not every clip has a speaker: if the corpora have speakers in common, {_SPEAKER_DEPENDENT}"
    if common_speakers := sorted(first_speakers & second_speakers):
        overlap = (
            f"both corpora name {format_count(len(common_speakers), 'speaker')}, such as {common_speakers[0]}"
        )
        return f"{overlap}: if these are the same people, {_SPEAKER_DEPENDENT}"
    return ""


def build_trained_model_protocol(model: Model, corpus: Corpus) -> Protocol:
    """Describe testing a trained model, with a caveat if its training data came from the same corpus."""
    caveat = ""
    if set(model.credits) & set(corpus.credits):
        overlap = "the model was trained on other clips of this corpus"
        caveat = f"{overlap}: if they have speakers in common, {_SPEAKER_DEPENDENT}"
    return Protocol("a trained model", caveat)
