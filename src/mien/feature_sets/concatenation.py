"""Concatenation of several feature sets into one."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from mien.feature_sets.clip import Clip
from mien.feature_sets.feature_set import FeatureSet, Frames
from mien.runtime.parallel import ordered_map
from mien.storage.large_arrays import map_row_ranges

_MAX_FACE_GAP_SECONDS = 0.1  # face columns are NaN at times further than this from a frame with a face


def concatenate_feature_sets(name: str, members: Sequence[FeatureSet], jobs: int | None = 1) -> FeatureSet:
    """Build a feature set with the columns of all `members`, in order.

    Parameters
    ----------
    name : str
        Name of the result.
    members : sequence of FeatureSet
        The sets to concatenate. Frame-level output has the times of the member with the most frames, and
        the nearest frame of each other member.
    jobs : int or None
        Number of threads that compute the members of one clip. None uses every core.
    """
    framed_members = [member for member in members if member.extract_frames is not None]
    frame_extractors = [member.extract_frames for member in members if member.extract_frames is not None]

    def extract_row(clip: Clip) -> np.ndarray:
        return np.concatenate(list(ordered_map(lambda member: member.extract_row(clip), members, jobs=jobs)))

    def extract_frames(clip: Clip) -> Frames:
        member_frames = list(ordered_map(lambda extract: extract(clip), frame_extractors, jobs=jobs))
        if len(member_frames) == 1:
            return member_frames[0]
        times = max((frames.times for frames in member_frames), key=len)

        def align_rows(rows: slice) -> np.ndarray:
            return np.hstack(
                [
                    _resample_frames(frames, times[rows], member.modality)
                    for frames, member in zip(member_frames, framed_members, strict=True)
                ]
            )

        values = map_row_ranges(align_rows, len(times), [frames.values for frames in member_frames])
        return Frames(times, values)

    return FeatureSet(
        name,
        members[0].modality,
        version=sum(member.version for member in members),
        columns=tuple(chain.from_iterable(member.columns for member in members)),
        extract_row=extract_row,
        frame_columns=tuple(chain.from_iterable(member.frame_columns for member in framed_members)),
        extract_frames=extract_frames if framed_members else None,
        weights_digest="".join(member.weights_digest for member in members),
    )


def find_nearest_indices(times: np.ndarray, sorted_times: np.ndarray) -> np.ndarray:
    """Return, for each of `times`, the index of the nearest of `sorted_times`."""
    # Interpolating only within the range of `times` keeps the cost independent of the recording's duration.
    start = max(0, sorted_times.searchsorted(times.min()) - 1)
    stop = min(len(sorted_times), sorted_times.searchsorted(times.max()) + 1)
    return np.interp(times, sorted_times[start:stop], np.arange(start, stop)).round().astype(int)


def _resample_frames(frames: Frames, times: np.ndarray, modality: str) -> np.ndarray:
    indices = find_nearest_indices(times, frames.times)
    values = frames.values[indices].astype(np.float32, copy=False)
    if modality == "face":
        values[np.abs(frames.times[indices] - times) > _MAX_FACE_GAP_SECONDS] = np.nan
    return values
