"""Normalization of landmarks for position, scale and pose, to 68 points in iBUG order."""

from dataclasses import dataclass

import numpy as np

# fmt: off
_SELECTED_MESH_INDICES = np.array([
    162, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 389,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,  # lips
    10, 151, 109, 338, 2, 164, 98, 327,  # forehead, and under the nose
])
_MIRROR_INDICES = np.r_[
    16:-1:-1,  # jaw
    26:16:-1,  # brows
    27:31, 35:30:-1,  # nose
    45:41:-1, 47, 46, 39:35:-1, 41, 40,  # eyes
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,  # lips
    68, 69, 71, 70, 72, 73, 75, 74,  # forehead, and under the nose
]
# fmt: on
_FOREHEAD, _UNDER_NOSE = slice(68, 72), slice(72, 76)
# Landmarks that barely move with expression. Left and right refer to the image.
_LEFT_ANCHORS, _RIGHT_ANCHORS = [0, 1, 36, 39, 31], [16, 15, 45, 42, 35]
_CENTER_ANCHORS = [36, 39, 42, 45, 27, 28, 29, 31, 33, 35]
_EARS = [0, 1, 15, 16]
EYE_CORNERS = [36, 39, 42, 45]
_NOSE_BASE = [31, 32, 33, 34, 35]
# Offset of the ears behind and above the face center, in face units, to estimate pose from 2D landmarks.
_EAR_DEPTH, _EAR_HEIGHT = 0.85, 0.1


@dataclass(frozen=True, eq=False)
class AlignedLandmarks:
    """Landmarks in face units, each of which is about the distance between the outer eye corners.

    Attributes
    ----------
    points : np.ndarray
        Shape (frames, 68, 2): centered, upright and frontal, with y pointing down.
    pose : np.ndarray
        Shape (frames, 3), in degrees: yaw toward the right of the image, pitch upward, roll clockwise.
    center : np.ndarray
        Shape (frames, 2): the face center in pixels.
    scale : np.ndarray
        Shape (frames,): pixels per face unit.
    """

    points: np.ndarray
    pose: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    @property
    def nose_length(self) -> np.ndarray:
        """Vertical distance from the eye corners to the nose base per frame, in face units."""
        return self.points[:, _NOSE_BASE, 1].mean(axis=1) - self.points[:, EYE_CORNERS, 1].mean(axis=1)


def select_landmarks(landmarks: np.ndarray) -> np.ndarray:
    """Reduce a 468-point mesh to the 76 points that `align_landmarks` uses. Other layouts are unchanged."""
    return landmarks[..., _SELECTED_MESH_INDICES, :] if landmarks.shape[-2] == 468 else landmarks


def mirror_landmarks(points: np.ndarray, image_width: float) -> np.ndarray:
    """Flip mesh `points` of shape (76, 3) horizontally, and swap the left and right indices."""
    return (points[_MIRROR_INDICES] * (-1, 1, 1) + (image_width, 0, 0)).astype(np.float32)


def align_landmarks(landmarks: np.ndarray) -> AlignedLandmarks:
    """Remove translation, scale and rotation from the landmarks of each frame.

    Parameters
    ----------
    landmarks : np.ndarray
        Pixels, of shape (frames, 76, 3) from `select_landmarks`, or (frames, 68, 2 or 3) in iBUG order.
        Yaw and pitch are removed only from the former.

    Returns
    -------
    AlignedLandmarks
        The normalized points, and the transform that was removed.
    """
    is_mesh = landmarks.shape[1] != 68
    points = (landmarks if is_mesh else landmarks[..., :2]).astype(np.float64)
    width_vector = (points[:, _RIGHT_ANCHORS] - points[:, _LEFT_ANCHORS]).mean(axis=1)
    scale = np.maximum(np.linalg.norm(width_vector, axis=1), 1e-9)
    x_axis = width_vector / scale[:, None]
    if is_mesh:
        y_axis = (points[:, _UNDER_NOSE] - points[:, _FOREHEAD]).mean(axis=1)
        y_axis = y_axis - x_axis * (y_axis * x_axis).sum(axis=1, keepdims=True)
        y_axis /= np.maximum(np.linalg.norm(y_axis, axis=1, keepdims=True), 1e-9)
    else:
        y_axis = x_axis[:, ::-1] * (-1, 1)
    center = points[:, _CENTER_ANCHORS].mean(axis=1)
    aligned = (points[:, :68] - center[:, None]) @ np.stack([x_axis, y_axis], axis=2) / scale[:, None, None]
    if is_mesh:
        yaw, pitch = np.arcsin(x_axis[:, 2]), -np.arcsin(y_axis[:, 2])
    else:
        ear_offset = aligned[:, _EARS].mean(axis=1) * (-1, 1) + (0, _EAR_HEIGHT)
        yaw, pitch = np.arctan(ear_offset / _EAR_DEPTH).T
    roll = np.arctan2(x_axis[:, 1], x_axis[:, 0])
    return AlignedLandmarks(aligned, np.degrees([yaw, pitch, roll]).T, center[:, :2], scale)
