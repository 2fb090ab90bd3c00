"""The audio experiment: accuracy against the number of PCA and LDA components."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from mien.corpus.entries import Corpus, format_count
from mien.corpus.known_corpora import includes_corpus_credit
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.splits import Split, assign_stratified_folds, build_splits
from mien.errors import InputError
from mien.evaluation.cross_validation import predict_out_of_fold
from mien.evaluation.metrics import Predictions
from mien.evaluation.prediction import ProbabilitiesByName, reindex_probabilities
from mien.evaluation.protocol import split_by_speaker, validate_splits
from mien.evaluation.reporting.elements import Cell, Plot, Table, format_percent
from mien.evaluation.reporting.report import Report
from mien.feature_sets.registry import get_feature_set
from mien.papers.claims import format_claim
from mien.papers.haq2008.plots import AudioCurves, draw_audio_curves
from mien.papers.haq2008.protocol import FOLD_COUNT, can_fit_lda
from mien.training.recipes.haq2008 import (
    SELECTED_FEATURE_COUNT,
    build_classifier,
    build_reducer,
    build_selector,
    duplicate_singleton_indices,
)

_REPETITION_COUNT = 10
_MAX_CLIPS_FOR_REPETITION = 500  # With more clips, the variance between seeds is small.
_REDUCTIONS = ("pca", "lda")
_TABLE_COMPONENT_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40)
_EMODB_SPEAKERS = ("11", "15")
_PUBLISHED_EMODB_ACCURACY = 0.676
_PUBLISHED_ACTOR_ACCURACIES = {"lda": 0.525, "pca": 0.408}
_PUBLISHED_FEATURE_COUNTS = {"pitch": 6, "energy": 18, "duration": 6, "mfcc": 10}


def run_audio_experiment(corpus: Corpus, dataset: Dataset, seed: int, execution: ExecutionOptions) -> Report:
    """Cross-validate on the `haq` features in `dataset`, with folds by clip and with folds by speaker.

    If `corpus` is EmoDB, the folds by clip use only the paper's two speakers.
    """
    has_paper_speakers = includes_corpus_credit("EmoDB", corpus.credits) and set(_EMODB_SPEAKERS) <= set(
        dataset.speakers
    )
    paper_set = (
        dataset.select_rows(np.isin(dataset.speakers, _EMODB_SPEAKERS)) if has_paper_speakers else dataset
    )
    repetition_count = _REPETITION_COUNT if len(paper_set) <= _MAX_CLIPS_FOR_REPETITION else 1
    repetitions = [
        build_splits(assign_stratified_folds(paper_set.labels, FOLD_COUNT, seed + index))
        for index in range(repetition_count)
    ]
    clip_splits = [split for splits in repetitions for split in splits]
    validate_splits(paper_set, clip_splits, f"{FOLD_COUNT} folds", corpus.name)
    speaker_plan = split_by_speaker(dataset, seed, corpus.name)
    execution.report_findings(speaker_plan.findings)
    if not (can_fit_lda(paper_set, clip_splits) and can_fit_lda(dataset, speaker_plan.splits)):
        raise InputError(corpus.name, "is too small for LDA: a training set has only one clip per label")

    features = np.asarray(paper_set.features["haq"], np.float64)
    selection_mask = build_selector().fit(features, paper_set.labels)[-1].get_support()
    selected_names = np.array(get_feature_set("haq").columns)[selection_mask].tolist()
    dependent_runs = _cross_validate(paper_set, repetitions, execution)
    preselected_runs = _cross_validate(paper_set, repetitions, execution, selection_mask)
    independent_runs = _cross_validate(dataset, [speaker_plan.splits], execution)
    dependent = _compute_curves(dependent_runs)
    preselected = _compute_curves(preselected_runs)
    independent = _compute_curves(independent_runs)
    # The protocol names are JSON keys.
    curves_by_protocol = {
        "the paper's protocol": dependent,
        "the same, but selected on all clips": preselected,
        "new speakers": independent,
    }
    lda_runs = [run[f"lda {len(dependent['lda'])}"] for run in dependent_runs]
    independent_lda = independent_runs[0][f"lda {len(independent['lda'])}"]

    data_description = "not the paper's data"
    if has_paper_speakers:
        data_description = "EmoDB's speakers 11 and 15, as in the paper, which counts 110"
    notes = [
        f"The paper's protocol is {FOLD_COUNT} folds by clip, which is speaker-dependent. It runs on "
        f"{format_count(len(paper_set), 'clip')}: {data_description}. Results are accuracies in percent, "
        f"averaged over {format_count(repetition_count, 'seed')}; the standard error over the folds of one "
        f"seed is about {format_percent(_compute_standard_error(lda_runs, repetitions))} points.",
        f"The {SELECTED_FEATURE_COUNT} features are selected on each training set; the paper leaves this "
        "unspecified. "
        f"Selection on all clips gives {format_percent(preselected['lda'][-1])} with LDA, against "
        f"{format_percent(dependent['lda'][-1])}. The best PCA component count is chosen on the test folds, "
        "as in the paper, so that result has an optimistic bias.",
        f"The 'new speakers' protocol uses all {len(dataset):,} clips and is "
        f"{speaker_plan.protocol.format_with_caveat()}. Covariances are regularised, and priors are equal. "
        "Durations come from phone labels where a clip has them.",
        _check_claim(dependent, has_paper_speakers),
    ]
    published_accuracy = _PUBLISHED_EMODB_ACCURACY if has_paper_speakers else None
    is_speaker_independent = speaker_plan.protocol.is_speaker_independent
    results = {
        "accuracy": float(dependent["lda"][-1]),
        "unweighted_accuracy": float(np.mean([predictions.unweighted_accuracy for predictions in lda_runs])),
        "paper_accuracy": published_accuracy,
        "clips": len(paper_set),
        "accuracy_by_seed": [predictions.accuracy for predictions in lda_runs],
        "new_speakers": independent_lda.summarize_accuracy() if is_speaker_independent else None,
        "curves": {
            protocol: {reduction: accuracies.tolist() for reduction, accuracies in curves.items()}
            for protocol, curves in curves_by_protocol.items()
        },
        "selected": selected_names,
    }
    tables = [
        _build_summary_table(curves_by_protocol),
        _build_component_table(dependent, independent),
        _build_selection_table(selected_names),
    ]
    draw_dependent = partial(draw_audio_curves, curves=dependent, published_accuracy=published_accuracy)
    plots = [
        Plot("Audio, paper's protocol", draw_dependent, (5.5, 3.5)),
        Plot("Audio, new speakers", partial(draw_audio_curves, curves=independent), (5.5, 3.5)),
    ]
    title = f"Haq, Jackson and Edge 2008 on {corpus.name}"
    return Report(title, notes, tables, plots, results, speaker_plan.findings)


def _cross_validate(
    dataset: Dataset,
    repetitions: Sequence[Sequence[Split]],
    execution: ExecutionOptions,
    selection_mask: np.ndarray | None = None,
) -> list[dict[str, Predictions]]:
    """Return the predictions of each repetition, using only the features in `selection_mask` if given."""
    fit_and_predict = partial(_fit_and_predict, classes=dataset.classes, selection_mask=selection_mask)
    return [
        predict_out_of_fold(dataset, splits, fit_and_predict, execution).predictions for splits in repetitions
    ]


def _fit_and_predict(
    training_set: Dataset, test_set: Dataset, classes: Sequence[str], selection_mask: np.ndarray | None
) -> ProbabilitiesByName:
    """Predict `test_set` for every reduction and component count, under keys such as "lda 6"."""
    X_train = np.asarray(training_set.features["haq"], np.float64)
    X_test = np.asarray(test_set.features["haq"], np.float64)
    y_train = training_set.labels
    if selection_mask is not None:
        X_train, X_test = X_train[:, selection_mask], X_test[:, selection_mask]
    fitted_selector = build_selector().fit(X_train, y_train)
    X_train, X_test = fitted_selector.transform(X_train), fitted_selector.transform(X_test)
    row_indices = duplicate_singleton_indices(y_train)
    probabilities = {}
    for reduction in _REDUCTIONS:
        fitted_reducer = build_reducer(reduction).fit(X_train[row_indices], y_train[row_indices])
        train_components, test_components = (
            fitted_reducer.transform(X_train),
            fitted_reducer.transform(X_test),
        )
        max_component_count = min(train_components.shape[1], len(X_train) - 1)
        for component_count in range(1, max_component_count + 1):
            fitted_classifier = build_classifier().fit(train_components[:, :component_count], y_train)
            probabilities[f"{reduction} {component_count}"] = reindex_probabilities(
                fitted_classifier.predict_proba(test_components[:, :component_count]),
                training_set.classes,
                classes,
            )
    return probabilities


def _compute_curves(runs: Sequence[Mapping[str, Predictions]]) -> AudioCurves:
    """Average the accuracy over `runs`, for the component counts that all of them have."""
    common_names = [name for name in runs[0] if all(name in run for run in runs)]
    curves = {}
    for reduction in _REDUCTIONS:
        names = [name for name in common_names if name.startswith(reduction)]
        curves[reduction] = np.array([np.mean([run[name].accuracy for run in runs]) for name in names])
    return curves


def _compute_standard_error(runs: Sequence[Predictions], repetitions: Sequence[Sequence[Split]]) -> float:
    """Compute the standard error of the accuracy over the folds, averaged over the repetitions."""
    fold_stds = [
        predictions.compute_fold_accuracies(splits).std(ddof=1)
        for predictions, splits in zip(runs, repetitions, strict=True)
    ]
    return float(np.mean(fold_stds)) / FOLD_COUNT**0.5


def _check_claim(curves: AudioCurves, has_paper_speakers: bool) -> str:
    """Check the published accuracy on the paper's speakers, or otherwise that LDA outperforms PCA."""
    lda_accuracy, pca_accuracy = float(curves["lda"][-1]), float(curves["pca"].max())
    evidence = f"LDA gives {format_percent(lda_accuracy)}, and PCA at best {format_percent(pca_accuracy)}"
    if has_paper_speakers:
        return format_claim(
            f"LDA and PCA both reach {format_percent(_PUBLISHED_EMODB_ACCURACY)} on these speakers",
            is_supported=min(lda_accuracy, pca_accuracy) >= _PUBLISHED_EMODB_ACCURACY,
            evidence=evidence,
        )
    return format_claim("LDA outperforms PCA", is_supported=lda_accuracy > pca_accuracy, evidence=evidence)


