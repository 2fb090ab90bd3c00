"""The 60 facial markers of Haq, Jackson and Edge 2008, with tracked landmarks in place of painted markers."""

import numpy as np

from mien.face.alignment import align_landmarks

NOSE_BRIDGE_INDEX = 27
MARKER_REGIONS = {
    "upper": (*range(17, 27), 36, 37, 38, 39, 42, 43, 44, 45),  # brows, upper lids
    "middle": (1, 2, 3, 13, 14, 15, 29, 30, 31, 33, 35, 40, 41, 46, 47),  # cheeks, nose, lower lids
    "lower": (*range(4, 13), *range(48, 60), 61, 62, 63, 65, 66, 67),  # jaw, lips
}
"""Zero-based iBUG landmark indices, by facial region."""
MARKER_INDICES = [index for indices in MARKER_REGIONS.values() for index in indices]
MARKER_NAMES = tuple(
    f"{region}{index}_{axis}"
    for region, indices in MARKER_REGIONS.items()
    for index in indices
    for axis in "xy"
)


def compute_markers(landmarks: np.ndarray) -> np.ndarray:
    """Compute the marker coordinates relative to the nose bridge.

    Parameters
    ----------
    landmarks : np.ndarray
        Shape (frames, points, 2 or 3) in pixels, as for `align_landmarks`.

    Returns
    -------
    np.ndarray
        Shape (frames, 120) in face units, in the order of `MARKER_NAMES`.
    """
    points = align_landmarks(landmarks).points
    return (points[:, MARKER_INDICES] - points[:, [NOSE_BRIDGE_INDEX]]).reshape(len(points), -1)
