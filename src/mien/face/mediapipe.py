"""Inference with MediaPipe's two face detectors and its face mesh, on LiteRT."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from mien.assets.cache import fetch_asset
from mien.media.video_frame import Frame

CROP_SCALE = 1.5
"""Ratio of crop size to face size, as in the training data of the mesh."""
_ANCHOR_GRIDS = {"face-near": ((16, 2), (8, 6)), "face-far": ((48, 1),)}  # (cells per side, anchors per cell)
_initialization_lock = threading.Lock()
_thread_state = threading.local()  # a LiteRT interpreter is not thread-safe


@dataclass(frozen=True)
class Region:
    """A square in a frame: its `center` and `side` in pixels, rotated clockwise by `angle` radians."""

    center: np.ndarray
    side: float
    angle: float = 0.0

    @property
    def axes(self) -> np.ndarray:
        """Shape (2, 2). The columns are the horizontal and vertical edge vectors."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return self.side * np.array([[cos, -sin], [sin, cos]])

    def is_same_face(self, other: Region) -> bool:
        """Return whether the two centers are close enough for the regions to contain the same face."""
        return bool(np.hypot(*(self.center - other.center)) < 0.28 * max(self.side, other.side))


class _Network:
    def __init__(self, name: str) -> None:
        from ai_edge_litert.interpreter import Interpreter

        weights = _load_weights(name)
        with _initialization_lock, _suppress_xnnpack_log():
            self._interpreter = Interpreter(model_content=weights, num_threads=1)
            self._interpreter.allocate_tensors()
        input_details = self._interpreter.get_input_details()[0]
        self.input_size = int(input_details["shape"][1])
        self._get_input_tensor = self._interpreter.tensor(input_details["index"])
        self._output_indices = [details["index"] for details in self._interpreter.get_output_details()]

    def run_inference(
        self, frame: Frame, center: np.ndarray, axes: np.ndarray, black_level: float
    ) -> list[np.ndarray]:
        """Sample a crop directly into the input tensor, and return the output tensors."""
        frame.sample_crop(center, axes, self._get_input_tensor()[0], black_level=black_level)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._output_indices]


@cache
def _load_weights(name: str) -> bytes:
    return fetch_asset(name)


def _get_network(name: str) -> _Network:
    """Return the calling thread's instance of a network, creating it on first use."""
    networks = vars(_thread_state)
    if name not in networks:
        networks[name] = _Network(name)
    return networks[name]


@contextmanager
def _suppress_xnnpack_log() -> Iterator[None]:
    """Filter LiteRT's XNNPACK line from standard error, since it has no option to disable it."""
    with ExitStack() as stack:
        try:
            captured_stderr = stack.enter_context(tempfile.TemporaryFile())
            original_stderr = stack.enter_context(os.fdopen(os.dup(2), "wb"))
        except OSError:  # standard error is closed, or no temporary directory is writable
            yield
            return
        os.dup2(captured_stderr.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original_stderr.fileno(), 2)
            captured_stderr.seek(0)
            original_stderr.writelines(line for line in captured_stderr if b"XNNPACK delegate" not in line)


@cache
def _build_anchors(detector_name: str) -> np.ndarray:
    """Build the anchor centers, of shape (anchors, 2), in input coordinates from -0.5 to 0.5."""
    grids = []
    for grid_size, anchors_per_cell in _ANCHOR_GRIDS[detector_name]:
        cell_coordinates = np.indices((grid_size, grid_size))[::-1].reshape(2, -1).T
        grids.append(np.repeat((cell_coordinates + 0.5) / grid_size - 0.5, anchors_per_cell, axis=0))
    return np.concatenate(grids)


def detect_faces(frame: Frame, search_region: Region, detector_name: str) -> list[Region]:
    """Detect faces in part of a frame, with non-maximum suppression.

    Parameters
    ----------
    frame : Frame
        The video frame.
    search_region : Region
        The part of the frame that is passed to the detector.
    detector_name : {"face-near", "face-far"}
        The short-range or the full-range detector.

    Returns
    -------
    list of Region
        A crop for `fit_mesh` per face, in decreasing order of confidence.
    """
    network = _get_network(detector_name)
    regressions, logits = network.run_inference(frame, search_region.center, search_region.axes, -1.0)
    logits = logits.ravel()
    positive_indices = np.flatnonzero(logits > 0)
    detections: list[Region] = []
    for index in positive_indices[np.argsort(-logits[positive_indices])]:
        offset, size, right_eye, left_eye = regressions[0, index, :8].reshape(4, 2) / network.input_size
        eye_dx, eye_dy = left_eye - right_eye
        region = Region(
            search_region.center + search_region.axes @ (_build_anchors(detector_name)[index] + offset),
            float(CROP_SCALE * search_region.side * size.max()),
            search_region.angle + float(np.arctan2(eye_dy, eye_dx)),
        )
        if not any(region.is_same_face(detection) for detection in detections):
            detections.append(region)
    return detections


def fit_mesh(frame: Frame, region: Region) -> tuple[np.ndarray, float]:
    """Run the face mesh on `region` of `frame`.

    Returns
    -------
    points : np.ndarray
        Shape (468, 3): x, y and depth in the frame's pixels.
    presence_logit : float
        Positive if the region contains a face.
    """
    network, axes = _get_network("face-mesh"), region.axes
    crop_points, presence_logit = network.run_inference(frame, region.center, axes, 0.0)
    points = crop_points.reshape(-1, 3) / network.input_size
    points[:, :2] = (points[:, :2] - 0.5) @ axes.T + region.center
    points[:, 2] *= region.side
    return points, presence_logit.item()


def compute_crop_region(points: np.ndarray) -> Region:
    """Compute the crop for the next `fit_mesh`, aligned with the eyes of mesh `points` of shape (468, 3)."""
    eye_dx, eye_dy = points[263, :2] - points[33, :2]  # outer eye corners
    angle = float(np.arctan2(eye_dy, eye_dx))
    rotation = Region(np.zeros(2), 1.0, angle).axes
    upright_points = rotation.T @ points[:, :2].T
    minimum, maximum = upright_points.min(axis=1), upright_points.max(axis=1)
    return Region(rotation @ (minimum + maximum) / 2, float(CROP_SCALE * (maximum - minimum).max()), angle)
