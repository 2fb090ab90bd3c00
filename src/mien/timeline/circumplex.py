"""Arousal and valence, derived from emotion probabilities."""

from collections.abc import Mapping

CIRCUMPLEX_COORDINATES = {
    "anger": (0.8, -0.7),
    "disgust": (0.3, -0.7),
    "fear": (0.6, -0.6),
    "happiness": (0.5, 0.8),
    "neutral": (0.0, 0.0),
    "sadness": (-0.5, -0.7),
    "surprise": (0.7, 0.3),
}
"""(arousal, valence) of each emotion: its approximate position on Russell's circumplex; not fitted."""


def compute_arousal_valence(scores: Mapping[str, float]) -> tuple[float, float] | None:
    """Compute the probability-weighted mean of the emotions' circumplex coordinates.

    Parameters
    ----------
    scores : mapping of str to float
        Probability of each label. Labels without coordinates are excluded from the mean.

    Returns
    -------
    (float, float) or None
        Arousal and valence, from -1 to 1. None if no label has coordinates, or only one of several,
        since the mean would then be constant.
    """
    weights = {label: score for label, score in scores.items() if label in CIRCUMPLEX_COORDINATES}
    total = sum(weights.values())
    if not total or len(weights) < min(2, len(scores)):
        return None
    arousal = sum(weight * CIRCUMPLEX_COORDINATES[label][0] for label, weight in weights.items())
    valence = sum(weight * CIRCUMPLEX_COORDINATES[label][1] for label, weight in weights.items())
    return arousal / total, valence / total
