"""Ordered, parallel feature extraction from many recordings, shared by the CLI, server and library."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.errors import InputError, UsageError, validate_type
from mien.extraction.results import ExtractionResult
from mien.extraction.selection import FeatureSelection
from mien.extraction.sidecar_files import SidecarIndex
from mien.extraction.task import RecordingTask, TaskRunner
from mien.feature_sets.clip_loader import MAX_CLIP_SECONDS
from mien.media.source import Source, get_source_name
from mien.runtime.allocator import raise_trim_threshold
from mien.runtime.parallel import ProgressCallback, ordered_map, resolve_job_count
from mien.storage.files import StrPath
from mien.voice.phone_labels import PHONE_LABEL_SUFFIXES

if TYPE_CHECKING:
    from mien.formats.turn_source import SegmentsArgument, TurnSource


def convert_samples(samples: Sequence[Any], parameter_name: str) -> np.ndarray:
    """Convert a list of audio samples to an array, or raise a `UsageError` that names the parameter."""
    try:
        return np.asarray(samples)
    except ValueError as error:
        raise UsageError(f"{parameter_name} must hold only numbers, or rows of equal length") from error


def iter_extraction_results(
    sources: Sequence[Source],
    selection: FeatureSelection,
    *,
    sample_rate: int | None = None,
    segments: SegmentsArgument | None = None,
    phones: StrPath | None = None,
    landmarks: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
    max_seconds: float = MAX_CLIP_SECONDS,
    use_cache: bool = False,
    batch_files: Sequence[str] | None = None,
) -> Iterator[ExtractionResult | InputError]:
    """Extract features from each source, in input order.

    Parameters
    ----------
    sources : sequence of path, file object or np.ndarray
        The recordings.
    selection : FeatureSelection
        The features to extract.
    sample_rate : int, optional
        Sample rate in Hz of the sources that are arrays.
    segments, phones, landmarks, jobs, scheduler, progress
        As in `mien.features`. `segments` requires `selection.per_turn`.
    max_seconds : float
        Maximum duration of one recording.
    use_cache : bool
        Use the feature cache. It requires one row per recording, and no `landmarks`.
    batch_files : sequence of str, optional
        The names of all recordings, if `sources` are only the remainder of a resumed batch.

    Yields
    ------
    ExtractionResult or InputError
        One item per source. An error is yielded, not raised, so the remaining sources are processed.
    """
    validate_type("rate", sample_rate, Real | None, "a sample rate in Hz")
    if sample_rate is not None and not 0 < sample_rate < math.inf:
        raise UsageError(f"rate must be positive and finite, got {sample_rate}")
    validate_type("phones", phones, str | os.PathLike | None, "a path")
    validate_type("landmarks", landmarks, str | os.PathLike | None, "a path")
    validate_type("scheduler", scheduler, str | None, "an address")
    validate_type("progress", progress, Callable | None, "a function")
    jobs = resolve_job_count(jobs)
    files = batch_files or [get_source_name(source) for source in sources]
    phone_index = None if phones is None else SidecarIndex(phones, PHONE_LABEL_SUFFIXES, len(files))
    landmark_index = None if landmarks is None else SidecarIndex(landmarks, (".npz",), len(files))
    turn_source = None if segments is None else _load_turns(segments, files)

    def resolve_for_worker(source: Any) -> Any:
        """Make a path absolute for Dask workers, which have their own working directories."""
        return Path(source).absolute() if scheduler and isinstance(source, str | os.PathLike) else source

    def build_task(source: Source) -> RecordingTask | InputError:
        name = get_source_name(source)
        try:
            phones_path = phone_index.find_file(name) if phone_index else None
            landmarks_path = landmark_index.find_file(name) if landmark_index else None
            match = turn_source.select_turns(name, is_only_recording=len(files) == 1) if turn_source else None
        except InputError as error:
            return error
        warnings: tuple[str, ...] = match.warnings if match else ()
        if phone_index and phones_path is None:
            warnings += (
                f"has no phone labels in {phone_index.path}; durations are estimated from the audio",
            )
        return RecordingTask(
            name,
            resolve_for_worker(source),
            resolve_for_worker(phones_path),
            resolve_for_worker(landmarks_path),
            match.turns if match else None,
            warnings,
        )

    raise_trim_threshold()
    # A single recording is parallelized over its turns, or else over its feature sets.
    recording_jobs, task_jobs = (1, jobs) if len(sources) == 1 else (jobs, 1)
    runner = TaskRunner(selection, sample_rate, task_jobs, max_seconds, use_cache)
    results = ordered_map(runner.run_task, map(build_task, sources), jobs=recording_jobs, scheduler=scheduler)
    for completed_count, result in enumerate(results, 1):
        yield result
        if progress is not None:
            progress(completed_count, len(sources))


def _load_turns(segments: SegmentsArgument, files: Sequence[str]) -> TurnSource:
    """Load `segments` for the recordings `files`. The turn readers are imported only here, for start-up."""
    from mien.formats.turn_source import load_turn_source

    turn_source = load_turn_source(segments)
    turn_source.validate_recordings(files)
    return turn_source
