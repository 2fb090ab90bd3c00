"""Meudt and Schwenker 2014: five features in three representations, and their ensembles."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mien.corpus.entries import Corpus, Entry
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import load_dataset
from mien.datasets.splits import Split, assign_stratified_folds, build_splits
from mien.evaluation.cross_validation import predict_out_of_fold
from mien.evaluation.metrics import Predictions
from mien.evaluation.prediction import ProbabilitiesByName, reindex_probabilities
from mien.evaluation.protocol import split_by_speaker, validate_splits
from mien.evaluation.reporting.elements import Cell, Plot, Table, format_percent
from mien.evaluation.reporting.plots import build_confusion_plot, draw_bar_chart
from mien.evaluation.reporting.report import Report
from mien.feature_sets.clip_loader import load_clip
from mien.papers.claims import format_claim
from mien.training.recipes.meudt2014 import (
    ENSEMBLE_FEATURE_SETS,
    MAX_TRAINING_FRAMES,
    REPRESENTATIONS,
    build_feature_keys,
    fit_members,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type _PredictionsBySystem = Mapping[str, Predictions]
"""Keyed by ensemble name, or by "FEATURE REPRESENTATION" for a single SVM. The keys appear in the JSON."""

_FOLD_COUNT = 10
_FEATURE_TITLES = {
    "mfcc": "MFCC",
    "modulation": "modulation",
    "lpc": "LPC",
    "rasta-plp": "RASTA-PLP",
    "eac": "EAC",
}
# The paper's Table 1, in the order of REPRESENTATIONS: voting, mean, variance.
_PUBLISHED_FEATURE_ACCURACIES = {
    "mfcc": (0.247, 0.256, 0.228),
    "modulation": (0.284, 0.280, 0.251),
    "lpc": (0.219, 0.206, 0.206),
    "rasta-plp": (0.228, 0.199, 0.291),
    "eac": (0.292, 0.307, 0.307),
}
_EAC_MEAN = "eac mean"
_MAIN_ENSEMBLE = "EAC and modulation"
_FULL_ENSEMBLE = "all five features"
_CITED_ENSEMBLE = "modulation and RASTA-PLP"
_ENSEMBLE_FEATURES = {
    _MAIN_ENSEMBLE: ENSEMBLE_FEATURE_SETS,
    _FULL_ENSEMBLE: tuple(_FEATURE_TITLES),
    _CITED_ENSEMBLE: ("modulation", "rasta-plp"),
}
# The published accuracy of each system, and the data that it was measured on.
_PUBLISHED_SYSTEM_RESULTS = {
    _EAC_MEAN: (0.37, "AFEW test set"),
    _MAIN_ENSEMBLE: (0.401, "AFEW test set"),
    _FULL_ENSEMBLE: (0.401, "AFEW test set"),
    _CITED_ENSEMBLE: (0.79, "EmoDB, cited"),
}


def run_experiment(corpus: Corpus, seed: int, execution: ExecutionOptions) -> Report:
    """Cross-validate the 15 SVMs and their ensembles, with folds by clip and with folds by speaker."""
    loaded = load_dataset(
        [corpus], {"voice": build_feature_keys(list(_FEATURE_TITLES))}, execution, keep_silence=True
    )
    dataset = loaded.dataset
    clip_splits = build_splits(assign_stratified_folds(dataset.labels, _FOLD_COUNT, seed))
    validate_splits(dataset, clip_splits, f"{_FOLD_COUNT} folds", corpus.name)
    speaker_plan = split_by_speaker(dataset, seed, corpus.name)
    execution.report_findings(speaker_plan.findings)
    fit_and_predict = partial(_fit_and_predict, classes=dataset.classes, seed=seed)
    dependent = predict_out_of_fold(dataset, clip_splits, fit_and_predict, execution).predictions
    independent = predict_out_of_fold(dataset, speaker_plan.splits, fit_and_predict, execution).predictions

    notes = [
        f"The paper's data, film clips of AFEW 4.0, are not public. This corpus has {len(dataset):,} clips "
        f"of {len(dataset.classes)} labels, so compare the ranking of the features, not their accuracies.",
        f"The paper's protocol is {len(clip_splits)} folds by clip, which is speaker-dependent here. "
        f"The 'new speakers' protocol is {speaker_plan.protocol.format_with_caveat()}.",
        f"C and gamma are tuned on each training set. Each per-frame SVM is trained on about "
        f"{MAX_TRAINING_FRAMES:,} frames, sampled evenly from the clips. Results are accuracies in percent.",
        *_check_claims(dependent, independent),
        "The paper reports 40.1 both for the six SVMs of EAC and modulation and for all five features.",
    ]
    tables = [
        _build_feature_table("Accuracy with the paper's protocol (SD over folds)", dependent, clip_splits),
        _build_feature_table("Accuracy on new speakers (SD over folds)", independent, speaker_plan.splits),
        _build_ensemble_table(dependent, independent),
    ]
    example_entry = next(entry for entry in corpus.entries if entry.name == dataset.columns["clip"][0])
    plots = [
        Plot("The paper's protocol", partial(_draw_feature_accuracies, predictions=dependent), (5.5, 3.5)),
        Plot("New speakers", partial(_draw_feature_accuracies, predictions=independent), (5.5, 3.5)),
        build_confusion_plot("Confusion matrix of the EAC mean, paper's protocol", dependent[_EAC_MEAN]),
        build_confusion_plot(
            f"Confusion matrix of {_MAIN_ENSEMBLE}, new speakers", independent[_MAIN_ENSEMBLE]
        ),
        Plot("Features of one clip", partial(_draw_clip_features, entry=example_entry), (15, 10)),
    ]
    results = {
        "accuracy": dependent[_MAIN_ENSEMBLE].accuracy,
        "unweighted_accuracy": dependent[_MAIN_ENSEMBLE].unweighted_accuracy,
        "paper_protocol": _summarize_systems(dependent),
        "new_speakers": _summarize_systems(independent)
        if speaker_plan.protocol.is_speaker_independent
        else None,
    }
    title = f"Meudt and Schwenker 2014 on {corpus.name}"
    return Report(title, notes, tables, plots, results, [*loaded.findings, *speaker_plan.findings])


def _fit_and_predict(
    training_set: Dataset, test_set: Dataset, classes: Sequence[str], seed: int
) -> ProbabilitiesByName:
    """Predict `test_set` with each SVM, and with each ensemble by averaging its members' probabilities."""
    probabilities = {}
    for (feature, representation), graph in fit_members(training_set, list(_FEATURE_TITLES), seed).items():
        probabilities[f"{feature} {representation}"] = reindex_probabilities(
            graph.run(test_set.features), training_set.classes, classes
        )
    for ensemble, features in _ENSEMBLE_FEATURES.items():
        probabilities[ensemble] = np.mean([probabilities[name] for name in _list_members(features)], axis=0)
    return probabilities


