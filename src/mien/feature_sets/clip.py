"""The input of every feature set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from mien.face.track import FaceTrack
    from mien.voice.phone_labels import Phone


@dataclass(frozen=True, eq=False)
class Clip:
    """The audio and face track of one person over one time range.

    Attributes
    ----------
    name : str
        Identifies the clip in error messages.
    samples : ndarray of shape (samples,) or None
        Mono float32 audio at 16 kHz.
    is_trimmed : bool
        Whether voice activity detection has already trimmed `samples`.
    phones : tuple of Phone or None
        Phone labels.
    face : FaceTrack or None
        Facial landmarks over time.
    warnings : tuple of str
        Defects of the recording, to be reported to the user.
    """

    name: str
    samples: np.ndarray | None = None
    is_trimmed: bool = False
    phones: tuple[Phone, ...] | None = None
    face: FaceTrack | None = None
    warnings: tuple[str, ...] = ()
    _cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def get_or_compute[Value](self, key: str, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, cached under `key` so that feature sets share intermediate results."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]
