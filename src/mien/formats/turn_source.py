"""The `segments` argument: loading of turns, and matching them to recordings by name."""

import math
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, Protocol

from mien.errors import InputError, UsageError, validate_type
from mien.formats.turns import read_turns
from mien.media.source import MEDIA_SUFFIXES
from mien.storage.files import StrPath
from mien.timeline.turn import Turn

type SegmentsArgument = StrPath | Iterable[Turn | Sequence[Any]]

# In order of preference, because Whisper writes several formats for each recording.
_TURN_FILE_SUFFIXES = (
    *(".rttm", ".textgrid", ".eaf", ".json", ".jsonl", ".vtt", ".srt"),
    *(".csv", ".tsv", ".xlsx", ".parquet", ".lab", ".txt"),
)
_UNNAMED_SOURCES = ("<array>", "<stream>", "<stdin>", "-")
_MAX_LISTED_NAMES = 3


@dataclass(frozen=True)
class RecordingTurns:
    """The turns of one recording, sorted by start, and the warnings from matching them to it."""

    turns: Sequence[Turn]
    warnings: tuple[str, ...] = ()


class TurnSource(Protocol):
    """The turns of any number of recordings."""

    def validate_recordings(self, files: Sequence[str]) -> None:
        """Raise `UsageError` if different recordings among `files` would get the same turns."""
        ...

    def select_turns(self, file: str, *, is_only_recording: bool) -> RecordingTurns:
        """Return the turns of the recording `file`, or raise `InputError` if it has none."""
        ...


def load_turn_source(segments: SegmentsArgument) -> TurnSource:
    """Read a turn file, index a directory of them, or validate `Turn` objects and tuples."""
    if isinstance(segments, str | os.PathLike):
        return TurnDirectory(Path(segments)) if Path(segments).is_dir() else TurnList(read_turns(segments))
    validate_type("segments", segments, Iterable, "a path or an iterable of (start, end, speaker)")
    turns = sorted(map(_convert_turn, segments), key=lambda turn: turn.start)
    if not turns:
        raise UsageError("segments must contain at least one (start, end) or (start, end, speaker), got none")
    return TurnList(turns)


def check_turn_times(turns: Sequence[Turn], file: str, duration: float) -> tuple[str, ...]:
    """Return a warning about turns that start after `duration` seconds; raise `InputError` if most do."""
    late_count = sum(turn.start >= duration for turn in turns)
    if not late_count:
        return ()
    message = f"{late_count} of {len(turns)} turns lie beyond the end of the recording at {duration:.1f} s"
    if late_count > len(turns) / 2:
        raise InputError(file, f"{message}; check that they are this recording's, and in seconds")
    return (f"{message}, and were omitted",)


