"""A measure of how strongly a speaker's anger rises over a recording."""

from collections.abc import Iterable

from mien.timeline.schema import SCORE_DECIMALS
from mien.timeline.segment import Segment

_PRIOR_SECONDS = 2.0  # about one utterance; not fitted to data


def compute_escalation(segments: Iterable[Segment]) -> float | None:
    """Estimate the largest lasting rise in one speaker's probability of anger.

    The probability is modelled as one step. For each split into earlier and later segments, the rise is
    the difference of their duration-weighted means, times ``n / (n + 2)``, where
    ``n = 1 / (1 / earlier_seconds + 1 / later_seconds)``. That is the posterior mean of the step under a
    zero-mean Gaussian prior, if the variance of a mean is inversely proportional to its duration.

    Parameters
    ----------
    segments : iterable of Segment
        One speaker's segments, in any order. A corrected segment counts as its user's label.

    Returns
    -------
    float or None
        The largest rise, from 0 to 1. It is 0 if anger is constant or falls, and for a single segment.
        None if no segment has a score for "anger".
    """
    ordered = sorted(segments, key=lambda segment: segment.start)
    if not any("anger" in segment.effective_scores for segment in ordered):
        return None
    ordered = [segment for segment in ordered if segment.duration > 0]
    total_seconds = sum(segment.duration for segment in ordered)
    total_anger = sum(map(_integrate_anger, ordered))
    earlier_seconds = earlier_anger = largest_rise = 0.0
    for segment in ordered[:-1]:
        earlier_seconds += segment.duration
        earlier_anger += _integrate_anger(segment)
        later_seconds = total_seconds - earlier_seconds
        if later_seconds <= 0:  # the remaining durations are below the floating-point resolution
            break
        rise = (total_anger - earlier_anger) / later_seconds - earlier_anger / earlier_seconds
        effective_seconds = earlier_seconds * later_seconds / total_seconds
        largest_rise = max(largest_rise, rise * effective_seconds / (effective_seconds + _PRIOR_SECONDS))
    return round(largest_rise, SCORE_DECIMALS)


def _integrate_anger(segment: Segment) -> float:
    """Multiply the segment's probability of anger by its duration."""
    return segment.effective_scores.get("anger", 0.0) * segment.duration
