"""The Praat TextGrid reader and writer.

The reader does not use praatio, which silently drops the last intervals of a truncated file.
"""

import re
from pathlib import Path

from mien.errors import InputError
from mien.formats.tiers import build_tiers
from mien.storage.files import StrPath
from mien.storage.text import read_text
from mien.timeline.timeline import Timeline

# The long and short forms have the same sequence of strings and numbers. The long form adds keys and indices.
_TOKEN_PATTERN = re.compile(r'"((?:[^"]|"")*)"|\[\d*\]|![^\n]*|(-?\d+\.?\d*(?:[eE][-+]?\d+)?)')


def read_tiers(path: StrPath) -> dict[str, list[tuple[float, float, str]]]:
    """Read the interval tiers of a TextGrid in long or short text form.

    Parameters
    ----------
    path : str or path-like
        TextGrid file.

    Returns
    -------
    dict of str to list of tuple
        The (start, end, label) of each interval, in seconds, by tier name. Point tiers are skipped.
    """
    matches = _TOKEN_PATTERN.finditer(read_text(path))
    tokens = (match[match.lastindex].replace('""', '"') for match in matches if match.lastindex)
    tiers: dict[str, list[tuple[float, float, str]]] = {}
    try:
        _, object_class, _, _, tier_count = (next(tokens) for _ in range(5))
        if object_class.lower() != "textgrid":
            raise ValueError(object_class)
        for _ in range(int(tier_count)):
            tier_class, tier_name, _, _, entry_count = (next(tokens) for _ in range(5))
            for _ in range(int(entry_count)):
                if tier_class.lower() == "intervaltier":
                    interval = float(next(tokens)), float(next(tokens)), next(tokens).strip()
                    tiers.setdefault(tier_name, []).append(interval)
                else:
                    next(tokens), next(tokens)  # a point's time and mark
    except (StopIteration, RuntimeError, ValueError) as error:
        raise InputError(path, "not a TextGrid text file, or a truncated one") from error
    return tiers


def write_textgrid(timeline: Timeline, path: Path) -> None:
    """Write `timeline` as a TextGrid in long text form."""
    from praatio import textgrid

    duration = round(max([timeline.duration, 0.001, *(segment.end for segment in timeline.segments)]), 3)
    document = textgrid.Textgrid(0, duration)
    for tier_name, intervals in build_tiers(timeline).items():
        entries = [(start / 1000, end / 1000, text) for start, end, text in intervals]
        document.addTier(textgrid.IntervalTier(tier_name, entries, 0, duration))
    document.save(str(path), format="long_textgrid", includeBlankSpaces=True)
