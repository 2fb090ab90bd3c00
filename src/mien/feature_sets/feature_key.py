"""The string that identifies one input of a model, in datasets, graphs and model files."""

from dataclasses import dataclass
from typing import Self

_FRAMES_SUFFIX = ":frames"


@dataclass(frozen=True)
class FeatureKey:
    """A parsed feature key, whose string form is `SET_NAME[:frames]`.

    Attributes
    ----------
    set_name : str
        Name of a feature set in the registry.
    is_frame_level : bool
        Whether the key selects one row per frame instead of one row per clip.
    """

    set_name: str
    is_frame_level: bool = False

    @classmethod
    def parse(cls, key: str) -> Self:
        """Parse the string form, such as `mfcc` or `mfcc:frames`."""
        set_name = key.removesuffix(_FRAMES_SUFFIX)
        return cls(set_name, key.endswith(_FRAMES_SUFFIX))

    def __str__(self) -> str:
        suffix = _FRAMES_SUFFIX if self.is_frame_level else ""
        return f"{self.set_name}{suffix}"


def build_frames_key(set_name: str) -> str:
    """Return the key of the frame-level features of the set `set_name`."""
    return str(FeatureKey(set_name, is_frame_level=True))
