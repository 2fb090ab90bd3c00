"""Multi-face tracking: landmark propagation between frames, periodic detection, and re-identification."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from mien.face.alignment import mirror_landmarks, select_landmarks
from mien.face.mediapipe import CROP_SCALE, Region, compute_crop_region, detect_faces, fit_mesh
from mien.media.video_frame import Frame

MAX_FACES = 16
MIN_FACE_PIXELS = 24  # face height; for a smaller face the mesh returns its mean shape
_DETECTION_INTERVAL_SECONDS = 1.0
_RECOVERY_INTERVAL_SECONDS = 0.25  # detection interval with no visible face, or a recently lost one
_RECENT_LOSS_SECONDS = 3.0
_TILE_FRACTION = 0.4  # of the longer frame side; the full-range detector needs a face of 1/20 of its input
_SCENE_CUT_THRESHOLD = 0.08  # mean absolute difference between consecutive scene thumbnails
# Thresholds on `_compute_appearance_distance`.
_MAX_TRACKING_DISTANCE = 0.2
_MAX_REIDENTIFICATION_DISTANCE = 0.2
_MAX_SAME_POSITION_DISTANCE = 0.3


class _Observation(NamedTuple):
    time: float
    points: np.ndarray
    region: Region
    appearance_thumbnail: np.ndarray
    """A 12 x 12 crop, which distinguishes the few people in one video but cannot identify a person."""


@dataclass(eq=False)
class _TrackState:
    name: str
    latest: _Observation


class FaceTracker:
    """Tracks up to `MAX_FACES` faces through consecutive frames.

    Detection costs several times as much as the mesh, so each crop is derived from the previous landmarks.
    """

    def __init__(self) -> None:
        self._visible_tracks: list[_TrackState] = []
        self._lost_tracks: deque[_TrackState] = deque(maxlen=2 * MAX_FACES)
        self._track_counter, self._tile_counter = count(1), count()
        self._previous_scene: np.ndarray | None = None
        self._last_detection_time = self._last_full_scan_time = self._last_loss_time = -math.inf
        self._is_mirrored = False

    def process_frame(self, frame: Frame) -> dict[str, np.ndarray]:
        """Update the tracks with the next frame.

        The networks are not equivariant to mirroring. To give a mirrored video the same result, frames are
        flipped so that the half that is brighter when the first face appears is on the left.

        Parameters
        ----------
        frame : Frame
            A frame that is later than the previous one.

        Returns
        -------
        dict of str to np.ndarray
            The landmarks of each visible face, of shape (76, 3) in pixels, by track name.
        """
        if not self._visible_tracks and not self._lost_tracks:
            scene = _sample_scene_thumbnail(frame)
            self._is_mirrored = bool((scene - scene[:, ::-1])[:, : len(scene) // 2].mean() < 0)
        network_frame = frame.flip_horizontally() if self._is_mirrored else frame
        self._update_visible_tracks(network_frame)
        self._add_detected_tracks(network_frame)
        landmarks = {track.name: track.latest.points for track in self._visible_tracks}
        if self._is_mirrored:
            return {name: mirror_landmarks(points, frame.size[0]) for name, points in landmarks.items()}
        return landmarks

    def _update_visible_tracks(self, frame: Frame) -> None:
        previous_tracks, self._visible_tracks = self._visible_tracks, []
        for track in previous_tracks:
            observation = self._fit_landmarks(frame, track.latest.region, max_iterations=2)
            # After a scene cut, the mesh also converges on a different person at the same position.
            if (
                observation is None
                or _compute_appearance_distance(observation, track.latest) > _MAX_TRACKING_DISTANCE
            ):
                self._lost_tracks.append(track)
                self._last_loss_time = frame.time
            else:
                track.latest = observation
                self._visible_tracks.append(track)

    def _add_detected_tracks(self, frame: Frame) -> None:
        for region in self._detect_candidates(frame):
            if len(self._visible_tracks) >= MAX_FACES or self._is_tracked(region):
                continue
            observation = self._fit_landmarks(frame, region, max_iterations=4)
            if observation is not None:
                self._visible_tracks.append(_TrackState(self._assign_track_name(observation), observation))

    def _is_tracked(self, region: Region) -> bool:
        return any(region.is_same_face(track.latest.region) for track in self._visible_tracks)

    def _fit_landmarks(self, frame: Frame, region: Region, max_iterations: int) -> _Observation | None:
        """Fit the mesh until its crop converges. Return None for an absent, too small or tracked face."""
        for _ in range(max_iterations):
            points, presence_logit = fit_mesh(frame, region)
            if not presence_logit > 0:
                return None
            previous_region, region = region, compute_crop_region(points)
            shift = np.hypot(*(region.center - previous_region.center))
            if shift + abs(region.side - previous_region.side) < 0.2 / max_iterations * region.side:
                break
        if region.side < CROP_SCALE * MIN_FACE_PIXELS or self._is_tracked(region):
            return None
        thumbnail = _sample_thumbnail(frame, region.center, 0.85 * region.axes)
        return _Observation(frame.time, select_landmarks(points).astype(np.float32), region, thumbnail)

    def _detect_candidates(self, frame: Frame) -> list[Region]:
        """Run detection if it is due: on the whole frame and one tile, or on all tiles after a scene cut."""
        size, time = frame.size, frame.time
        is_scene_cut = self._detect_scene_cut(frame)
        is_full_scan = is_scene_cut and time - self._last_full_scan_time >= _DETECTION_INTERVAL_SECONDS
        is_recovering = not self._visible_tracks or time - self._last_loss_time < _RECENT_LOSS_SECONDS
        interval = _RECOVERY_INTERVAL_SECONDS if is_recovering else _DETECTION_INTERVAL_SECONDS
        if not (is_full_scan or time == self._last_loss_time or time - self._last_detection_time >= interval):
            return []
        self._last_detection_time = time
        full_frame, tiles = Region(size / 2, size.max()), _build_tiles(size)
        regions = detect_faces(frame, full_frame, "face-far")
        if not regions and not self._visible_tracks:
            regions = detect_faces(frame, full_frame, "face-near")
        if is_full_scan:
            self._last_full_scan_time = time
        elif tiles:
            tiles = [tiles[next(self._tile_counter) % len(tiles)]]
        for tile in tiles:
            regions += detect_faces(frame, tile, "face-far")
        if self._lost_tracks and time - self._lost_tracks[-1].latest.time < _RECENT_LOSS_SECONDS:
            regions.append(self._lost_tracks[-1].latest.region)
        # New tracks are numbered from left to right in the original frame.
        return sorted(
            regions, key=lambda region: region.center[0] // (size[0] / 16), reverse=self._is_mirrored
        )

    def _detect_scene_cut(self, frame: Frame) -> bool:
        """Compare `frame` with the previous frame, and store its thumbnail for the next call."""
        scene = _sample_scene_thumbnail(frame)
        previous_scene, self._previous_scene = self._previous_scene, scene
        return previous_scene is None or bool(np.abs(scene - previous_scene).mean() > _SCENE_CUT_THRESHOLD)

    def _assign_track_name(self, observation: _Observation) -> str:
        """Reuse the name of the lost track that matches `observation`, or allocate a new name."""

        def compute_relative_distance(track: _TrackState) -> float:
            is_recent = observation.time - track.latest.time < _RECENT_LOSS_SECONDS
            is_same_position = is_recent and observation.region.is_same_face(track.latest.region)
            threshold = _MAX_SAME_POSITION_DISTANCE if is_same_position else _MAX_REIDENTIFICATION_DISTANCE
            return _compute_appearance_distance(observation, track.latest) / threshold

        closest_track = min(self._lost_tracks, key=compute_relative_distance, default=None)
        if closest_track is not None and compute_relative_distance(closest_track) < 1:
            self._lost_tracks.remove(closest_track)
            return closest_track.name
        return str(next(self._track_counter))


def _build_tiles(frame_size: np.ndarray) -> list[Region]:
    """Cover the frame with tiles that overlap by 20%, unless one detector pass resolves the smallest face."""
    if frame_size.max() <= 20 * MIN_FACE_PIXELS:
        return []
    side = _TILE_FRACTION * frame_size.max()

    def compute_centers(length: float) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        return np.linspace(side / 2, length - side / 2, math.ceil((length - side) / (0.8 * side)) + 1)

    width, height = frame_size
    return [Region(np.array([x, y]), side) for y in compute_centers(height) for x in compute_centers(width)]


def _sample_scene_thumbnail(frame: Frame) -> np.ndarray:
    return _sample_thumbnail(frame, frame.size / 2, np.diag(frame.size))


def _sample_thumbnail(frame: Frame, center: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Sample a crop at 24 x 24 pixels, and average it to shape (12, 12, 3)."""
    crop = np.empty((24, 24, 3), np.float32)
    frame.sample_crop(center, axes, crop)
    row_sums = crop[::2] + crop[1::2]
    return (row_sums[:, ::2] + row_sums[:, 1::2]) / 4


def _compute_appearance_distance(first: _Observation, second: _Observation) -> float:
    """Compute the mean absolute difference of the two thumbnails, each normalized by its brightness."""
    first_thumbnail, second_thumbnail = first.appearance_thumbnail, second.appearance_thumbnail
    first_normalized = first_thumbnail / (first_thumbnail.mean() + 0.02)
    second_normalized = second_thumbnail / (second_thumbnail.mean() + 0.02)
    return float(np.abs(first_normalized - second_normalized).mean())
