"""Manifests: tables of files and labels."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mien.corpus.entries import Entry, Finding, build_findings
from mien.corpus.manifest_table import ManifestSource, read_manifest_rows
from mien.corpus.options import CorpusOptions
from mien.corpus.ratings import average_repeated_ratings, parse_ratings
from mien.emotions import canonicalize_label, normalize_text
from mien.errors import InputError
from mien.storage.tables import Row, parse_seconds

_OTHER_TIME_UNITS = {"ms", "msec", "sample", "frame"}
_MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
_CHANNEL_NAMES = {"left": 1, "l": 1, "right": 2, "r": 2}
_UNKNOWN_SPEAKERS = ("", "unknown", "none")


def read_manifest(
    source: ManifestSource, source_name: str, options: CorpusOptions
) -> tuple[list[Entry], list[Finding]]:
    """Return an entry for each valid row of a manifest file or data frame, and findings about the others."""
    rows = read_manifest_rows(source, source_name, options)
    _validate_time_units(source_name, rows[0].cells if rows else {})
    _resolve_offset_column(source_name, rows)
    selects_channels = _has_channel_numbers(source_name, rows)
    directory, row_noun = (
        (source.absolute().parent, "line") if isinstance(source, Path) else (Path.cwd(), "row")
    )
    entries, row_errors, unlabelled_clips = [], [], []
    speaker_spellings: dict[str, str] = {}  # `Anna` in training and `anna` in test would leak

    def resolve_path(cell: str) -> str | None:
        return os.path.join(directory, os.path.expanduser(cell.replace("\\", "/"))) if cell else None  # noqa: PTH111, PTH118

    for row in rows:
        cells = {
            column: "" if normalize_text(cell) in _MISSING_VALUES else cell
            for column, cell in row.cells.items()
        }
        try:
            ratings = parse_ratings(cells, options.targets)
            name, label = cells.pop("file"), canonicalize_label(cells.pop("emotion", ""))
            speaker = " ".join(cells.pop("speaker", "").split())
            start, end = _pop_time_range(cells, row.cells)
            channel_text = cells.get("channel", "") if selects_channels else ""
            channel = _parse_channel(channel_text)
            if channel_text and channel is None:
                raise ValueError(f"the channel must be a number from 1, left or right, got '{channel_text}'")
            if "\0" in "".join(row.cells.values()):
                raise ValueError("the row contains a NUL character")
            if not (file := resolve_path(name)):
                raise ValueError("the column 'file' is empty")
        except ValueError as error:
            row_errors.append(f"{row_noun} {row.line_number}: {error}")
            continue
        if channel is not None:
            name += f" channel {channel}"
        if start is not None or end is not None:
            name += f" from {start or 0:g} s"
        if len(ratings) < len(options.targets) or not (label or ratings):
            unlabelled_clips.append(name)
            continue
        speaker = (
            ""
            if normalize_text(speaker) in _UNKNOWN_SPEAKERS
            else speaker_spellings.setdefault(normalize_text(speaker), speaker)
        )
        phones, landmarks = (resolve_path(cells.pop(column, "")) for column in ("phones", "landmarks"))
        entries.append(
            Entry(
                name,
                file,
                label,
                speaker,
                start,
                end,
                phones,
                landmarks,
                columns=cells,
                channel=channel,
                ratings=ratings,
            )
        )
    if row_errors and not entries:
        raise InputError(source_name, row_errors[0])
    rating_findings: list[Finding] = []
    if options.targets:
        entries, rating_findings = average_repeated_ratings(entries)
    required_value = "a value for every target" if options.targets else "a label"
    return entries, [
        *rating_findings,
        *build_findings("unreadable", "left out {} that cannot be read", row_errors, "row"),
        *build_findings("unlabelled", f"skipped {{}} without {required_value}", unlabelled_clips),
        *build_findings(
            "namesakes",
            "{} written in several ways, and so treated as several speakers",
            _find_ambiguous_speaker_ids(speaker_spellings.values()),
            "number",
        ),
    ]


def _find_ambiguous_speaker_ids(speakers: Iterable[str]) -> list[str]:
    """Find equal numbers with different spellings, as when a spreadsheet turns an edited `03` into `3`."""
    spellings_by_number = defaultdict(list)
    for speaker in speakers:
        if re.fullmatch(r"\d+(\.0)?", speaker):
            spellings_by_number[speaker.removesuffix(".0").lstrip("0")].append(speaker)
    return [" and ".join(group) for group in spellings_by_number.values() if len(group) > 1]


def _resolve_offset_column(source_name: str, rows: list[Row]) -> None:
    """Rename `offset` in place: it is the end beside a start or onset, and the start beside a duration."""
    columns = set(rows[0].cells if rows else ())
    if "offset" not in columns or {"start", "end"} <= columns:
        return
    if not columns & {"start", "end", "duration"}:
        raise InputError(source_name, "the column 'offset' alone is ambiguous; name it 'start' or 'end'")
    for row in rows:
        row.cells["end" if "start" in columns else "start"] = row.cells.pop("offset")


def _parse_channel(text: str) -> int | None:
    """Parse `2`, `2.0` or `right` as a channel number; return None for any other text."""
    normalized = normalize_text(text)
    if match := re.fullmatch(r"(\d{1,4})([.,]0+)?", normalized):
        return int(match[1])
    return _CHANNEL_NAMES.get(normalized)


def _has_channel_numbers(source_name: str, rows: list[Row]) -> bool:
    """Return whether the column `channel` selects audio channels, and is not a category such as `song`."""
    channels = {_parse_channel(row.cells.get("channel", "")) for row in rows} - {None}
    if 0 in channels:  # every other row would silently select the wrong channel
        raise InputError(source_name, "the column 'channel' must number the channels from 1, got 0")
    return bool(channels)


def _validate_time_units(source_name: str, cells: dict[str, str]) -> None:
    """Reject time columns in other units, since ignoring one would select whole files instead of ranges."""
    for name in cells:
        prefix, *suffixes = name.split("_")
        if prefix in ("start", "end") and prefix not in cells and _OTHER_TIME_UNITS & set(suffixes):
            raise InputError(
                source_name, f"the column '{name}' is not in seconds; give 'start' and 'end' in seconds"
            )


def _pop_time_range(cells: dict[str, str], raw_cells: dict[str, str]) -> tuple[float | None, float | None]:
    """Remove and parse the time columns. `NA` in both selects the whole file; in only one it is an error."""
    has_time_range = bool(cells.get("start") or cells.get("end"))

    def pop_seconds(column: str) -> float | None:
        cells.pop(column, None)
        text = raw_cells.get(column, "") if has_time_range else ""
        if text and parse_seconds(text) is None:
            raise ValueError(f"the {column} '{text}' is not a time in seconds")
        return parse_seconds(text)

    start, end = pop_seconds("start"), pop_seconds("end")
    if start is not None and end is None and (duration := pop_seconds("duration")) is not None:
        end = start + duration
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end at {end:g} s is not after the start")
    return start, end
