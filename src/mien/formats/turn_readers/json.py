"""The reader of JSON transcripts and timelines: Whisper, WhisperX, whisper.cpp, Transformers and mien."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mien.errors import InputError
from mien.formats.turn_readers.fields import build_turn, parse_channel, parse_time
from mien.storage.files import StrPath
from mien.timeline.turn import Turn, Word

_NON_SPACE = re.compile(r"\S")
_LIST_KEYS = ("segments", "transcription", "chunks", "diarization")
_UNKNOWN_END_SECONDS = 1e9  # clipped to the recording's duration


def parse_json(path: StrPath, text: str) -> list[Turn]:
    """Parse a JSON document, or JSON Lines, that contains lists of segments."""
    decoder, documents, offset = json.JSONDecoder(), [], 0
    try:
        while match := _NON_SPACE.search(text, offset):
            document, offset = decoder.raw_decode(text, match.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise InputError(path, "not valid JSON, or a truncated file") from error
    turns = []
    for number, (entry, recording) in enumerate(_iter_entries(documents, None), 1):
        try:
            if entry.get("sources") != ["face"]:
                turns.append(_convert_entry(path, f"segment {number}", entry, recording))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"segment {number} must be an object with 'start' and 'end' in seconds"
            raise InputError(path, cause) from error
    return turns


def _iter_entries(value: Any, recording: str | None) -> Iterator[tuple[Any, str | None]]:
    """Yield each segment, with the `file` of the timeline that contains it."""
    if isinstance(value, list):
        for element in value:
            yield from _iter_entries(element, recording)
    elif isinstance(value, dict) and (key := next((key for key in _LIST_KEYS if key in value), None)):
        yield from _iter_entries(value[key], value.get("file"))
    elif not (isinstance(value, dict) and set(value) == {"file", "error"}):
        yield value, recording


def _convert_entry(path: StrPath, location: str, entry: Mapping[str, Any], recording: str | None) -> Turn:
    """Convert one segment to a turn."""
    if "offsets" in entry:  # whisper.cpp
        times = entry["offsets"]["from"] / 1000, entry["offsets"]["to"] / 1000
    elif "timestamp" in entry:  # Transformers, whose last chunk may have no end
        first, last = entry["timestamp"]
        times = first, _UNKNOWN_END_SECONDS if last is None else last
    else:
        times = entry["start"], entry["end"]
    start, end = (parse_time(path, location, str(time)) for time in times)
    return build_turn(
        path,
        location,
        start,
        end,
        speaker=None if entry.get("speaker") == "?" else entry.get("speaker"),
        recording=recording,
        text=entry.get("text"),
        channel=parse_channel(str(entry.get("channel"))),
        words=_convert_words(entry.get("words") or [], start),
    )


def _convert_words(entries: list[Mapping[str, Any]], turn_start: float) -> tuple[Word, ...]:
    """Convert word timestamps. WhisperX leaves numerals unaligned; they get the previous word's time."""
    words: list[Word] = []
    time = turn_start
    for entry in entries:
        if entry.get("start") is not None and entry.get("end") is not None:
            time = (float(entry["start"]) + float(entry["end"])) / 2
        words.append((time, str(entry.get("word", entry.get("text", ""))).strip()))
    return tuple(words)
