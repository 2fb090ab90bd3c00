"""The reader of SRT, WebVTT, and the bracketed cues that Whisper prints."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from mien.formats.turn_readers.fields import build_turn, parse_display_name, parse_time
from mien.formats.turn_readers.speaker_prefixes import extract_speaker_prefixes
from mien.storage.files import StrPath
from mien.timeline.turn import Turn

TIMING_PATTERN = re.compile(r"^[ \t]*\[?(\d\S*?)[ \t]*-->[ \t]*([^\s\]]*)(?:\](.*)|.*)$", re.MULTILINE)
_NEXT_CUE_IDENTIFIER = re.compile(r"\n(?:[ \t]*\n.+|\d+ *)\n\Z")
_VOICE_TAG = re.compile(r"<v(?:\.\S+)?\s+([^>]+)>", re.IGNORECASE)
_MARKUP = re.compile(r"</?[a-z\d][^<>]*>|\{\\[^}]*\}|\[SPEAKER_TURN\]", re.IGNORECASE)
_EXPORTED_PREDICTION = re.compile(r"(?:<v [^>]+>)?[^\n<]+ (?:\d{1,3}%|\(corrected\))(?:\n|$)")
_EXPORTED_FACE_TAG = re.compile(r"<v face \d+>")


def parse_subtitles(path: StrPath, text: str) -> list[Turn]:
    """Parse each cue as a turn. A voice tag or a prefix of the text gives the speaker."""
    cues = list(_iter_cues(path, text))
    if all(_EXPORTED_PREDICTION.match(payload) for _, payload in cues):
        return [_parse_exported_cue(*cue) for cue in cues if not _EXPORTED_FACE_TAG.match(cue[1])]
    turns = [replace(turn, text=_strip_markup(payload)) for turn, payload in cues]
    return extract_speaker_prefixes(turns)


def _iter_cues(path: StrPath, text: str) -> Iterator[tuple[Turn, str]]:
    """Yield each cue's times and voice tag as a turn, with its raw payload."""
    line_number, offset = 1, 0
    for timing, next_timing in pairwise([*TIMING_PATTERN.finditer(text), None]):
        assert timing is not None
        line_number += text.count("\n", offset, timing.start())
        offset, location = timing.start(), f"line {line_number}"
        body = text[timing.end() : next_timing.start() if next_timing else None]
        if next_timing:
            body = _NEXT_CUE_IDENTIFIER.sub("", body)
        payload = re.split(r"\n\s*\n", (timing[3] or body).strip())[0]
        voice_tag = _VOICE_TAG.search(payload)
        speaker = html.unescape(voice_tag[1]) if voice_tag else None
        start, end = (parse_time(path, location, time) for time in timing.group(1, 2))
        yield build_turn(path, location, start, end, speaker=speaker), payload


def _strip_markup(payload: str) -> str:
    """Remove tags, decode character references, and join the lines."""
    return " ".join(html.unescape(_MARKUP.sub("", payload)).split())


def _parse_exported_cue(turn: Turn, payload: str) -> Turn:
    """Parse a cue of mien's own export, whose first line is the prediction."""
    speaker = turn.speaker and parse_display_name(turn.speaker)
    return replace(turn, speaker=speaker, text=_strip_markup(payload.partition("\n")[2]))