class TurnList:
    """A `TurnSource` of one file's turns, which may name their recordings."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns_by_recording: dict[str, list[Turn]] = {}
        for turn in turns:
            self._turns_by_recording.setdefault(turn.recording or "", []).append(turn)
        self._is_unnamed = "" in self._turns_by_recording
        if self._is_unnamed and len(self._turns_by_recording) > 1:
            start = self._turns_by_recording[""][0].start
            raise UsageError(
                f"segments must name a recording in every turn or in none, got none at {start:g} s"
            )
        self._index = _NameIndex(filter(None, self._turns_by_recording))

    def validate_recordings(self, files: Sequence[str]) -> None:
        """Raise `UsageError` if different recordings among `files` would get the same turns."""
        if self._is_unnamed and len(files) > 1:
            raise UsageError(
                f"segments names no recording, so it cannot apply to {len(files)} recordings; "
                "add a 'file' column, or give a directory with one turn file per recording"
            )
        self._index.validate_recordings(files)

    def select_turns(self, file: str, *, is_only_recording: bool) -> RecordingTurns:
        """Return the turns that name `file`. An only recording also gets turns that all have another name."""
        if self._is_unnamed:
            return RecordingTurns(self._turns_by_recording[""])
        names = self._index.find_names(file)
        if len(names) == 1:
            return RecordingTurns(self._turns_by_recording[names[0]])
        if names:
            raise InputError(file, f"matches several recording names in the turns: {_format_names(names)}")
        names = list(self._turns_by_recording)
        if len(names) > 1 or not is_only_recording:
            raise InputError(
                file, f"segments has no turns for this recording; it names {_format_names(names)}"
            )
        warning = f"the turns name the recording '{names[0]}', not '{Path(file).stem}'; they were used anyway"
        return RecordingTurns(
            self._turns_by_recording[names[0]], () if file in _UNNAMED_SOURCES else (warning,)
        )


class TurnDirectory:
    """A `TurnSource` of a directory with one turn file per recording, each read when it is needed."""

    def __init__(self, directory: Path) -> None:
        self._name, self._directory = str(directory), directory.resolve()
        self._files_by_name: dict[str, list[Path]] = {}
        for path in sorted(directory.rglob("*")):
            relative_path = path.relative_to(directory)
            is_hidden = any(part.startswith(".") for part in relative_path.parts)
            if path.suffix.lower() in _TURN_FILE_SUFFIXES and not is_hidden and path.is_file():
                self._files_by_name.setdefault(str(relative_path.with_suffix("")), []).append(relative_path)
        if not self._files_by_name:
            raise InputError(directory, "contains no turn files")
        self._index = _NameIndex(self._files_by_name)

    def validate_recordings(self, files: Sequence[str]) -> None:
        """Raise `UsageError` if different recordings among `files` would get the same turn file."""
        self._index.validate_recordings(files)

    def select_turns(self, file: str, *, is_only_recording: bool) -> RecordingTurns:
        """Read the turn file that has the name of `file`."""
        names = self._index.find_names(file)
        if not names:
            raise InputError(file, f"{self._name} has no turn file named '{Path(file).stem}'")
        if len({Path(name).parent for name in names}) > 1:
            raise InputError(file, f"matches several turn files in {self._name}: {_format_names(names)}")
        paths = [path for name in names for path in self._files_by_name[name]]
        path = min(paths, key=lambda path: _TURN_FILE_SUFFIXES.index(path.suffix.lower()))
        try:
            turn_list = TurnList(read_turns(self._directory / path))
        except (InputError, UsageError) as error:
            cause = error.cause if isinstance(error, InputError) else error
            raise InputError(file, f"{Path(self._name, path)}: {cause}") from error
        selection = turn_list.select_turns(file, is_only_recording=True)
        if len(paths) == 1:
            return selection
        warning = f"{len(paths)} turn files have this recording's name; {path} was used"
        return RecordingTurns(selection.turns, (*selection.warnings, warning))


class _NameIndex:
    """Matches recordings to names, which may have directories and a media extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names_by_stem: dict[str, list[str]] = {}
        for name in names:
            self._names_by_stem.setdefault(_normalize_stem(PureWindowsPath(name)), []).append(name)

    def find_names(self, file: str) -> list[str]:
        """Return the names with the stem of `file` that share the most directories, then the extension."""
        path = Path(file).absolute()
        stems = dict.fromkeys((_normalize_stem(path), _normalize_name(path.stem)))
        candidates = [name for stem in stems for name in self._names_by_stem.get(stem, [])]
        ranks = {name: _rank_match(path, PureWindowsPath(name)) for name in candidates}
        best_rank = max(ranks.values(), default=None)
        return [name for name, rank in ranks.items() if rank == best_rank]

    def validate_recordings(self, files: Sequence[str]) -> None:
        """Raise `UsageError` if recordings in different directories match the same name."""
        files_by_name: dict[str, str] = {}
        for file in files:
            if len(names := self.find_names(file)) == 1:
                other_file = files_by_name.setdefault(names[0], file)
                if Path(other_file).resolve().parent != Path(file).resolve().parent:
                    raise UsageError(
                        f"the name '{names[0]}' in segments matches both {other_file} and {file}; "
                        "include the directory in the name"
                    )


def _normalize_name(name: str) -> str:
    """Fold case and Unicode form, and replace whitespace with underscores, as RTTM requires."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def _normalize_stem(path: PurePath) -> str:
    """Normalize the file name without its media extension. Other dots belong to the name."""
    return _normalize_name(path.stem if path.suffix.lower() in MEDIA_SUFFIXES else path.name)


def _rank_match(path: PurePath, candidate: PurePath) -> tuple[int, bool, bool]:
    """Rank by shared trailing directories, then by having no other directories, then by equal file name."""
    shared_count = 0
    for part, candidate_part in zip(path.parent.parts[::-1], candidate.parent.parts[::-1], strict=False):
        if _normalize_name(part) != _normalize_name(candidate_part):
            break
        shared_count += 1
    return shared_count, shared_count == len(candidate.parent.parts), path.name == candidate.name


def _format_names(names: Sequence[str]) -> str:
    """Quote the first names for an error message."""
    text = ", ".join(f"'{name}'" for name in names[:_MAX_LISTED_NAMES])
    return f"{text} and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else text


def _convert_turn(fields: Any) -> Turn:
    """Validate a `Turn`, or convert a tuple to one."""
    try:
        turn = fields if isinstance(fields, Turn) else Turn(*fields)
    except TypeError:
        turn = None
    if turn is None or not (isinstance(turn.start, Real) and isinstance(turn.end, Real)):
        raise UsageError(f"segments must contain (start, end) or (start, end, speaker), got {fields!r:.80}")
    if not 0 <= turn.start < turn.end < math.inf:
        raise UsageError(f"segments must have finite 0 <= start < end, got ({turn.start}, {turn.end})")
    if turn.channel is not None and not (isinstance(turn.channel, Integral) and turn.channel >= 1):
        raise UsageError(f"a turn's channel must be an integer of 1 or more, got {turn.channel!r}")
    return replace(turn, start=float(turn.start), end=float(turn.end))
