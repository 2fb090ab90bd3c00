"""Plots common to the evaluation and paper reports."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.evaluation.metrics import Predictions
from mien.evaluation.reporting.elements import Plot, Table, format_cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_TICK_LABELS = 40
_MAX_UNROTATED_LABEL_CHARACTERS = 60
_MIN_CONNECTED_BIN_ROWS = 10  # The accuracy of a smaller bin is mostly sampling noise.
_BAR_GROUP_WIDTH = 0.8


def build_confusion_plot(title: str, predictions: Predictions) -> Plot:
    """Build a heat map of the row-normalized confusion matrix, sized to the number of classes."""
    height_inches = min(14.0, max(4.0, 2 + 0.42 * len(predictions.classes)))
    draw = partial(_draw_confusion_matrix, predictions=predictions)
    return Plot(title, draw, (height_inches + 0.4, height_inches))


def _draw_confusion_matrix(figure: Figure, predictions: Predictions) -> None:
    """Draw the confusion matrix, without the rows of classes that have no clips."""
    counts, classes = predictions.confusion_matrix, predictions.classes
    class_indices = np.flatnonzero(counts.sum(axis=1))
    fractions = counts[class_indices] / counts[class_indices].sum(axis=1, keepdims=True)
    axes = figure.subplots()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= _MAX_TICK_LABELS:
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
        axes.set_yticks(range(len(class_indices)), [classes[index] for index in class_indices])
        for row, column in zip(*np.nonzero(fractions >= 0.005), strict=True):
            fraction = fractions[row, column]
            color = "white" if fraction > 0.55 else "black"
            axes.text(column, row, f"{100 * fraction:.0f}", ha="center", va="center", color=color)
    axes.set(xlabel="predicted label (% of the row)", ylabel="true label")


def draw_reliability_diagram(figure: Figure, predictions_by_system: Mapping[str, Predictions]) -> None:
    """Draw accuracy against confidence, with one curve per system."""
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], color="0.7", linestyle=":")
    lines = []
    for predictions in predictions_by_system.values():
        confidences, accuracies, row_counts = np.array(predictions.reliability_bins).T
        is_connected = row_counts >= _MIN_CONNECTED_BIN_ROWS
        (line,) = axes.plot(100 * confidences[is_connected], 100 * accuracies[is_connected], linewidth=1)
        marker_areas = 4 + 300 * row_counts / row_counts.sum()
        axes.scatter(100 * confidences, 100 * accuracies, marker_areas, line.get_color())
        lines.append(line)
    axes.legend(lines, list(predictions_by_system), loc="lower right", frameon=False)
    axes.set(
        xlabel="confidence (%); marker area shows the clip count",
        ylabel="accuracy (%)",
        xlim=(0, 103),
        ylim=(-3, 103),
    )


def draw_rating_scatter(figure: Figure, y_true: np.ndarray, y_pred: np.ndarray, target: str) -> None:
    """Draw predicted against true ratings on equal axes, with the line of perfect agreement."""
    limits = [min(y_true.min(), y_pred.min()), max(y_true.max(), y_pred.max())]
    axes = figure.subplots()
    axes.plot(limits, limits, color="0.4", linestyle=":", linewidth=1)
    opacity = min(0.8, max(0.05, 10 / len(y_true) ** 0.5))
    # As vector markers, thousands of points would add a megabyte to the report.
    axes.scatter(y_true, y_pred, 9, alpha=opacity, linewidths=0, rasterized=True)
    axes.set(xlabel=f"true {target}", ylabel=f"predicted {target}", aspect="equal")


def draw_bar_chart(figure: Figure, table: Table, ylabel: str, first_value_column: int = 1) -> None:
    """Draw one group of bars per row of `table`, from the fractions in `first_value_column` onwards."""
    series_names = table.columns[first_value_column:]
    series_heights = 100 * np.array([row[first_value_column:] for row in table.rows], float).T
    positions = np.arange(len(table.rows))
    bar_width = _BAR_GROUP_WIDTH / len(series_names)
    axes = figure.subplots()
    legend_handles: list[Any] = [
        axes.bar(positions + bar_width * (index + 0.5) - _BAR_GROUP_WIDTH / 2, heights, bar_width)
        for index, heights in enumerate(series_heights)
    ]
    tick_labels = [format_cell(row[0]) for row in table.rows] if len(positions) <= _MAX_TICK_LABELS else []
    tick_style: dict[str, Any] = {}
    if sum(map(len, tick_labels)) > _MAX_UNROTATED_LABEL_CHARACTERS:
        tick_style = {"rotation": 45, "ha": "right"}
    axes.set_xticks(positions[: len(tick_labels)], tick_labels, **tick_style)
    axes.set(xlabel=table.columns[0], ylabel=ylabel, ylim=(0, 100))
    figure.legend(
        legend_handles,
        series_names,
        loc="outside upper center",
        ncols=min(len(series_names), 5),
        frameon=False,
    )
