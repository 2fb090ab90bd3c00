"""The report of `mien.evaluate` with `target`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from mien.corpus.entries import format_count
from mien.evaluation.regression.evaluator import RatingOutcome
from mien.evaluation.reporting.elements import Cell, Plot, Table
from mien.evaluation.reporting.plots import draw_rating_scatter
from mien.evaluation.reporting.report import Report
from mien.evaluation.reporting.summary import build_caveat_notes

if TYPE_CHECKING:
    import pandas as pd

_METRIC_COLUMNS = ("CCC", "95% CI", "Pearson", "RMSE", "MAE")

type _MetricsByPair = Mapping[tuple[str, str], Mapping[str, Any]]
"""The metrics from `compute_rating_results`, keyed by target and system name."""


@dataclass
class RatingEvaluation(Report):
    """A `Report` with the per-clip predictions of an evaluation on ratings.

    With several recipes, `results["targets"]` holds the metrics of the first.
    """

    outcome: RatingOutcome = field(kw_only=True, repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Convert the test-set predictions to a table.

        Returns
        -------
        pandas.DataFrame
            One row per recipe and clip, with the columns `recipe`, `clip` and `speaker`, and the true
            rating `TARGET` and `predicted_TARGET` for each target. With several test corpora, there is
            also a column `corpus`.
        """
        import pandas as pd

        test_set = self.outcome.test_set
        frames = []
        for name, predictions in self.outcome.predictions.items():
            columns = {"recipe": name, "clip": test_set.columns["clip"], "speaker": test_set.speakers}
            if self.outcome.transfer_matrices:
                columns["corpus"] = test_set.corpora
            for target, ratings in test_set.ratings.items():
                columns |= {target: ratings, f"predicted_{target}": predictions[target]}
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)


def build_rating_report(outcome: RatingOutcome, results: dict[str, Any]) -> RatingEvaluation:
    """Build the notes, tables and plots for `outcome` and its `results` from `compute_rating_results`."""
    systems = results.get("recipes", {results["recipe"]: results})
    metrics_by_pair = {
        (target, name): system["targets"][target]
        for target in results["targets"]
        for name, system in systems.items()
    }
    tables, plots = [_build_metrics_table(metrics_by_pair, list(systems))], []
    for (target, name), metrics in metrics_by_pair.items():
        title = f"{target} with {name}"
        y_true, y_pred = outcome.test_set.ratings[target], outcome.predictions[name][target]
        draw = partial(draw_rating_scatter, y_true=y_true, y_pred=y_pred, target=target)
        plots.append(Plot(f"{title}: CCC {_format_coefficient(metrics['ccc'])}", draw, (3.6, 3.6)))
        if outcome.transfer_matrices:
            tables += _build_corpus_tables(title, metrics)
    breakdown_columns = next(iter(metrics_by_pair.values()))["by"]
    tables += [
        _build_breakdown_table(column, metrics_by_pair, len(systems) > 1) for column in breakdown_columns
    ]
    notes = [
        f"{format_count(results['clips'], 'clip')} and {format_count(results['speakers'], 'named speaker')}; "
        f"{outcome.protocol.description}.",
        *build_caveat_notes(outcome.protocol),
        "CCC (concordance correlation coefficient) is 1 for perfect agreement and 0 for none; its confidence "
        f"interval (CI) is a bootstrap over {results['interval_over']}. "
        "RMSE and MAE are in the ratings' units.",
    ]
    if outcome.transfer_matrices:
        notes.append(
            "The metrics are means over the corpora, which must use one rating scale. In the train-by-test "
            "matrix, the diagonal is cross-validated by speaker."
        )
    title = f"Evaluation on {results['corpus']}"
    return RatingEvaluation(title, notes, tables, plots, results, outcome.findings, outcome=outcome)


def _format_coefficient(value: float | None) -> str:
    """Format a correlation as text, because a table shows a float in percent."""
    return "" if value is None else f"{value:z.3f}"


def _format_metrics(metrics: Mapping[str, Any]) -> list[Cell]:
    """Format the cells of `_METRIC_COLUMNS`."""
    return [
        _format_coefficient(metrics["ccc"]),
        " to ".join(map(_format_coefficient, metrics["interval"])),
        _format_coefficient(metrics["pearson"]),
        f"{metrics['rmse']:#.3g}".removesuffix("."),
        f"{metrics['mae']:#.3g}".removesuffix("."),
    ]


def _build_metrics_table(metrics_by_pair: _MetricsByPair, system_names: Sequence[str]) -> Table:
    """Build a table with a row per target and system."""
    columns = ["target", "recipe", *_METRIC_COLUMNS]
    if len(system_names) > 1:
        columns.append(f"CCC gain over {system_names[0]}")
    rows = []
    for pair, metrics in metrics_by_pair.items():
        gain = " to ".join(map(_format_coefficient, metrics.get("difference_interval", ())))
        rows.append([*pair, *_format_metrics(metrics), gain][: len(columns)])
    return Table("Metrics", columns, rows)


def _build_corpus_tables(title: str, metrics: Mapping[str, Any]) -> list[Table]:
    """Build the tables of a leave-one-corpus-out evaluation: metrics and train-by-test matrix."""
    matrix = metrics["train_by_test"]
    return [
        Table(
            f"Left-out corpora for {title}",
            ["corpus", "clips", *_METRIC_COLUMNS],
            [[name, row["clips"], *_format_metrics(row)] for name, row in metrics["corpora"].items()],
        ),
        Table(
            f"CCC of {title} by training corpus (rows) and test corpus (columns)",
            ["trained on", *matrix],
            [[name, *map(_format_coefficient, row.values())] for name, row in matrix.items()],
            precedes_plots=True,
        ),
    ]


def _build_breakdown_table(column: str, metrics_by_pair: _MetricsByPair, has_several_systems: bool) -> Table:
    """Build a table of the CCC for each value of `column`, in descending order for the first target."""
    breakdowns = [metrics["by"][column] for metrics in metrics_by_pair.values()]
    rows = []
    for value, first_metrics in sorted(breakdowns[0].items(), key=lambda item: -item[1]["ccc"]):
        coefficients = [_format_coefficient(breakdown[value]["ccc"]) for breakdown in breakdowns]
        rows.append([value, first_metrics["clips"], *coefficients])
    names = [f"{target} ({name})" if has_several_systems else target for target, name in metrics_by_pair]
    return Table(f"CCC by {column}", [column, "clips", *names], rows)
