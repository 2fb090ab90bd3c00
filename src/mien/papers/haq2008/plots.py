"""The plots of Haq, Jackson and Edge 2008."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from mien.face.markers import MARKER_INDICES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type AudioCurves = Mapping[str, np.ndarray]
"""Accuracies keyed by reduction, "pca" or "lda". Index i is the accuracy with i + 1 components."""

type FusionCurves = Mapping[str, Mapping[str, Mapping[int, float]]]
"""Accuracies keyed by system name, reduction and component count."""

# Polylines of iBUG-68 landmark indices: the jaw, the eyebrows, the eyes, the nose and the lips.
_FACE_OUTLINES = (
    range(1, 16),
    range(17, 22),
    range(22, 27),
    (*range(36, 42), 36),
    (*range(42, 48), 42),
    (29, 30),
    (31, 33, 35),
    (*range(48, 60), 48),
    (48, 61, 62, 63, 54, 65, 66, 67, 48),
)


def draw_audio_curves(figure: Figure, curves: AudioCurves, published_accuracy: float | None = None) -> None:
    """Draw accuracy against component count, with a horizontal line at `published_accuracy` if given."""
    axes = figure.subplots()
    for reduction, accuracies in curves.items():
        axes.plot(np.arange(1, len(accuracies) + 1), 100 * accuracies, marker=".", label=reduction.upper())
    if published_accuracy is not None:
        axes.axhline(100 * published_accuracy, color="0.4", linestyle=":", label="published best")
    axes.set(xlabel="components", ylabel="accuracy (%)", ylim=(0, 100))
    axes.legend(loc="lower right", frameon=False)


def draw_fusion_curves(figure: Figure, curves: FusionCurves) -> None:
    """Draw accuracy against component count, with one panel per system."""
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, (system, system_curves) in zip(panels.flat, curves.items(), strict=True):
        for reduction in ("pca", "lda"):
            component_counts, accuracies = np.array(list(system_curves[reduction].items())).T
            axes.plot(component_counts, 100 * accuracies, marker=".", label=reduction.upper())
        axes.set(title=system, ylim=(0, 100))
    panels[0, 0].legend(loc="lower right", frameon=False)
    figure.supxlabel("components (per modality for reduction and decision fusion)", fontsize="medium")
    figure.supylabel("accuracy (%)", fontsize="medium")


def draw_selected_markers(figure: Figure, positions: np.ndarray, selection_mask: np.ndarray) -> None:
    """Draw the selected marker coordinates on a face.

    Parameters
    ----------
    figure : Figure
        An empty figure.
    positions : np.ndarray of shape (markers, 2)
        The x and y of each marker, relative to the bridge of the nose.
    selection_mask : np.ndarray of bool, of shape (2, markers, 2)
        The selected features, indexed by statistic (mean, standard deviation), marker and axis (x, y).
    """
    statistics = ("mean", "standard deviation")
    for axes, statistic, is_selected in zip(figure.subplots(1, 2), statistics, selection_mask, strict=True):
        for outline in _FACE_OUTLINES:
            marker_indices = [MARKER_INDICES.index(point) for point in outline]
            axes.plot(*positions[marker_indices].T, color="0.82", zorder=0)
        axes.scatter(*positions.T, s=8, color="0.4")
        origin_handle = axes.scatter(0, 0, facecolor="none", edgecolor="black")
        x_handle = axes.scatter(*positions[is_selected[:, 0]].T, s=220, marker="_", linewidth=2.5, color="C0")
        y_handle = axes.scatter(*positions[is_selected[:, 1]].T, s=220, marker="|", linewidth=2.5, color="C1")
        axes.set(title=statistic, aspect="equal")
        axes.invert_yaxis()
        axes.set_axis_off()
    figure.legend(
        [x_handle, y_handle, origin_handle],
        ["x selected", "y selected", "bridge of the nose"],
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
