"""Parsing and validation of the fields that all turn formats share."""

from typing import Any

from mien.errors import InputError
from mien.storage.files import StrPath
from mien.storage.tables import parse_seconds
from mien.timeline.turn import Turn

_CHANNELS_BY_NAME = {"a": 1, "left": 1, "l": 1, "b": 2, "right": 2, "r": 2}


def parse_time(path: StrPath, location: str, text: str) -> float:
    """Parse `text` as seconds, or raise an `InputError` that names `location`, such as "line 3"."""
    if (seconds := parse_seconds(text)) is None:
        raise InputError(path, f"{location}: '{text}' is not a time; write seconds, or h:mm:ss")
    return seconds


def parse_channel(text: str) -> int | None:
    """Parse a channel number, `A` or `B`, or `left` or `right`. Return None for any other text."""
    number = text.removesuffix(".0")
    return int(number) if number.isdecimal() else _CHANNELS_BY_NAME.get(text.lower())


def build_turn(path: StrPath, location: str, start: float, end: float, **fields: Any) -> Turn:
    """Build a turn after validating its boundaries."""
    if end < start:
        raise InputError(path, f"{location}: the turn ends at {end:g} s, before its start at {start:g} s")
    return Turn(start, end, **fields)


def parse_display_name(name: str) -> str | None:
    """Invert `format_speaker_name`, for the exports that contain display names."""
    number = name.removeprefix("speaker ")
    if number.isdigit():
        return number
    return None if name == "voice" else name
