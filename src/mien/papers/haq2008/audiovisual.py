"""The audiovisual experiment: facial markers, and four levels of fusion with the audio features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mien.corpus.entries import format_count
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.splits import Split, assign_stratified_folds
from mien.errors import InputError
from mien.evaluation.cross_validation import predict_out_of_fold
from mien.evaluation.prediction import ProbabilitiesByName, reindex_probabilities
from mien.evaluation.protocol import build_subset_splits, split_by_speaker
from mien.evaluation.reporting.elements import Cell, Plot, Table, format_percent
from mien.evaluation.reporting.report import Report
from mien.face.markers import MARKER_INDICES, MARKER_REGIONS
from mien.learn.fusion import LevelFusion
from mien.papers.claims import format_claim
from mien.papers.haq2008.plots import FusionCurves, draw_fusion_curves, draw_selected_markers
from mien.papers.haq2008.protocol import FOLD_COUNT, can_fit_lda
from mien.training.recipes.haq2008 import build_classifier, build_reducer, build_selector


@dataclass(frozen=True)
class _System:
    """A unimodal or fused system of the paper, with its published accuracies."""

    views: tuple[str, ...]
    """Keys of `_build_views`. Features are selected separately in each view."""
    fusion_level: str
    published_lda_accuracy: float
    published_pca_accuracy: float | None


# The system and protocol names are JSON keys.
_SYSTEMS = {
    "audio": _System(("audio",), "features", 0.525, 0.408),
    "visual": _System(("visual",), "features", 0.983, 0.975),
    "fused: features": _System(("both",), "features", 0.983, 0.875),
    "fused: after selection": _System(("audio", "visual"), "selection", 0.95, None),
    "fused: after reduction": _System(("audio", "visual"), "reduction", 0.983, 0.967),
    "fused: decision": _System(("audio", "visual"), "decision", 0.983, 0.967),
}
_WITHIN_ACTOR = "within each actor"
_ACROSS_ACTORS = "across actors"
_REDUCTIONS = ("lda", "pca")
_COMPONENT_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 14, 18, 22, 30, 40)
_PUBLISHED_FEATURE_COUNTS = {"upper": 14, "middle": 14, "lower": 12}


def add_audiovisual_results(report: Report, dataset: Dataset, seed: int, execution: ExecutionOptions) -> None:
    """Append the fusion results to `report`. Every row of `dataset` has `haq` and `markers` features."""
    splits_by_protocol = {
        _WITHIN_ACTOR: _split_within_actors(dataset, seed),
        _ACROSS_ACTORS: _split_across_actors(dataset, seed),
    }
    curves_by_protocol = {
        protocol: _compute_curves(dataset, splits, execution)
        for protocol, splits in splits_by_protocol.items()
        if splits
    }
    if not curves_by_protocol:
        report.notes.append("The fusion experiment is skipped: too few clips have both a voice and a face.")
        return
    landmark_origin = "the corpus's landmarks" if dataset.columns["landmarks"].any() else "tracked landmarks"
    report.notes.append(
        f"The fusion tables use {format_count(len(dataset), 'clip')}, with {landmark_origin} in place of "
        f"painted markers. '{_WITHIN_ACTOR.capitalize()}' is the paper's protocol, {FOLD_COUNT} folds of one "
        f"actor's clips at a time, and is speaker-dependent; '{_ACROSS_ACTORS}' is speaker-independent. "
        "The published results are for the paper's actor. Features are selected on each training set."
    )
    for protocol, curves in curves_by_protocol.items():
        report.notes += _check_claims(protocol, curves)
        report.tables.append(_build_fusion_table(protocol, curves))
        report.plots.append(Plot(f"Fusion {protocol}", partial(draw_fusion_curves, curves=curves), (10, 5.5)))
    report.results["fusion"] = curves_by_protocol

    markers = np.asarray(dataset.features["markers"], np.float64)
    selection_mask = (
        build_selector().fit(markers, dataset.labels)[-1].get_support().reshape(2, len(MARKER_INDICES), 2)
    )
    mean_positions = markers.mean(axis=0).reshape(selection_mask.shape)[0]
    report.tables.append(_build_region_table(selection_mask))
    draw = partial(draw_selected_markers, positions=mean_positions, selection_mask=selection_mask)
    report.plots.append(Plot("Markers selected on all clips", draw, (8, 5.0)))


def _split_within_actors(dataset: Dataset, seed: int) -> list[Split]:
    """Build folds by clip within each speaker that has enough clips for LDA."""
    splits = []
    for speaker in np.unique(dataset.speakers):
        row_indices = np.flatnonzero(dataset.speakers == speaker)
        folds = assign_stratified_folds(dataset.labels[row_indices], FOLD_COUNT, seed)
        speaker_splits = build_subset_splits(row_indices, folds)
        if can_fit_lda(dataset, speaker_splits):
            splits += speaker_splits
    return splits


def _split_across_actors(dataset: Dataset, seed: int) -> list[Split]:
    """Build speaker-independent folds, or none if `dataset` has too few speakers or clips."""
    if len(set(dataset.speakers) - {""}) < 2:
        return []
    try:
        splits = split_by_speaker(dataset, seed, corpus_name="").splits
    except InputError:
        return []
    return splits if can_fit_lda(dataset, splits) else []


def _compute_curves(dataset: Dataset, splits: Sequence[Split], execution: ExecutionOptions) -> FusionCurves:
    """Cross-validate every system, reduction and component count."""
    fit_and_predict = partial(_fit_and_predict, classes=dataset.classes)
    predictions = predict_out_of_fold(dataset, splits, fit_and_predict, execution).predictions
    curves: dict[str, dict[str, dict[int, float]]] = {name: {} for name in _SYSTEMS}
    for name in _SYSTEMS:
        for reduction in _REDUCTIONS:
            keys = {count: f"{name} {reduction} {count}" for count in _COMPONENT_COUNTS}
            curves[name][reduction] = {
                count: predictions[key].accuracy for count, key in keys.items() if key in predictions
            }
    return curves


def _build_views(dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the audio, visual and concatenated feature matrices."""
    audio = np.asarray(dataset.features["haq"], np.float64)
    visual = np.asarray(dataset.features["markers"], np.float64)
    return {"audio": audio, "visual": visual, "both": np.hstack([audio, visual])}


