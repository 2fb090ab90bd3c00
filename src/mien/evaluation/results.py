"""The metrics of an evaluation, under the documented JSON keys."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mien.datasets.dataset import Dataset
from mien.evaluation.across_corpora import get_corpus_names
from mien.evaluation.columns import select_breakdown_columns
from mien.evaluation.metrics import Predictions, compute_confidence_interval
from mien.evaluation.outcome import EvaluationOutcome
from mien.evaluation.prediction import ALL_MODALITIES
from mien.evaluation.protocol import Protocol

_SCALAR_METRICS = (
    "unweighted_accuracy",
    "accuracy",
    "macro_f1",
    "calibration_error",
    "mean_confidence",
    "log_loss",
)


def compute_results(
    corpus_name: str, outcome: EvaluationOutcome, breakdown_columns: Sequence[str] | None, seed: int
) -> dict[str, Any]:
    """Compute the metrics of every system in an evaluation.

    Parameters
    ----------
    corpus_name : str
        The names of the test corpora. With several, each metric is the mean over the corpora.
    outcome : EvaluationOutcome
        The test-set predictions.
    breakdown_columns : sequence of str or None
        Columns to group by, in addition to the speaker. None selects the categorical columns.
    seed : int
        The random seed of the bootstrap.

    Returns
    -------
    dict
        The protocol and the metrics of the first system. With several systems, `recipes` maps each name
        to its metrics, and `difference_interval` is the paired interval of its UAR minus the first's.
    """
    test_set = outcome.test_set
    corpus_masks = {name: test_set.corpora == name for name in get_corpus_names(test_set)}
    breakdowns = select_breakdown_columns(test_set, breakdown_columns)
    if outcome.transfer_matrices:
        breakdowns["corpus"] = test_set.corpora
    metrics_by_system, uar_samples = {}, {}
    for name in outcome.predictions:
        metrics_by_system[name], uar_samples[name] = _compute_system_metrics(
            outcome, name, corpus_masks, seed
        )
        metrics_by_system[name]["by"] = {
            column: _summarize_groups(outcome.fused_predictions[name], groups)
            for column, groups in breakdowns.items()
        }
    class_counts = np.array([len(set(test_set.labels[mask])) for mask in corpus_masks.values()])
    reference_name, *other_names = metrics_by_system
    for name in other_names:
        uar_differences = uar_samples[name] - uar_samples[reference_name]
        metrics_by_system[name]["difference_interval"] = compute_confidence_interval(uar_differences)
    results = {
        **describe_test_set(corpus_name, reference_name, test_set, outcome.protocol, seed),
        "chance": float(np.mean(1 / class_counts)),
        **metrics_by_system[reference_name],
    }
    if other_names:
        results["recipes"] = metrics_by_system
    return results


def describe_test_set(
    corpus_name: str, system_name: str, test_set: Dataset, protocol: Protocol, seed: int
) -> dict[str, Any]:
    """Return the JSON keys that describe the data and the protocol of any evaluation."""
    bootstrap_units = {
        select_bootstrap_groups(test_set.speakers[test_set.corpora == name])[0]
        for name in get_corpus_names(test_set)
    }
    return {
        "corpus": corpus_name,
        "recipe": system_name,
        "protocol": protocol.description,
        "speaker_independent": protocol.is_speaker_independent,
        "clips": len(test_set),
        "speakers": len(set(test_set.speakers) - {""}),
        "seed": seed,
        "interval_over": " or ".join(sorted(bootstrap_units, reverse=True)),
    }


def select_bootstrap_groups(speakers: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the name of the resampling unit and each row's group: its speaker, if there are several."""
    if len(set(speakers) - {""}) > 1:
        return "speakers", speakers
    return "clips", np.arange(len(speakers))


def _compute_system_metrics(
    outcome: EvaluationOutcome, system_name: str, corpus_masks: Mapping[str, np.ndarray], seed: int
) -> tuple[dict[str, Any], np.ndarray]:
    """Compute one system's metrics as means over the test corpora, and the bootstrap samples of its UAR."""
    test_set, predictions = outcome.test_set, outcome.fused_predictions[system_name]
    metrics_by_corpus, samples_by_corpus = {}, []
    for index, (name, mask) in enumerate(corpus_masks.items()):
        corpus_predictions = predictions.select_rows(mask)
        _, groups = select_bootstrap_groups(test_set.speakers[mask])
        samples_by_corpus.append(corpus_predictions.bootstrap_uar(groups, seed + index))
        metrics_by_corpus[name] = {
            "clips": int(mask.sum()),
            "interval": compute_confidence_interval(samples_by_corpus[-1]),
            **{key: getattr(corpus_predictions, key) for key in _SCALAR_METRICS},
            "recall": corpus_predictions.recall_by_class,
        }
    uar_samples = np.mean(samples_by_corpus, axis=0)
    corpus_metrics = list(metrics_by_corpus.values())
    accuracy_by_modality = {
        modality: _summarize_modality(unimodal, test_set.get_modality_mask(modality), corpus_masks)
        for modality, unimodal in outcome.predictions[system_name].items()
        if modality != ALL_MODALITIES and test_set.get_modality_mask(modality).any()
    }
    recalls = [metrics["recall"] for metrics in corpus_metrics]
    system_metrics = {
        "sources": list(accuracy_by_modality),
        **{key: average_key(corpus_metrics, key) for key in _SCALAR_METRICS},
        "interval": compute_confidence_interval(uar_samples),
        "labels": predictions.classes,
        "recall": {label: average_key(recalls, label) for label in test_set.classes},
        "confusion": predictions.confusion_matrix.tolist(),
        "by_source": accuracy_by_modality,
    }
    if outcome.transfer_matrices:
        key = "unweighted_accuracy_all_labels"
        for name, mask in corpus_masks.items():
            unrestricted = outcome.all_label_predictions[system_name].select_rows(mask)
            metrics_by_corpus[name][key] = unrestricted.unweighted_accuracy
        system_metrics[key] = average_key(corpus_metrics, key)
        system_metrics["corpora"] = metrics_by_corpus
        system_metrics["train_by_test"] = outcome.transfer_matrices[system_name]
    return system_metrics, uar_samples


def average_key(mappings: Sequence[Mapping[str, Any]], key: str) -> float:
    """Average the value of `key` over the `mappings` that have it."""
    return float(np.mean([mapping[key] for mapping in mappings if key in mapping]))


def _summarize_modality(
    predictions: Predictions, modality_mask: np.ndarray, corpus_masks: Mapping[str, np.ndarray]
) -> dict[str, float]:
    """Summarize the accuracy on the rows of `modality_mask`, as a mean over the corpora that have any."""
    masks = [modality_mask & corpus_mask for corpus_mask in corpus_masks.values()]
    summaries = [predictions.select_rows(mask).summarize_accuracy() for mask in masks if mask.any()]
    return {key: average_key(summaries, key) for key in summaries[0]} | {"clips": int(modality_mask.sum())}


def _summarize_groups(predictions: Predictions, groups: np.ndarray) -> dict[str, dict[str, float]]:
    """Summarize the accuracy for each non-empty value of `groups`, which has shape (rows,)."""
    group_names, group_indices = np.unique(groups, return_inverse=True)
    return {
        str(name): predictions.select_rows(group_indices == index).summarize_accuracy()
        for index, name in enumerate(group_names)
        if name
    }
