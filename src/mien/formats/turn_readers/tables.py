"""The reader of turn tables: CSV, TSV, xlsx and Parquet."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from mien.errors import InputError
from mien.formats.column_aliases import END_ALIASES, SPEAKER_ALIASES, START_ALIASES
from mien.formats.turn_readers.fields import build_turn, parse_channel, parse_time
from mien.formats.turn_readers.speaker_prefixes import extract_speaker_prefixes
from mien.storage.files import StrPath
from mien.storage.tables import Row, read_table
from mien.timeline.turn import Turn

_COLUMN_ALIASES = {
    "start": (*START_ALIASES, "tmin", "from"),
    "end": (*END_ALIASES, "tmax", "to"),
    "duration": ("dur", "length"),
    "speaker": (*SPEAKER_ALIASES, "name"),
    "file": ("path", "filename", "file_name", "recording", "audio"),
    "text": ("transcript", "transcription", "sentence", "utterance"),
}
_COLUMN_ALIASES |= {
    f"{column}_ms": tuple(
        f"{name}_{unit}" for name in (column, *_COLUMN_ALIASES[column]) for unit in ("ms", "msec")
    )
    for column in ("start", "end", "duration")
}
_WHISPER_COLUMNS = ("start", "end", "text")
_MIN_WHISPER_MEDIAN_DURATION = 200  # too long for a transcript's line in seconds


def parse_table(path: StrPath, text: str = "") -> list[Turn]:
    """Parse the rows of a table with a start column and an end or duration column. xlsx needs no `text`."""
    lines = text.splitlines()
    if lines[:1] == ["\t".join(_WHISPER_COLUMNS)]:
        # Whisper does not quote its text, so a CSV parser would misread a leading quotation mark.
        rows = [
            Row(line_number, dict(zip(_WHISPER_COLUMNS, [*line.split("\t", 2), "", ""], strict=False)))
            for line_number, line in enumerate(lines[1:], 2)
            if line.strip()
        ]
        return _convert_rows(path, rows)
    try:
        rows = read_table(path, _COLUMN_ALIASES, ["start_ms"])
    except InputError as error:
        if not error.cause.startswith("no header row"):
            raise
        rows = read_table(path, _COLUMN_ALIASES, ["start"])
    return _convert_rows(path, rows)


def read_parquet_turns(path: StrPath) -> list[Turn]:
    """Read a Parquet table with the column names of mien's own export."""
    import pyarrow
    import pyarrow.parquet

    try:
        records = pyarrow.parquet.read_table(path).to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(path, "not a readable Parquet file") from error
    rows = [
        Row(number, {name: "" if value is None else str(value) for name, value in record.items()})
        for number, record in enumerate(records, 1)
    ]
    return _convert_rows(path, rows)


def _convert_rows(path: StrPath, rows: Sequence[Row]) -> list[Turn]:
    """Convert rows to turns in seconds, skipping the face-only rows of mien's own export."""
    turns = [_convert_row(path, row) for row in rows if row.cells.get("sources") != "face"]
    if not turns:
        return []
    if _has_whisper_milliseconds(rows, turns):
        turns = [replace(turn, start=turn.start / 1000, end=turn.end / 1000) for turn in turns]
    return turns if "speaker" in rows[0].cells else extract_speaker_prefixes(turns)


def _has_whisper_milliseconds(rows: Sequence[Row], turns: Sequence[Turn]) -> bool:
    """Return whether the table is Whisper's or whisper.cpp's, whose times are integer milliseconds."""
    return (
        set(rows[0].cells) - {"speaker"} == set(_WHISPER_COLUMNS)
        and all(row.cells["start"].isdigit() and row.cells["end"].isdigit() for row in rows)
        and median(turn.end - turn.start for turn in turns) >= _MIN_WHISPER_MEDIAN_DURATION
    )


def _convert_row(path: StrPath, row: Row) -> Turn:
    """Convert one row to a turn."""
    cells, location = row.cells, f"line {row.line_number}"
    times = {}
    for name in ("start", "end", "duration"):
        if name in cells:
            times[name] = parse_time(path, location, cells[name])
        elif f"{name}_ms" in cells:
            times[name] = parse_time(path, location, cells[f"{name}_ms"]) / 1000
    if "start" not in times:
        raise InputError(path, "has no 'start' column")
    if len(times) == 1:
        raise InputError(path, "has a 'start' column, but no 'end' or 'duration'")
    start = times["start"]
    end = times["end"] if "end" in times else start + times["duration"]
    return build_turn(
        path,
        location,
        start,
        end,
        speaker=cells.get("speaker"),
        recording=cells.get("file"),
        text=cells.get("text"),
        channel=parse_channel(cells.get("channel", "")),
    )
