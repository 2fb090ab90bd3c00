"""Selection of an output format by name or by file extension."""

from collections.abc import Collection, Mapping
from pathlib import Path

from mien.errors import UsageError
from mien.storage.files import StrPath


def choose_format(
    path: StrPath | None,
    format: str | None,
    choices: Collection[str],
    *,
    default: str,
    aliases: Mapping[str, str] | None = None,
) -> str:
    """Resolve an output format from an explicit name or, without one, from the extension of `path`.

    Parameters
    ----------
    path : str, path-like or None
        Output file, or None for standard output.
    format : str or None
        Requested format name. Letter case and a leading dot are ignored.
    choices : collection of str
        Valid format names, in lower case.
    default : str
        Format to return if neither `path` nor `format` is given.
    aliases : mapping of str to str, optional
        Alternative names, each mapped to an element of `choices`.

    Returns
    -------
    str
        An element of `choices`.

    Raises
    ------
    UsageError
        If the name or the extension matches no format.
    """
    if format:
        name, problem = format, f"unknown format '{format}'"
    elif path is not None:
        name, problem = Path(path).suffix, f"{path}: its extension names no format"
    else:
        return default
    name = name.lower().lstrip(".")
    if aliases:
        name = aliases.get(name, name)
    if name not in choices:
        raise UsageError(f"{problem}; choose from {', '.join(choices)}")
    return name
