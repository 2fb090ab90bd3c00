"""The tables of an evaluation report."""

from collections.abc import Mapping, Sequence
from typing import Any

from mien.evaluation.metrics import Predictions
from mien.evaluation.reporting.elements import Cell, Table, format_percent

type MetricsBySystem = Mapping[str, Mapping[str, Any]]
"""The metrics from `compute_results`, keyed by recipe or model name."""


def build_metrics_table(metrics_by_system: MetricsBySystem) -> Table:
    """Build a table with a row per system, and a row per modality of each multimodal system."""
    columns = ["", "UAR", "95% CI", "accuracy", "macro F1", "calibration error"]
    reference_name, *other_names = metrics_by_system
    if other_names:
        columns.append(f"UAR gain over {reference_name}")
    rows: list[list[Cell]] = []
    for name, metrics in metrics_by_system.items():
        row = [
            f"{name} ({' and '.join(metrics['sources'])})",
            metrics["unweighted_accuracy"],
            _format_interval(metrics["interval"]),
            metrics["accuracy"],
            metrics["macro_f1"],
            metrics["calibration_error"],
        ]
        if other_names:
            row.append(_format_interval(metrics.get("difference_interval", ())))
        rows.append(row)
        if len(metrics["sources"]) > 1:
            for modality, unimodal in metrics["by_source"].items():
                row = [
                    f"{name}, {modality} only",
                    unimodal["unweighted_accuracy"],
                    None,
                    unimodal["accuracy"],
                ]
                rows.append(row + [None] * (len(columns) - len(row)))
    return Table("Metrics", columns, rows)


def _format_interval(bounds: Sequence[float]) -> str:
    """Format the bounds of a confidence interval in percent."""
    return " to ".join(map(format_percent, bounds))


def build_corpus_tables(system_name: str, metrics: Mapping[str, Any]) -> list[Table]:
    """Build the tables of a leave-one-corpus-out evaluation: metrics, recalls and train-by-test matrix."""
    clip_count = sum(corpus_metrics["clips"] for corpus_metrics in metrics["corpora"].values())
    named_metrics = [*metrics["corpora"].items(), ("mean", {**metrics, "clips": clip_count})]
    metric_rows = [
        [
            name,
            row["clips"],
            row["unweighted_accuracy"],
            _format_interval(row["interval"]),
            row["unweighted_accuracy_all_labels"],
            row["calibration_error"],
        ]
        for name, row in named_metrics
    ]
    labels = list(metrics["recall"])
    matrix = metrics["train_by_test"]
    return [
        Table(
            f"Left-out corpora with {system_name}",
            ["corpus", "clips", "UAR", "95% CI", "UAR among all labels", "calibration error"],
            metric_rows,
            precedes_plots=True,
        ),
        Table(
            f"Recall of {system_name} by left-out corpus",
            ["corpus", *labels],
            [[name, *map(row["recall"].get, labels)] for name, row in named_metrics],
        ),
        Table(
            f"UAR of {system_name} by training corpus (rows) and test corpus (columns)",
            ["trained on", *matrix],
            [[name, *uars.values()] for name, uars in matrix.items()],
            precedes_plots=True,
        ),
    ]


def build_confusion_table(title: str, predictions: Predictions) -> Table:
    """Build a table of the confusion counts and the recall of each class that has clips."""
    recalls = predictions.recall_by_class
    rows = [
        [label, *counts, recalls[label]]
        for label, counts in zip(predictions.classes, predictions.confusion_matrix.tolist(), strict=True)
        if any(counts)
    ]
    columns = ["label", *predictions.classes, "recall"]
    return Table(f"{title}: clips by true label (rows) and predicted label (columns)", columns, rows)


def build_breakdown_table(column: str, metrics_by_system: MetricsBySystem) -> Table:
    """Build a table of the UAR for each value of `column`, in descending order for the first system."""
    breakdowns = [metrics["by"][column] for metrics in metrics_by_system.values()]
    rows = []
    for value, reference_metrics in breakdowns[0].items():
        uars = [breakdown[value]["unweighted_accuracy"] for breakdown in breakdowns]
        rows.append([value, reference_metrics["clips"], *uars])
    rows.sort(key=lambda row: -row[2])
    return Table(f"UAR by {column}", [column, "clips", *metrics_by_system], rows)
