"""Extraction of speaker names from the beginning of transcript text."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mien.timeline.turn import Turn

# `SPEAKER_00:`, WhisperX's `[SPEAKER_00]:`, and whisper.cpp's `(speaker 0)`.
_DIARIZER_PREFIX = re.compile(r"[\[(]?(speaker[ _]?(?:\w+|\?))(?:[\])]:?|:)\s*", re.IGNORECASE)
# Zoom's `Ana Lima (Sales):`, or `[Ana]:`. A name has at most 8 words.
_NAME_PREFIX = re.compile(r"\[?((?:[^\s:\uff1a]+ ){0,7}[^\s:\uff1a]+?)\]? ?(?::(?:\s+|$)|\uff1a\s*)")


def extract_speaker_prefixes(turns: Sequence[Turn]) -> list[Turn]:
    """Move a leading speaker name from each turn's text to its `speaker`.

    An ordinary sentence can contain a colon, so `Name:` counts only if most other turns have a prefix too.
    """
    texts = [turn.text or "" for turn in turns]
    name_count = sum(bool(_NAME_PREFIX.match(text)) and not _DIARIZER_PREFIX.match(text) for text in texts)
    has_names = name_count > len(turns) / 2
    results = []
    for turn, text in zip(turns, texts, strict=True):
        match = _DIARIZER_PREFIX.match(text) or (_NAME_PREFIX.match(text) if has_names else None)
        if match is None or turn.speaker:
            results.append(turn)
            continue
        speaker = None if match[1].endswith("?") else match[1]
        results.append(replace(turn, speaker=speaker, text=text[match.end() :]))
    return results
