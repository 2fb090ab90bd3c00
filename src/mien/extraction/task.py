"""Feature extraction from one recording, which runs in a thread or on a cluster worker."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import AssetError, InputError
from mien.extraction.results import ExtractionResult
from mien.extraction.row_cache import RowCache
from mien.extraction.selection import FeatureSelection
from mien.extraction.turn_clips import TurnClipLoader
from mien.feature_sets.clip import Clip
from mien.feature_sets.clip_loader import load_clip
from mien.feature_sets.concatenation import concatenate_feature_sets
from mien.feature_sets.feature_set import FeatureSet
from mien.feature_sets.registry import get_feature_set
from mien.media.source import Source, get_source_name
from mien.runtime.parallel import ordered_map
from mien.storage.large_arrays import concatenate_blocks, is_constant, iter_blocks
from mien.timeline.turn import Turn

type _Rows = tuple[np.ndarray, np.ndarray | None]
"""Float32 values of shape (rows, columns), and the time of each row if the rows are frames."""


@dataclass(frozen=True)
class RecordingTask:
    """One recording and its annotations.

    Attributes
    ----------
    name : str
        The recording as the caller named it.
    source : path-like, file object or np.ndarray
    phones_path, landmarks_path : Path or None
        Its sidecar files.
    turns : sequence of Turn or None
        The turns that each get their own rows.
    warnings : tuple of str
        Problems found while matching the annotations.
    """

    name: str
    source: Source
    phones_path: Path | None
    landmarks_path: Path | None
    turns: Sequence[Turn] | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class TaskRunner:
    """The settings that all recordings share. The attributes are parameters of `iter_extraction_results`."""

    selection: FeatureSelection
    sample_rate: int | None
    jobs: int
    max_seconds: float
    use_cache: bool

    def run_task(self, task: RecordingTask | InputError) -> ExtractionResult | InputError:
        """Return the features of a recording, or the error that prevents their extraction."""
        if isinstance(task, InputError):
            return task
        try:
            if task.turns is not None:
                result = self._extract_turns(task, task.turns)
            elif self.use_cache:
                result = self._extract_with_cache(task)
            else:
                result = self._extract_recording(task, self._get_feature_sets())
        except InputError as error:
            if error.file != get_source_name(task.source):
                return error
            # Report the path as the caller gave it. The error's class determines the HTTP status.
            return type(error)(task.name, error.cause)
        file_name = os.fsencode(task.name).decode(errors="backslashreplace")  # writers require valid Unicode
        return replace(result, file=file_name, warnings=task.warnings + result.warnings)

    def _get_feature_sets(self) -> list[FeatureSet]:
        return [get_feature_set(name) for name in self.selection.names]

    def _build_loader_options(self, task: RecordingTask) -> dict[str, Any]:
        """Build the keyword arguments of `load_clip` and `TurnClipLoader`."""
        return {
            "sample_rate": self.sample_rate,
            "phones": task.phones_path,
            "landmarks": task.landmarks_path,
            "modalities": {feature_set.modality for feature_set in self._get_feature_sets()},
            "max_seconds": self.max_seconds,
        }

    def _extract_rows(self, feature_set: FeatureSet, clip: Clip, start_time: float = 0.0) -> _Rows:
        """Extract the row or the frames of a clip that begins `start_time` seconds into its recording."""
        if self.selection.frames and feature_set.extract_frames is not None:
            frames = feature_set.extract_frames(clip)
            return np.ascontiguousarray(frames.values, np.float32), (start_time + frames.times).round(6)
        return feature_set.extract_row(clip).astype(np.float32)[None], None

    def _extract_recording(self, task: RecordingTask, feature_sets: Sequence[FeatureSet]) -> ExtractionResult:
        """Extract `feature_sets` from the whole recording."""
        clip = load_clip(task.source, **self._build_loader_options(task))
        values, times = self._extract_rows(
            concatenate_feature_sets("selection", feature_sets, self.jobs), clip
        )
        warnings = clip.warnings
        if clip.samples is not None and is_constant(clip.samples):
            warnings += ("is silent: all samples have the same value",)
        return ExtractionResult(task.name, values, times, warnings)

    def _extract_with_cache(self, task: RecordingTask) -> ExtractionResult:
        """Read the recording's row from the feature cache, and extract and store the sets that it lacks."""
        feature_sets = self._get_feature_sets()
        cache = RowCache(task.source, self.sample_rate, task.phones_path, feature_sets)
        rows = cache.read_rows()
        warnings: tuple[str, ...] = ()
        if missing_sets := [feature_set for feature_set in feature_sets if feature_set.name not in rows]:
            result = self._extract_recording(task, missing_sets)
            values, warnings = result.values[0], result.warnings
            new_rows = {}
            for feature_set in missing_sets:
                new_rows[feature_set.name], values = np.split(values, [len(feature_set.columns)])
            rows |= new_rows
            if not warnings:  # a cache hit would suppress them
                try:
                    cache.write_rows(new_rows)
                except AssetError as error:
                    warnings = (str(error),)
        row = np.concatenate([rows[name] for name in self.selection.names])
        return ExtractionResult(task.name, row[None], warnings=warnings)

    def _extract_turns(self, task: RecordingTask, turns: Sequence[Turn]) -> ExtractionResult:
        """Extract the features of each turn as if it were a recording."""
        loader = TurnClipLoader(task.source, turns, **self._build_loader_options(task))
        feature_set = concatenate_feature_sets("selection", self._get_feature_sets())

        def extract_turn(item: tuple[Turn, Clip]) -> tuple[Turn, _Rows]:
            turn, clip = item
            return turn, self._extract_rows(feature_set, clip, turn.start)

        turn_rows = ordered_map(extract_turn, loader.iter_clips(), jobs=self.jobs)
        if (first_item := next(turn_rows, None)) is None:
            raise InputError(task.landmarks_path or task.name, "shows no face in any turn")
        result = _concatenate_turn_rows(task.name, chain([first_item], turn_rows))
        return replace(result, warnings=loader.warnings)


def _concatenate_turn_rows(file: str, turn_rows: Iterable[tuple[Turn, _Rows]]) -> ExtractionResult:
    """Join the rows of at least one turn, without holding them all in memory."""
    turns, row_counts, turn_times = [], [], []

    def iter_values() -> Iterator[np.ndarray]:
        for turn, (values, times) in turn_rows:
            turns.append(turn)
            row_counts.append(len(values))
            if times is not None:
                turn_times.append(times)
            yield from iter_blocks(values)

    all_values = concatenate_blocks(iter_values())
    turn_columns = {
        "start": np.array([turn.start for turn in turns], float).repeat(row_counts),
        "end": np.array([turn.end for turn in turns], float).repeat(row_counts),
        "speaker": np.array([turn.speaker for turn in turns], object).repeat(row_counts),
    }
    all_times = np.concatenate(turn_times) if turn_times else None
    return ExtractionResult(file, all_values, all_times, turn_columns=turn_columns)
