"""The diarization error rate, computed exactly on the intervals between turn boundaries."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mien.timeline.turn import Turn

COLLAR_SECONDS = 0.25  # excluded on each side of every reference boundary


def compute_error_seconds(reference: Sequence[Turn], hypothesis: Sequence[Turn]) -> np.ndarray:
    """Return the seconds of missed speech, false alarm, confusion and reference speech, overlap included."""
    boundaries = np.array([(turn.start, turn.end) for turn in reference]).ravel()
    hypothesis_boundaries = np.array([(turn.start, turn.end) for turn in hypothesis]).ravel()
    edges = np.unique(
        [*(boundaries - COLLAR_SECONDS), *(boundaries + COLLAR_SECONDS), *hypothesis_boundaries]
    )
    centers = (edges[1:] + edges[:-1]) / 2
    durations = np.diff(edges) * (np.abs(centers[:, None] - boundaries).min(axis=1) > COLLAR_SECONDS)
    expected, actual = _compute_activity(reference, centers), _compute_activity(hypothesis, centers)
    overlaps = (expected * durations) @ actual.T
    correct_seconds = overlaps[linear_sum_assignment(overlaps, maximize=True)].sum()
    expected_counts, actual_counts = expected.sum(axis=0), actual.sum(axis=0)
    return np.array(
        [
            np.maximum(expected_counts - actual_counts, 0) @ durations,
            np.maximum(actual_counts - expected_counts, 0) @ durations,
            np.minimum(expected_counts, actual_counts) @ durations - correct_seconds,
            expected_counts @ durations,
        ]
    )


def _compute_activity(turns: Sequence[Turn], times: np.ndarray) -> np.ndarray:
    """Return whether each speaker is active at each of `times`, with shape (speakers, times)."""
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    activity = np.zeros((len(speakers), len(times)), bool)
    for turn in turns:
        activity[speakers.index(turn.speaker)] |= (turn.start <= times) & (times < turn.end)
    return activity
