"""Interpretable per-frame measures of facial expression, head pose and head translation."""

import numpy as np

from mien.face.alignment import EYE_CORNERS, align_landmarks

_X, _Y = 0, 1
_UPPER_LIDS, _LOWER_LIDS, _MOUTH_CORNERS = [37, 38, 43, 44], [40, 41, 46, 47], [48, 54]
# (axis, landmarks, reference landmarks): the difference of the two centroids along the axis.
# Every distance is invariant to mirroring.
_DISTANCES = {
    "smile": (_Y, [51, 62, 66, 57], _MOUTH_CORNERS),
    "brow_raise": (_Y, EYE_CORNERS, [18, 19, 20, 23, 24, 25]),
    "frown": (_X, [21], [22]),
    "eye_opening": (_Y, _LOWER_LIDS, _UPPER_LIDS),
    "mouth_opening": (_Y, [65, 66, 67], [61, 62, 63]),
    "mouth_width": (_X, [54], [48]),
    "inner_brow_raise": (_Y, [39, 42], [21, 22]),
    "outer_brow_raise": (_Y, [36, 45], [17, 26]),
    "brow_slant": (_Y, [17, 18, 25, 26], [20, 21, 22, 23]),
    "upper_lid_raise": (_Y, EYE_CORNERS, _UPPER_LIDS),
    "lower_lid_drop": (_Y, _LOWER_LIDS, EYE_CORNERS),
    "upper_lip_drop": (_Y, [50, 51, 52], [32, 33, 34]),
    "upper_lip_height": (_Y, [61, 62, 63], [50, 51, 52]),
    "lower_lip_height": (_Y, [56, 57, 58], [65, 66, 67]),
    "jaw_drop": (_Y, [7, 8, 9], [33]),
    "chin_height": (_Y, [7, 8, 9], [57]),
    "nose_width": (_X, [35], [31]),
    "nostril_raise": (_Y, [33], [31, 35]),
    "mouth_corner_drop": (_Y, _MOUTH_CORNERS, [36, 45]),
    "upper_lip_curve": (_Y, [62], _MOUTH_CORNERS),
}
EXPRESSION_MEASURES = tuple(_DISTANCES)
POSE_MEASURES = ("head_yaw", "head_pitch", "head_roll")
TRANSLATION_MEASURES = ("head_x", "head_y", "head_nearness")
MEASURE_NAMES = (*EXPRESSION_MEASURES, *POSE_MEASURES, *TRANSLATION_MEASURES)
_REFERENCE_NOSE_LENGTH = 0.53  # face units


def compute_measures(landmarks: np.ndarray) -> np.ndarray:
    """Compute the measures of one face track.

    Parameters
    ----------
    landmarks : np.ndarray
        Shape (frames, points, 2 or 3) in pixels, as for `align_landmarks`.

    Returns
    -------
    np.ndarray
        Shape (frames, 26), in the order of `MEASURE_NAMES`. Distances are in face units, with the vertical
        axis normalized by the median nose length to cancel a wrong aspect ratio. Pose is in degrees.
        Translation is the offset from the mean position in face units, and the log ratio to the mean scale.
    """
    aligned = align_landmarks(landmarks)
    vertical_scale = _REFERENCE_NOSE_LENGTH / max(float(np.median(aligned.nose_length)), 0.1)
    points = aligned.points * (1, vertical_scale)
    distances = [
        points[:, indices, axis].mean(axis=1) - points[:, reference_indices, axis].mean(axis=1)
        for axis, indices, reference_indices in _DISTANCES.values()
    ]
    mean_scale = aligned.scale.mean()
    offset = (aligned.center - aligned.center.mean(axis=0)) / mean_scale
    return np.column_stack([*distances, aligned.pose, offset, np.log(aligned.scale / mean_scale)])
