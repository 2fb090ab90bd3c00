"""The reader of NIST's Rich Transcription Time Marked (RTTM) format."""

import re
from dataclasses import replace

from mien.errors import InputError
from mien.formats.turn_readers.fields import build_turn, parse_channel, parse_time
from mien.storage.files import StrPath
from mien.timeline.turn import Turn

# Names may contain spaces, so the fields are located by the two numbers that precede the orthography field.
_RECORD_PATTERN = re.compile(
    r"SPEAKER (?P<recording>.+?) (?P<channel>\S+) (?P<start>-?[\d.]\S*) (?P<duration>-?[\d.]\S*)"
    r" (?:<NA>|NA) \S+ (?P<speaker>.+?)(?: (?:<NA>|NA|-?\d*\.\d+)){0,2}",
    re.IGNORECASE,
)
_FIELD_INDICES = {"recording": 1, "channel": 2, "start": 3, "duration": 4, "speaker": 7}


def parse_rttm(path: StrPath, text: str) -> list[Turn]:
    """Parse the SPEAKER records.

    Diarizers write channel 1 regardless of where the speech is, so the channel field is kept only for a
    recording that has a turn on another channel.
    """
    turns = []
    for line_number, tokens in enumerate(map(str.split, text.splitlines()), 1):
        if tokens and tokens[0].upper() == "SPEAKER":
            turns.append(_parse_record(path, f"line {line_number}", tokens))
    channels: dict[str | None, set[int | None]] = {}
    for turn in turns:
        channels.setdefault(turn.recording, set()).add(turn.channel)
    return [replace(turn, channel=None) if channels[turn.recording] in ({0}, {1}) else turn for turn in turns]


def _parse_record(path: StrPath, location: str, tokens: list[str]) -> Turn:
    """Parse the whitespace-separated tokens of one SPEAKER record."""
    if match := _RECORD_PATTERN.fullmatch(" ".join(tokens)):
        fields = match.groupdict()
    elif 8 <= len(tokens) <= 10:
        fields = {name: tokens[index] for name, index in _FIELD_INDICES.items()}
    else:
        raise InputError(path, f"{location}: an RTTM turn must have 8 to 10 fields, got {len(tokens)}")
    fields = {name: "" if value.upper() == "<NA>" else value for name, value in fields.items()}
    start = parse_time(path, location, fields["start"])
    return build_turn(
        path,
        location,
        start,
        start + parse_time(path, location, fields["duration"]),
        speaker=fields["speaker"],
        recording=fields["recording"],
        channel=parse_channel(fields["channel"]),
    )
