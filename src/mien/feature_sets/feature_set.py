"""The definition of a feature set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mien.feature_sets.clip import Clip

type TrainingProvenance = tuple[np.ndarray, tuple[str, ...]]
"""The fingerprints of training clips, and the credits of their corpora."""


@dataclass(frozen=True)
class Frames:
    """Frame-level features.

    Attributes
    ----------
    times : ndarray of shape (frames,)
        The center of each frame, in seconds.
    values : ndarray of shape (frames, columns)
    """

    times: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class FeatureSet:
    """A named group of features.

    Attributes
    ----------
    name : str
        The name in the registry, on the command line and in model files.
    modality : {"voice", "face"}
        The modality that the set reads.
    version : int
        Increment it when the values change, also through decoding, trimming or face tracking. That
        invalidates cached features and the models trained on them.
    columns : tuple of str
        Names of the clip-level features.
    extract_row : callable
        Maps a clip to an array of shape (columns,).
    frame_columns : tuple of str
        Names of the frame-level features.
    extract_frames : callable or None
        Maps a clip to `Frames`. None for a set without frame-level features.
    weights_digest : str
        Digest of the network weights that compute the values; empty for a set without any.
    detects_speech : bool
        Whether the set runs its own voice activity detection, so that clips need no trimming.
    read_provenance : callable or None
        Returns the `TrainingProvenance` of a set whose weights were trained on labelled clips.
    """

    name: str
    modality: Literal["voice", "face"]
    version: int
    columns: tuple[str, ...]
    extract_row: Callable[[Clip], np.ndarray]
    frame_columns: tuple[str, ...] = ()
    extract_frames: Callable[[Clip], Frames] | None = None
    weights_digest: str = ""
    detects_speech: bool = False
    read_provenance: Callable[[], TrainingProvenance] | None = None

    @property
    def version_tag(self) -> str:
        """`version` and `weights_digest` as one string that is valid in a file name."""
        return f"{self.version}-{self.weights_digest}" if self.weights_digest else str(self.version)
