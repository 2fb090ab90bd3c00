"""The metrics of an evaluation on ratings, under the documented JSON keys."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mien.evaluation.across_corpora import get_corpus_names
from mien.evaluation.columns import select_breakdown_columns
from mien.evaluation.metrics import compute_confidence_interval
from mien.evaluation.regression.evaluator import RatingOutcome
from mien.evaluation.regression.metrics import bootstrap_concordance, compute_rating_metrics
from mien.evaluation.results import average_key, describe_test_set, select_bootstrap_groups


def compute_rating_results(
    corpus_name: str, outcome: RatingOutcome, breakdown_columns: Sequence[str] | None, seed: int
) -> dict[str, Any]:
    """Compute the metrics of every system and target. The parameters are those of `compute_results`.

    Returns
    -------
    dict
        The protocol, and the first system's metrics by target under `targets`. With several systems,
        `recipes` maps each name to its `targets`, in which `difference_interval` is the paired interval
        of its CCC minus the first's.
    """
    test_set = outcome.test_set
    breakdowns = select_breakdown_columns(test_set, breakdown_columns)
    reference_name, *other_names = outcome.predictions
    metrics_by_system: dict[str, dict[str, Any]] = {name: {"targets": {}} for name in outcome.predictions}
    for target, y_true in test_set.ratings.items():
        samples = {}
        for name, predictions in outcome.predictions.items():
            metrics, samples[name] = _compute_target_metrics(outcome, name, target, seed)
            if name != reference_name:
                metrics["difference_interval"] = compute_confidence_interval(
                    samples[name] - samples[reference_name]
                )
            metrics["by"] = {
                column: _summarize_groups(y_true, predictions[target], groups)
                for column, groups in breakdowns.items()
            }
            metrics_by_system[name]["targets"][target] = metrics
    results = describe_test_set(corpus_name, reference_name, test_set, outcome.protocol, seed)
    results |= metrics_by_system[reference_name]
    if other_names:
        results["recipes"] = metrics_by_system
    return results


def _compute_target_metrics(
    outcome: RatingOutcome, system_name: str, target: str, seed: int
) -> tuple[dict[str, Any], np.ndarray]:
    """Compute the metrics as means over the test corpora, and the bootstrap samples of the mean CCC."""
    test_set = outcome.test_set
    corpus_metrics, corpus_samples, details_by_corpus = [], [], {}
    for index, name in enumerate(get_corpus_names(test_set)):
        mask = test_set.corpora == name
        y_true, y_pred = test_set.ratings[target][mask], outcome.predictions[system_name][target][mask]
        _, groups = select_bootstrap_groups(test_set.speakers[mask])
        corpus_metrics.append(compute_rating_metrics(y_true, y_pred))
        corpus_samples.append(bootstrap_concordance(y_true, y_pred, groups, seed + index))
        interval = compute_confidence_interval(corpus_samples[-1])
        details_by_corpus[name] = {"clips": len(y_true), **corpus_metrics[-1], "interval": interval}
    samples = np.mean(corpus_samples, axis=0)
    metrics: dict[str, Any] = {key: average_key(corpus_metrics, key) for key in corpus_metrics[0]}
    metrics["interval"] = compute_confidence_interval(samples)
    if outcome.transfer_matrices:
        metrics["corpora"] = details_by_corpus
        metrics["train_by_test"] = outcome.transfer_matrices[system_name][target]
    return metrics, samples


def _summarize_groups(
    y_true: np.ndarray, y_pred: np.ndarray, groups: np.ndarray
) -> Mapping[str, dict[str, float]]:
    """Compute the metrics for each non-empty value of `groups`, which has shape (rows,)."""
    summaries = {}
    for name in filter(None, np.unique(groups)):
        mask = groups == name
        summaries[str(name)] = {
            "clips": int(mask.sum()),
            **compute_rating_metrics(y_true[mask], y_pred[mask]),
        }
    return summaries
