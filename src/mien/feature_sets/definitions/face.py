"""The face feature sets: the markers of Haq, Jackson and Edge 2008, and interpretable geometric measures."""

import numpy as np

from mien.face import markers, measures, statistics
from mien.face.track import FaceTrack
from mien.feature_sets.clip import Clip
from mien.feature_sets.feature_set import FeatureSet, Frames


def _get_face_track(clip: Clip) -> FaceTrack:
    assert clip.face is not None
    return clip.face


def _extract_marker_frames(clip: Clip) -> Frames:
    return Frames(_get_face_track(clip).times, markers.compute_markers(_get_face_track(clip).points))


def _extract_marker_row(clip: Clip) -> np.ndarray:
    values = _extract_marker_frames(clip).values
    return np.concatenate([values.mean(axis=0), values.std(axis=0)])


def _extract_measure_frames(clip: Clip) -> Frames:
    return Frames(_get_face_track(clip).times, measures.compute_measures(_get_face_track(clip).points))


def _extract_measure_row(clip: Clip) -> np.ndarray:
    frames = _extract_measure_frames(clip)
    return statistics.compute_statistics(frames.times, frames.values)


FACE_SETS = {
    "markers": FeatureSet(
        "markers",
        "face",
        1,
        tuple(f"marker_{name}_{statistic}" for statistic in ("mean", "sd") for name in markers.MARKER_NAMES),
        _extract_marker_row,
        tuple(f"marker_{name}" for name in markers.MARKER_NAMES),
        _extract_marker_frames,
    ),
    "face": FeatureSet(
        "face",
        "face",
        1,
        statistics.STATISTIC_COLUMNS,
        _extract_measure_row,
        measures.MEASURE_NAMES,
        _extract_measure_frames,
    ),
}
