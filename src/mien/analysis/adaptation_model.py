"""Inference of a speaker's emotions from all of their utterances, on any head's log-probabilities.

The logits of an utterance are ``separation * one_hot(class) + speaker offset + noise``. The offset and the
noise are isotropic Gaussians whose variances sum to `separation`, which makes the logits calibrated.

The speaker's class proportions have a prior that is a mixture of Dirichlet distributions: in each component,
one class is predominant. Speech that is shifted towards sadness throughout is thereby explained either
by an offset or by that emotion, and the two explanations are weighted by their evidence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.models.operators import softmax

_ITERATION_COUNT = 5
_MIN_PROBABILITY = 1e-6  # bounds the logits of a head that outputs exact zeros
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


@dataclass(frozen=True, kw_only=True)
class AdaptationConfig:
    """Parameters of the model, selected on the mean over left-out corpora; see `benchmarks/adaptation.py`.

    Attributes
    ----------
    separation : float
        Mean logit of an utterance's class, minus that of another class.
    offset_fraction : float
        Fraction of the variance that is constant for a speaker.
    base_count, predominant_count : float
        Dirichlet parameter of every class, and the amount added to it for the predominant class.
    neutral_exponent : float
        The prior odds that neutral is predominant, against any one other class, are the number of utterances
        to this power: the longer someone speaks, the less likely they show one emotion throughout.
    proportion_exponent : float
        Power of the class proportions in the result. With 1, a speaker's rare emotions are mostly missed.
    max_logit_rms : float
        A speaker's logits are scaled down to this root mean square, so that the other parameters also fit a
        more confident head.
    """

    separation: float = 0.72
    offset_fraction: float = 0.21
    base_count: float = 0.35
    predominant_count: float = 11.0
    neutral_exponent: float = 2.3
    proportion_exponent: float = 0.5
    max_logit_rms: float = 2.5


DEFAULT_ADAPTATION_CONFIG = AdaptationConfig()


def adapt_probabilities(
    probabilities: np.ndarray,
    labels: Sequence[str],
    baseline: np.ndarray | None = None,
    config: AdaptationConfig = DEFAULT_ADAPTATION_CONFIG,
) -> np.ndarray:
    """Compute the posterior of each utterance of one speaker, by variational EM in each mixture component.

    Parameters
    ----------
    probabilities : np.ndarray, shape (utterance_count, class_count)
        The head's calibrated output for each utterance.
    labels : sequence of str
        The label of each column. Must include "neutral".
    baseline : np.ndarray, shape (baseline_count, class_count), optional
        The head's output for utterances that are known to be neutral. They inform only the offset.
    config : AdaptationConfig

    Returns
    -------
    np.ndarray, shape (utterance_count, class_count)
    """
    utterance_count, neutral_index = len(probabilities), labels.index("neutral")
    all_logits = _compute_logits(probabilities if baseline is None else np.vstack([probabilities, baseline]))
    all_logits /= max(1, np.sqrt(np.mean(all_logits[:utterance_count] ** 2)) / config.max_logit_rms)
    logits = all_logits[:utterance_count]
    identity = np.eye(len(labels))
    class_means = config.separation * (identity - 1 / len(labels))
    logit_sum = all_logits.sum(axis=0) - (len(all_logits) - utterance_count) * class_means[neutral_index]
    noise_fraction = 1 - config.offset_fraction
    offset_precision = len(all_logits) + noise_fraction / config.offset_fraction

    # The axes are (component, utterance, class).
    prior_counts = config.base_count + config.predominant_count * identity[:, None, :]
    posteriors = softmax(logits + np.log(prior_counts))
    for _ in range(_ITERATION_COUNT):
        counts = posteriors.sum(axis=1, keepdims=True)
        offsets = (logit_sum - counts @ class_means) / offset_precision
        log_likelihoods = (logits - offsets) / noise_fraction
        log_proportions = np.log(prior_counts + counts - posteriors)  # of the other utterances
        posteriors = softmax(log_likelihoods + log_proportions)

    counts = posteriors.sum(axis=1)
    residual_sums = logit_sum - counts @ class_means
    squared_distances = (residual_sums**2).sum(axis=1) / config.separation
    log_evidence = (
        (posteriors * (logits / noise_fraction - np.log(posteriors))).sum(axis=(1, 2))
        + squared_distances / (2 * noise_fraction * offset_precision)
        + _log_gamma(prior_counts[:, 0] + counts).sum(axis=1)
    )
    log_evidence[neutral_index] += config.neutral_exponent * math.log(utterance_count)
    results = softmax(log_likelihoods + config.proportion_exponent * log_proportions)
    return np.tensordot(softmax(log_evidence), results, axes=1)


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    """Convert each row of probabilities to logits with zero mean."""
    logits = np.log(np.maximum(probabilities, _MIN_PROBABILITY), dtype=np.float64)
    return logits - logits.mean(axis=1, keepdims=True)