def _build_summary_table(curves_by_protocol: Mapping[str, AudioCurves]) -> Table:
    """Build a table of the accuracy with all LDA components and with the best PCA component count."""
    rows: list[list[Cell]] = []
    for protocol, curves in curves_by_protocol.items():
        lda_curve, pca_curve = curves["lda"], curves["pca"]
        best_pca_count = int(pca_curve.argmax()) + 1
        rows.append([protocol, float(lda_curve[-1]), len(lda_curve), float(pca_curve.max()), best_pca_count])
    emodb_accuracy, actor_accuracies = _PUBLISHED_EMODB_ACCURACY, _PUBLISHED_ACTOR_ACCURACIES
    rows.append(["published, EmoDB speakers 11 and 15", emodb_accuracy, 6, emodb_accuracy, None])
    rows.append(["published, the paper's actor", actor_accuracies["lda"], 6, actor_accuracies["pca"], 18])
    return Table("Accuracy from audio", ["", "LDA", "components", "best PCA", "components"], rows)


def _build_component_table(dependent: AudioCurves, independent: AudioCurves) -> Table:
    """Build a table of the accuracy by component count under both protocols."""
    curves = [dependent["lda"], dependent["pca"], independent["lda"], independent["pca"]]
    rows: list[list[Cell]] = []
    for count in _TABLE_COMPONENT_COUNTS:
        if count <= max(map(len, curves)):
            accuracies = [float(curve[count - 1]) if count <= len(curve) else None for curve in curves]
            rows.append([count, *accuracies])
    columns = ["components", "LDA", "PCA", "LDA, new speakers", "PCA, new speakers"]
    return Table("Accuracy by the number of components", columns, rows)


def _build_selection_table(selected_names: Sequence[str]) -> Table:
    """Build a table of the number of selected features in each feature group."""
    selected_counts = Counter(name.split("_")[1] for name in selected_names)
    rows: list[list[Cell]] = [
        [group.replace("mfcc", "spectral"), selected_counts[group], published_count]
        for group, published_count in _PUBLISHED_FEATURE_COUNTS.items()
    ]
    return Table("Features selected on all clips", ["group", "reproduced", "published"], rows)
