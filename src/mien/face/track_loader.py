"""Loading the main face track of a clip, from its video or from a landmark file."""

import math
import zipfile
import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mien.errors import InputError, LimitExceededError
from mien.face.active_speaker import ActiveSpeakerDetector
from mien.face.alignment import select_landmarks
from mien.face.lip_sync import compute_lip_sync
from mien.face.track import LAYOUTS, TRACKING_FPS, FaceTrack
from mien.face.tracker import FaceTracker
from mien.media.source import Source, get_source_name
from mien.media.video import NoVideoError, open_video
from mien.storage.files import StrPath

MAX_CLIP_SECONDS = 2 * 3600  # all landmarks of a clip stay in memory, at 50 MB per hour
_MAX_UNCOMPRESSED_BYTES = 1 << 30
_MIN_TRACK_FRAMES = 3  # a shorter track is a false detection
_INVALID_NPZ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    TypeError,
    AttributeError,
    MemoryError,
)


class NoFaceError(InputError):
    """An input that has no video, or in which no face was detected."""


def load_track(
    source: Source,
    *,
    start: float | None = None,
    end: float | None = None,
    landmarks: StrPath | None = None,
    samples: np.ndarray | None = None,
) -> FaceTrack:
    """Load the track of the active speaker, or else the track with the greatest summed face height.

    Parameters
    ----------
    source : path, binary file object or np.ndarray
        The recording. An input without a face raises `NoFaceError`.
    start, end : float, optional
        Time range in seconds. The default is the whole recording.
    landmarks : path, optional
        A file for `read_landmarks`, which is read instead of the video.
    samples : np.ndarray, optional
        Mono 16 kHz audio of the time range, for active speaker detection.

    Returns
    -------
    FaceTrack
        The track, with times relative to `start`.
    """
    start_time = start or 0.0
    end_time = math.inf if end is None else end
    if landmarks is not None:
        name = get_source_name(landmarks)
        tracks = [read_landmarks(landmarks).select_time_range(start_time, end_time)]
    else:
        name = get_source_name(source)
        tracks = _track_video(source, start_time, end_time)
    faces = {
        str(index): replace(track, times=track.times - start_time)
        for index, track in enumerate(tracks)
        if len(track)
    }
    if not faces:
        cause = "shows no face"
        if start is not None or end is not None:
            end_text = "its end" if end_time == math.inf else f"{end_time:g} s"
            cause += f" from {start_time:g} s to {end_text}"
        raise NoFaceError(name, cause)
    if len(faces) > 1 and samples is not None:
        speaking_face = ActiveSpeakerDetector().find_speaking_face(compute_lip_sync(faces, 0.0, samples))
        if speaking_face is not None:
            return faces[speaking_face]
    return max(faces.values(), key=lambda track: np.ptp(track.points[..., 1], axis=1).sum())


def _track_video(source: Source, start: float, end: float) -> list[FaceTrack]:
    name = get_source_name(source)
    if isinstance(source, np.ndarray):
        raise NoFaceError(name, "has no video")
    points_by_track: dict[str, dict[float, np.ndarray]] = defaultdict(dict)
    tracker, frame_count = FaceTracker(), 0
    try:
        with open_video(source) as video:
            if min(end, video.expected_seconds or 0) - start > MAX_CLIP_SECONDS:
                raise LimitExceededError(
                    name, f"is longer than the limit of {MAX_CLIP_SECONDS // 3600} hours for a clip"
                )
            for frame in video.iter_frames(TRACKING_FPS, start, end):
                frame_count += 1
                for track_name, points in tracker.process_frame(frame).items():
                    points_by_track[track_name][frame.time] = points
    except NoVideoError as error:
        raise NoFaceError(name, error.cause) from error
    return [
        FaceTrack(
            np.array(list(points_by_time)), np.array(list(points_by_time.values())), tuple(video.warnings)
        )
        for points_by_time in points_by_track.values()
        if len(points_by_time) >= min(_MIN_TRACK_FRAMES, frame_count)
    ]


def read_landmarks(path: StrPath) -> FaceTrack:
    """Read a landmark file.

    Parameters
    ----------
    path : path
        An `.npz` file with `points` in pixels, of shape (frames, 68, 2 or 3) or (frames, 468, 3), and either
        `time` in seconds or `fps` with optional `frame` indices.

    Returns
    -------
    FaceTrack
        The frames sorted by time, without those whose landmarks are NaN or have no extent.
    """
    try:
        arrays = _read_arrays(path)
        points = _parse_points(arrays["points"], path)
        times = _parse_times(arrays, path)
    except _INVALID_NPZ_ERRORS as error:
        raise InputError(path, "not an npz file of landmarks, or a damaged one") from error
    except OSError as error:
        raise InputError.from_os_error(path, error) from error
    if len(times) != len(points):
        raise InputError(path, f"has points for {len(points)} frames, but times for {len(times)}")
    is_valid = np.isfinite(points).all(axis=(1, 2)) & np.isfinite(times)
    # Some trackers write zeros for a frame without a face.
    is_valid[is_valid] = np.ptp(points[is_valid, :, :2], axis=1).all(axis=1)
    times, indices = np.unique(times[is_valid], return_index=True)
    return FaceTrack(times, select_landmarks(points)[is_valid][indices])


def _read_arrays(path: StrPath) -> dict[str, np.ndarray]:
    """Read the arrays by lowercase name, and check the file's size and required names."""
    with zipfile.ZipFile(path) as archive:
        byte_count = sum(member.file_size for member in archive.infolist())
    if byte_count > _MAX_UNCOMPRESSED_BYTES:
        raise LimitExceededError(
            path, f"uncompressed size of {byte_count:,} bytes exceeds the limit of 1 GB for landmarks"
        )
    with np.load(path, allow_pickle=False) as npz_file:
        arrays = {key.lower(): npz_file[key] for key in npz_file.files}
    if "points" not in arrays or not {"time", "fps"} & set(arrays):
        raise InputError(
            path, f"must contain the arrays 'points' and 'fps' or 'time', got {', '.join(arrays) or 'none'}"
        )
    return arrays


def _parse_points(points: np.ndarray, path: StrPath) -> np.ndarray:
    points = points.astype(np.float32)
    if points.ndim != 3 or points.shape[1] not in LAYOUTS or points.shape[2] not in (2, 3):
        raise InputError(
            path, f"points must have shape (frames, 68, 2 or 3) or (frames, 468, 3), got {points.shape}"
        )
    if points.shape[1:] == (468, 2):
        raise InputError(path, f"mesh points must include depth, as (frames, 468, 3), got {points.shape}")
    return points


def _parse_times(arrays: dict[str, np.ndarray], path: StrPath) -> np.ndarray:
    if "time" in arrays:
        return arrays["time"].astype(float).ravel()
    fps = float(arrays["fps"].item())
    if not 0 < fps < math.inf:
        raise InputError(path, f"fps must be positive and finite, got {fps:g}")
    frame_indices = arrays.get("frame", np.arange(len(arrays["points"])))
    return frame_indices.astype(float).ravel() / fps
