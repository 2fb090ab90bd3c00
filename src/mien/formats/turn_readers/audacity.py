"""The reader of Audacity label tracks: start, end and label, without a header."""

import re
from dataclasses import replace

from mien.formats.turn_readers.fields import build_turn, parse_time
from mien.formats.turn_readers.speaker_prefixes import extract_speaker_prefixes
from mien.storage.files import StrPath
from mien.timeline.turn import Turn

LABEL_PATTERN = re.compile(r"\s*(\d[\d.,:]*)[ \t]+(\d[\d.,:]*)(?:[ \t]+(.*))?$", re.MULTILINE)
_MAX_NAME_WORDS = 3


def parse_audacity_labels(path: StrPath, text: str) -> list[Turn]:
    """Parse each region as a turn. The labels are speakers, unless most of them are sentences."""
    turns = []
    for line_number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("\\"):  # a backslash starts a label's frequency range
            continue
        location = f"line {line_number}"
        start_text, end_text, label = [*line.split(maxsplit=2), "", ""][:3]
        start, end = parse_time(path, location, start_text), parse_time(path, location, end_text)
        turns.append(build_turn(path, location, start, end, text=label))
    labels = [turn.text for turn in turns if turn.text and turn.end > turn.start]
    if sum(map(_is_sentence, labels)) > len(labels) / 2:
        return extract_speaker_prefixes(turns)
    return [replace(turn, speaker=turn.text, text=None) for turn in turns]


def _is_sentence(label: str) -> bool:
    """Return whether `label` has too many words or too much punctuation to be a name."""
    return len(label.split()) > _MAX_NAME_WORDS or ": " in label or label.endswith((".", "?", "!", "。"))
