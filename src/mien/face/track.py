"""The landmarks of one face over time."""

from dataclasses import dataclass

import numpy as np

from mien.errors import InputError

TRACKING_FPS = 15.0
"""Frame rate of face tracking. It resolves syllable rates of up to 7 Hz."""

LAYOUTS = {468: "mesh468", 68: "ibug68"}
"""Names of the landmark layouts, by point count."""


@dataclass(frozen=True, eq=False)
class FaceTrack:
    """The landmarks of one face in the frames in which it was detected.

    Attributes
    ----------
    times : np.ndarray
        Shape (frames,): increasing times in seconds, not necessarily uniform.
    points : np.ndarray
        Shape (frames, points, 2 or 3) in pixels: x to the right, y down, and depth away from the camera.
    warnings : tuple of str
        Decoding warnings of the video.
    """

    times: np.ndarray
    points: np.ndarray
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.times)

    @property
    def layout(self) -> str:
        """Name of the landmark layout."""
        return LAYOUTS[68 if self.points.shape[1] == 68 else 468]  # only 76 mesh points are stored

    def select_time_range(self, start: float, end: float) -> FaceTrack:
        """Return the frames from `start` seconds up to, but excluding, `end`."""
        rows = slice(*np.searchsorted(self.times, (start, end)))
        return FaceTrack(self.times[rows], self.points[rows], self.warnings)


def check_layout(model_layout: str | None, input_layout: str | None, name: str) -> None:
    """Raise `InputError` for the input `name` if both layouts are known and differ.

    Layouts are not interchangeable, because each tracker positions corresponding landmarks differently.
    """
    if model_layout and input_layout and model_layout != input_layout:
        raise InputError(
            name,
            f"gives {input_layout} landmarks, but the face model was trained on {model_layout}; "
            "try --use voice",
        )
