"""Clip-level statistics of the per-frame face measures: static posture and motion."""

from itertools import pairwise

import numpy as np

from mien.dsp.smoothing import apply_gaussian_filter
from mien.face.measures import EXPRESSION_MEASURES, MEASURE_NAMES, POSE_MEASURES
from mien.face.track import TRACKING_FPS

_MAX_GAP_SECONDS = 0.35  # a longer gap is a tracking loss, across which nothing is interpolated
_ABSOLUTE_PERCENTILES = {"min": 0, "p5": 5, "p95": 95, "max": 100}
_CENTERED_PERCENTILES = {"p25_from_mean": 25, "p50_from_mean": 50, "p75_from_mean": 75}
_PHASE_MEANS = ("first_from_mean", "last_from_mean", "talking_from_mean", "resting_from_mean")
_SPEED_PERCENTILES = {"log_low_speed": 30, "log_high_speed": 92}
_BAND_AMPLITUDES = ("log_flicker", "log_fast", "log_medium", "log_slow")
_BAND_SIGMA_FRAMES = (1, 2.5, 7)  # each band is the difference of two adjacent Gaussian smoothings
_EDGE_FRAMES, _DRIFT_LAG_FRAMES = 5, 4
_MOTION_STATISTICS = ("log_sd", "log_drift", *_SPEED_PERCENTILES, *_BAND_AMPLITUDES)
_JITTER_FLOOR = np.where(np.isin(MEASURE_NAMES, POSE_MEASURES), 0.06, 0.001)  # degrees; face units
_IS_JAW_MEASURE = np.isin(MEASURE_NAMES, ("mouth_opening", "jaw_drop"))


def _list_statistics(measure: str) -> tuple[str, ...]:
    if measure in EXPRESSION_MEASURES or measure == "head_pitch":
        return ("mean", *_ABSOLUTE_PERCENTILES, *_CENTERED_PERCENTILES, *_PHASE_MEANS, *_MOTION_STATISTICS)
    if measure in POSE_MEASURES:
        return ("mean", *_MOTION_STATISTICS)
    if measure == "head_x":
        return _MOTION_STATISTICS
    return (*_CENTERED_PERCENTILES, *_MOTION_STATISTICS)


_COLUMN_KEYS = [
    (index, statistic)
    for index, measure in enumerate(MEASURE_NAMES)
    for statistic in _list_statistics(measure)
]
STATISTIC_COLUMNS = tuple(f"{MEASURE_NAMES[index]}_{statistic}" for index, statistic in _COLUMN_KEYS)
MIRROR_SENSITIVE_COLUMNS = ("head_yaw_mean", "head_roll_mean")
"""The only columns that change when the video is mirrored."""


def compute_statistics(times: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """Summarize the measures of one face track, after resampling them to `TRACKING_FPS`.

    Parameters
    ----------
    times : np.ndarray
        Shape (frames,): increasing times in seconds.
    measures : np.ndarray
        Shape (frames, 26), from `compute_measures`.

    Returns
    -------
    np.ndarray
        Shape (468,), in the order of `STATISTIC_COLUMNS`.
    """
    runs = _resample_runs(times, measures)
    statistics = _compute_posture_statistics(runs)
    for name, amplitudes in _compute_motion_amplitudes(runs).items():
        statistics[name] = np.log(amplitudes + _JITTER_FLOOR)
    return np.array([statistics[statistic][index] for index, statistic in _COLUMN_KEYS])


def _compute_posture_statistics(runs: list[np.ndarray]) -> dict[str, np.ndarray]:
    measures = np.vstack(runs)
    mean = measures.mean(axis=0)
    jaw_opening = measures[:, _IS_JAW_MEASURE].sum(axis=1)
    jaw_speed = apply_gaussian_filter(np.abs(np.diff(jaw_opening, prepend=jaw_opening[0])), 3)
    speed_rank = (np.searchsorted(np.sort(jaw_speed), jaw_speed) + 0.5) / len(jaw_speed)
    phase_means = np.array(
        [
            measures[:_EDGE_FRAMES].mean(axis=0),
            measures[-_EDGE_FRAMES:].mean(axis=0),
            np.average(measures, axis=0, weights=speed_rank**3),
            np.average(measures, axis=0, weights=(1 - speed_rank) ** 3),
        ]
    )
    return {
        "mean": mean,
        **_compute_percentiles(measures, _ABSOLUTE_PERCENTILES),
        **_compute_percentiles(measures - mean, _CENTERED_PERCENTILES),
        **dict(zip(_PHASE_MEANS, phase_means - mean, strict=True)),
    }


def _compute_motion_amplitudes(runs: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Compute the motion statistics before their logarithm is taken."""
    measures = np.vstack(runs)

    def compute_absolute_differences(lag: int) -> np.ndarray:
        differences = np.vstack([np.abs(run[lag:] - run[:-lag]) for run in runs])
        return differences if len(differences) else np.zeros_like(measures)

    smoothed = [
        np.vstack([apply_gaussian_filter(run, sigma) for run in runs]) for sigma in _BAND_SIGMA_FRAMES
    ]
    scale_space = [measures, *smoothed, measures.mean(axis=0)]
    band_amplitudes = [np.abs(fine - coarse).mean(axis=0) for fine, coarse in pairwise(scale_space)]
    return {
        "log_sd": measures.std(axis=0),
        "log_drift": compute_absolute_differences(_DRIFT_LAG_FRAMES).mean(axis=0),
        **_compute_percentiles(compute_absolute_differences(1), _SPEED_PERCENTILES),
        **dict(zip(_BAND_AMPLITUDES, band_amplitudes, strict=True)),
    }


def _compute_percentiles(measures: np.ndarray, percentiles: dict[str, int]) -> dict[str, np.ndarray]:
    return dict(zip(percentiles, np.percentile(measures, list(percentiles.values()), axis=0), strict=True))


def _resample_runs(times: np.ndarray, measures: np.ndarray) -> list[np.ndarray]:
    """Split the frames at tracking losses, and resample each contiguous run to `TRACKING_FPS`."""
    intervals = np.diff(times)
    median_interval = np.median(intervals) if len(intervals) else 0
    run_starts = np.flatnonzero(intervals > median_interval + _MAX_GAP_SECONDS) + 1
    runs = []
    for indices in np.split(np.arange(len(times)), run_starts):
        run_times = times[indices]
        uniform_times = np.arange(run_times[0], run_times[-1] + 1e-6, 1 / TRACKING_FPS)
        columns = [np.interp(uniform_times, run_times, column) for column in measures[indices].T]
        runs.append(np.column_stack(columns))
    return runs