def _fit_and_predict(training_set: Dataset, test_set: Dataset, classes: Sequence[str]) -> ProbabilitiesByName:
    """Predict `test_set` for every system, reduction and component count, under keys like "audio lda 6"."""
    train_views, test_views = _build_views(training_set), _build_views(test_set)
    y_train = training_set.labels
    # Feature selection dominates the run time, so it runs once per view and not once per system.
    for view in train_views:
        fitted_selector = build_selector().fit(train_views[view], y_train)
        train_views[view] = fitted_selector.transform(train_views[view])
        test_views[view] = fitted_selector.transform(test_views[view])
    probabilities = {}
    for name, system in _SYSTEMS.items():
        X_train = np.hstack([train_views[view] for view in system.views])
        X_test = np.hstack([test_views[view] for view in system.views])
        view_columns = np.split(np.arange(X_train.shape[1]), len(system.views))
        for reduction in _REDUCTIONS:
            fusion = LevelFusion(
                view_columns,
                level=system.fusion_level,
                reducer=build_reducer(reduction),
                classifier=build_classifier(),
            )
            outputs = fusion.predict_proba_by_components(X_train, y_train, X_test, _COMPONENT_COUNTS)
            for count, output in outputs.items():
                key = f"{name} {reduction} {count}"
                probabilities[key] = reindex_probabilities(output, training_set.classes, classes)
    return probabilities


def _get_full_lda_accuracy(system_curves: Mapping[str, Mapping[int, float]]) -> float:
    """Return a system's accuracy with the largest number of LDA components."""
    return system_curves["lda"][max(system_curves["lda"])]


def _check_claims(protocol: str, curves: FusionCurves) -> list[str]:
    """Compare each of the paper's claims with the results under `protocol`."""
    accuracies = {name: _get_full_lda_accuracy(system_curves) for name, system_curves in curves.items()}
    early_accuracy = (accuracies["fused: features"] + accuracies["fused: after selection"]) / 2
    late_accuracy = (accuracies["fused: after reduction"] + accuracies["fused: decision"]) / 2
    lda_accuracy = float(np.mean(list(accuracies.values())))
    pca_accuracy = float(np.mean([max(system_curves["pca"].values()) for system_curves in curves.values()]))
    return [
        format_claim(
            f"LDA outperforms PCA, {protocol},",
            is_supported=lda_accuracy > pca_accuracy,
            evidence=f"over the {len(curves)} systems LDA averages {format_percent(lda_accuracy)}, "
            f"and the best PCA component count {format_percent(pca_accuracy)}",
        ),
        format_claim(
            f"visual features outperform audio features, {protocol},",
            is_supported=accuracies["visual"] > accuracies["audio"],
            evidence=f"with LDA they give {format_percent(accuracies['visual'])} "
            f"and {format_percent(accuracies['audio'])}",
        ),
        format_claim(
            f"the two late fusion levels outperform the two early ones, {protocol},",
            is_supported=late_accuracy > early_accuracy,
            evidence=f"with LDA they average {format_percent(late_accuracy)} "
            f"and {format_percent(early_accuracy)}",
        ),
    ]


def _build_fusion_table(protocol: str, curves: FusionCurves) -> Table:
    """Build a table of each system's accuracy with all LDA components and with the best PCA count."""
    rows: list[list[Cell]] = []
    for name, system in _SYSTEMS.items():
        pca_curve = curves[name]["pca"]
        best_pca_count = max(pca_curve, key=lambda count: pca_curve[count])
        reproduced = [_get_full_lda_accuracy(curves[name]), pca_curve[best_pca_count], best_pca_count]
        rows.append([name, *reproduced, system.published_lda_accuracy, system.published_pca_accuracy])
    columns = ["", "LDA", "best PCA", "components", "published LDA", "published PCA"]
    return Table(f"Fusion {protocol}", columns, rows)


def _build_region_table(selection_mask: np.ndarray) -> Table:
    """Build a table of the number of selected features in each face region."""
    counts_by_point = dict(zip(MARKER_INDICES, selection_mask.sum(axis=(0, 2)).tolist(), strict=True))
    rows: list[list[Cell]] = [
        [region, sum(counts_by_point[point] for point in MARKER_REGIONS[region]), published_count]
        for region, published_count in _PUBLISHED_FEATURE_COUNTS.items()
    ]
    return Table("Visual features selected on all clips", ["region", "reproduced", "published"], rows)