def _list_members(features: Sequence[str]) -> list[str]:
    """List the system names of the SVMs for every representation of `features`."""
    return [f"{feature} {representation}" for feature in features for representation in REPRESENTATIONS]


def _summarize_systems(predictions: _PredictionsBySystem) -> dict[str, dict[str, float]]:
    """Summarize the accuracy of each system."""
    return {name: predictions[name].summarize_accuracy() for name in predictions}


def _check_claims(dependent: _PredictionsBySystem, independent: _PredictionsBySystem) -> list[str]:
    """Compare each of the paper's claims with the speaker-dependent results."""
    best_features = {
        representation: _find_best_feature(dependent, representation) for representation in REPRESENTATIONS
    }
    best_feature_list = ", ".join(
        f"{_FEATURE_TITLES[feature]} for {representation}"
        for representation, feature in best_features.items()
    )
    ensemble_accuracy, member_accuracy = _compare_ensemble_to_members(dependent)
    independent_comparison = " against ".join(map(format_percent, _compare_ensemble_to_members(independent)))
    return [
        format_claim(
            "EAC outperforms the other features in every representation",
            is_supported=set(best_features.values()) == {"eac"},
            evidence=f"the best are {best_feature_list}",
        ),
        format_claim(
            "the ensemble of six outperforms each of its members",
            is_supported=ensemble_accuracy > member_accuracy,
            evidence=f"{format_percent(ensemble_accuracy)} against {format_percent(member_accuracy)} for the "
            f"best member, and {independent_comparison} on new speakers",
        ),
    ]


def _find_best_feature(predictions: _PredictionsBySystem, representation: str) -> str:
    """Return the feature with the highest accuracy in `representation`."""
    return max(_FEATURE_TITLES, key=lambda feature: predictions[f"{feature} {representation}"].accuracy)


def _compare_ensemble_to_members(predictions: _PredictionsBySystem) -> tuple[float, float]:
    """Return the accuracies of the main ensemble and of its best member."""
    member_accuracies = [predictions[name].accuracy for name in _list_members(ENSEMBLE_FEATURE_SETS)]
    return predictions[_MAIN_ENSEMBLE].accuracy, max(member_accuracies)


def _build_feature_table(title: str, predictions: _PredictionsBySystem, splits: Sequence[Split]) -> Table:
    """Build the paper's Table 1: accuracy by feature and representation, next to the published values."""

    def format_accuracy(name: str) -> str:
        fold_std = predictions[name].compute_fold_accuracies(splits).std(ddof=1)
        return f"{format_percent(predictions[name].accuracy)} ({format_percent(fold_std)})"

    rows: list[list[Cell]] = [
        [
            feature_title,
            *map(format_accuracy, _list_members([feature])),
            *_PUBLISHED_FEATURE_ACCURACIES[feature],
        ]
        for feature, feature_title in _FEATURE_TITLES.items()
    ]
    published_columns = [f"published {representation}" for representation in REPRESENTATIONS]
    return Table(title, ["feature", *REPRESENTATIONS, *published_columns], rows)


def _build_ensemble_table(dependent: _PredictionsBySystem, independent: _PredictionsBySystem) -> Table:
    """Build a table of each ensemble's accuracy and UAR under both protocols."""
    rows: list[list[Cell]] = []
    for name, published_result in _PUBLISHED_SYSTEM_RESULTS.items():
        row: list[Cell] = ["EAC mean only" if name == _EAC_MEAN else name]
        for predictions in (dependent[name], independent[name]):
            row += [predictions.accuracy, predictions.unweighted_accuracy]
        rows.append([*row, *published_result])
    columns = ["", "paper's protocol", "UAR", "new speakers", "UAR", "published", "published on"]
    return Table("Ensembles (summed probabilities of three SVMs per feature)", columns, rows)


def _draw_feature_accuracies(figure: Figure, predictions: _PredictionsBySystem) -> None:
    """Draw a bar chart of accuracy by feature and representation."""
    rows: list[list[Cell]] = []
    for feature, feature_title in _FEATURE_TITLES.items():
        accuracies = [predictions[name].accuracy for name in _list_members([feature])]
        rows.append([feature_title, *accuracies])
    draw_bar_chart(figure, Table("", ["feature", *REPRESENTATIONS], rows), ylabel="accuracy (%)")


def _draw_clip_features(figure: Figure, entry: Entry) -> None:
    """Draw the paper's feature plots for one clip."""
    # Deferred, because importing Matplotlib is slow.
    from mien.extraction.plot import draw_features

    draw_features(figure, load_clip(entry.file, start=entry.start, end=entry.end, channel=entry.channel))
