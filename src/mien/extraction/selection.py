"""The selection of feature sets, which determines the columns of a feature table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mien.errors import UsageError, validate_type
from mien.feature_sets.registry import CLASSIC_SET_NAMES, SET_NAMES, get_feature_set


@dataclass(frozen=True)
class FeatureSelection:
    """The feature sets to extract. `select_features` builds a validated instance.

    Attributes
    ----------
    names : tuple of str
        Feature set names, without duplicates.
    frames : bool
        Whether there is one row per frame, and not one per recording.
    per_turn : bool
        Whether the rows belong to speaker turns.
    """

    names: tuple[str, ...]
    frames: bool
    per_turn: bool = False

    @property
    def index_columns(self) -> tuple[str, ...]:
        """The names of the columns that identify a row, which precede the features."""
        turn_columns = ("start", "end", "speaker") if self.per_turn else ()
        return ("file", *turn_columns, "time") if self.frames else ("file", *turn_columns)

    @property
    def columns(self) -> tuple[str, ...]:
        """The feature column names, in output order."""
        columns: list[str] = []
        for definition in map(get_feature_set, self.names):
            columns += definition.frame_columns if self.frames else definition.columns
        return tuple(columns)


def select_features(
    sets: str | Iterable[str], *, frames: bool = False, per_turn: bool = False
) -> FeatureSelection:
    """Parse and validate feature set names.

    Parameters
    ----------
    sets : str or iterable of str
        Case-insensitive names, such as `"mfcc,EAC"`. `classic` expands to its members, and duplicates are
        removed.
    frames : bool, default=False
        Select frame-level features. The members of `classic` that have none are omitted.
    per_turn : bool, default=False
        Add the index columns of speaker turns.

    Returns
    -------
    FeatureSelection

    Raises
    ------
    UsageError
        If `sets` is empty, a name is unknown, or `frames` is true for a set without frame-level features.
    """
    validate_type("frames", frames, bool | np.bool_ | int, "True or False")
    requested_names = list(sets) if isinstance(sets, Iterable) and not isinstance(sets, str) else [sets]
    for requested_name in requested_names:
        validate_type("sets", requested_name, str, "a feature set name or a list of names")
    selected_names: list[str] = []
    for raw_name in ",".join(requested_names).split(","):
        name = raw_name.strip().lower().replace("_", "-")
        if not name:
            continue
        if name not in SET_NAMES:
            raise UsageError(f"unknown feature set '{name}'; choose from {', '.join(SET_NAMES)}")
        member_names = []
        for member_name in CLASSIC_SET_NAMES if name == "classic" else (name,):
            # Loading every set here completes its imports before any worker thread starts.
            definition = get_feature_set(member_name)
            if not frames or definition.extract_frames is not None:
                member_names.append(member_name)
        if not member_names:
            raise UsageError(f"feature set '{name}' has no frames; it is computed once per recording")
        selected_names += member_names
    if not selected_names:
        raise UsageError(f"at least one feature set is required; choose from {', '.join(SET_NAMES)}")
    return FeatureSelection(tuple(dict.fromkeys(selected_names)), frames, per_turn)
