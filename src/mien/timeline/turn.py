"""A speaker turn."""

import unicodedata
from dataclasses import dataclass

type Word = tuple[float, str]
"""The midpoint of a word in seconds, and its text."""


@dataclass(frozen=True)
class Turn:
    """A time range in which one speaker talks. Names and text are stripped, and become None if empty.

    Attributes
    ----------
    start, end : float
        Boundaries in seconds.
    speaker : str or None
        Speaker label, if known. It is converted to a string in Unicode normalization form C.
    recording : str or None
        Name of the recording that the turn belongs to, if the turn file gives one.
    text : str or None
        Transcript, if known.
    channel : int or None
        One-based audio channel, if known.
    words : tuple of Word
        Word timestamps, by which `text` is divided among the turn's utterances.
    """

    start: float
    end: float
    speaker: str | None = None
    recording: str | None = None
    text: str | None = None
    channel: int | None = None
    words: tuple[Word, ...] = ()

    def __post_init__(self) -> None:
        for name in ("speaker", "recording", "text"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value).strip() or None)
        if self.speaker is not None:
            object.__setattr__(self, "speaker", unicodedata.normalize("NFC", self.speaker))
