"""The report of `mien.evaluate`."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.corpus.entries import format_count
from mien.evaluation.outcome import EvaluationOutcome
from mien.evaluation.protocol import Protocol
from mien.evaluation.reporting.elements import Plot, format_percent
from mien.evaluation.reporting.plots import build_confusion_plot, draw_bar_chart, draw_reliability_diagram
from mien.evaluation.reporting.report import Report
from mien.evaluation.reporting.tables import (
    build_breakdown_table,
    build_confusion_table,
    build_corpus_tables,
    build_metrics_table,
)

if TYPE_CHECKING:
    import pandas as pd

_MAX_NARROW_CHART_GROUPS = 12


@dataclass
class Evaluation(Report):
    """A `Report` with the per-clip predictions of an evaluation.

    With several recipes, the top-level entries of `results` are those of the first.
    """

    outcome: EvaluationOutcome = field(kw_only=True, repr=False)

    @property
    def unweighted_accuracy(self) -> float:
        """The unweighted average recall (UAR) of the first recipe, from 0 to 1."""
        return self.results["unweighted_accuracy"]

    def to_frame(self) -> pd.DataFrame:
        """Convert the test-set predictions to a table.

        Returns
        -------
        pandas.DataFrame
            One row per recipe and clip, with the columns `recipe`, `clip`, `speaker`, `emotion`
            (the true label), `predicted`, and a probability `score_LABEL` for each label.
            With several test corpora, there is also a column `corpus`.
        """
        import pandas as pd

        test_set = self.outcome.test_set
        frames = []
        for name, predictions in self.outcome.fused_predictions.items():
            columns = {
                "recipe": name,
                "clip": test_set.columns["clip"],
                "speaker": test_set.speakers,
                "emotion": test_set.labels,
                "predicted": np.take(predictions.classes, predictions.y_pred),
            }
            if self.outcome.transfer_matrices:
                columns["corpus"] = test_set.corpora
            for label, probabilities in zip(predictions.classes, predictions.probabilities.T, strict=True):
                columns[f"score_{label}"] = probabilities
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)


def build_evaluation_report(outcome: EvaluationOutcome, results: dict[str, Any]) -> Evaluation:
    """Build the notes, tables and plots for `outcome` and its `results` from `compute_results`."""
    metrics_by_system = results.get("recipes", {results["recipe"]: results})
    predictions_by_system = outcome.fused_predictions
    tables = [build_metrics_table(metrics_by_system)]
    for name in outcome.transfer_matrices:
        tables += build_corpus_tables(name, metrics_by_system[name])
    draw = partial(draw_reliability_diagram, predictions_by_system=predictions_by_system)
    plots = [Plot("Reliability diagram", draw, (5, 4.5))]
    for name, predictions in predictions_by_system.items():
        title = f"Confusion matrix of {name}"
        tables.append(build_confusion_table(title, predictions))
        plots.append(build_confusion_plot(title, predictions))
    for column in results["by"]:
        table = build_breakdown_table(column, metrics_by_system)
        if column != "corpus" or not outcome.transfer_matrices:  # the corpus tables already have these values
            tables.append(table)
        draw = partial(draw_bar_chart, table=table, ylabel="UAR (%)", first_value_column=2)
        width_inches = 5.5 if len(table.rows) <= _MAX_NARROW_CHART_GROUPS else 11
        plots.append(Plot(table.title, draw, (width_inches, 3.2)))
    return Evaluation(
        title=f"Evaluation on {results['corpus']}",
        notes=_build_notes(outcome, results),
        tables=tables,
        plots=plots,
        results=results,
        audit=outcome.findings,
        outcome=outcome,
    )


def build_caveat_notes(protocol: Protocol) -> list[str]:
    """Describe a speaker-dependent protocol."""
    return [f"Caution: {protocol.caveat}."] if protocol.caveat else []


def _build_notes(outcome: EvaluationOutcome, results: dict[str, Any]) -> list[str]:
    """Describe the test set, the protocol and the metrics."""
    notes = [
        f"{format_count(results['clips'], 'clip')}, {format_count(results['speakers'], 'named speaker')} and "
        f"{format_count(len(outcome.test_set.classes), 'label')}; {outcome.protocol.description}. "
        f"Chance level is {format_percent(results['chance'])}%."
    ]
    notes += build_caveat_notes(outcome.protocol)
    if outcome.transfer_matrices:
        notes.append(
            "Each corpus is scored among its own labels, by a model trained on all the other corpora. "
            "The metrics are means over the corpora; the confusion matrix and the breakdowns pool the clips. "
            "Among all labels, as mien analyze predicts, the mean UAR is "
            f"{format_percent(results['unweighted_accuracy_all_labels'])}%. In the train-by-test matrix, "
            "each pair is scored among its common labels, and the diagonal is cross-validated by speaker."
        )
    notes.append(
        "Metrics are in percent. UAR (unweighted average recall) is the mean recall over the labels; "
        f"its confidence interval (CI) is a bootstrap over {results['interval_over']}."
    )
    return notes
