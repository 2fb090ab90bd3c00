"""Validation of the `use` option, which selects the modalities of a model or recipe."""

from collections.abc import Collection

from mien.errors import UsageError

MODALITIES = ("voice", "face")
_MODALITIES_BY_USE = {"voice": ("voice",), "face": ("face",), "both": MODALITIES}


def select_modalities(use: str | None, supported: Collection[str], owner_name: str) -> tuple[str, ...]:
    """Validate `use` and return the modalities that it selects, in the order of `MODALITIES`.

    Parameters
    ----------
    use : {"voice", "face", "both"} or None
        The option's value, in any letter case. None selects every supported modality.
    supported : collection of str
        The modalities for which the model or recipe has a head.
    owner_name : str
        The model or recipe, as the error message names it.

    Raises
    ------
    UsageError
        If `use` is unknown or selects an unsupported modality.
    """
    if use is None:
        return tuple(modality for modality in MODALITIES if modality in supported)
    modalities = _MODALITIES_BY_USE.get(str(use).lower())
    if modalities is None:
        raise UsageError(f"use must be voice, face or both, got {use!r}")
    for modality in modalities:
        if modality not in supported:
            raise UsageError(f"{owner_name} has no {modality} head, which use={use!r} requires")
    return modalities
