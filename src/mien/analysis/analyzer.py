"""The public entry points: `Analyzer` and `analyze`."""

import math
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from mien.analysis.baseline import BaselineArgument, load_baseline_spec
from mien.analysis.file_analysis import FileAnalysis
from mien.analysis.settings import AnalysisSettings, parse_speakers
from mien.analysis.stream import Stream
from mien.emotions import parse_emotions
from mien.errors import InputError, UsageError, validate_type
from mien.formats.turn_source import SegmentsArgument, load_turn_source
from mien.media.audio import MAX_SECONDS
from mien.media.source import Source, scan_paths
from mien.models.model import Model
from mien.models.serialization import load_model
from mien.runtime.parallel import ProgressCallback, ordered_map, resolve_job_count
from mien.storage.files import StrPath
from mien.timeline.timeline import Timeline


class Analyzer:
    """A loaded model and its options, for analysing any number of recordings. It is thread-safe.

    Parameters
    ----------
    model : str, path or Model
        A built-in model's name, or a model from `mien train`.
    emotions : str or iterable of str, optional
        Labels to which the probabilities are restricted. A string is a comma-separated list.
    channels : {"mix", "split"}, optional
        Analyse the downmix, or each channel as one speaker. By default, the channels of a recording are
        split if they carry different speech.
    speakers : "auto" or int, optional
        Number of speakers to find by diarization, unless channels or `segments` separate them; 1 skips it.
        By default "auto", which estimates the number, or 1 for a model that needs no download.
    segments : path or iterable of tuple, optional
        Speaker turns: a turn file, a directory with one per recording, or `Turn` objects, (start, end) or
        (start, end, speaker) tuples in seconds.
    per_turn : bool
        Whether each turn of `segments` becomes one segment, instead of one segment per utterance.
    use : {"voice", "face", "both"}, optional
        The modalities to analyse. By default, all that both the model and the recording have.
    baseline : {"auto", "none"}, path, file object, (start, end), list of those, or dict by speaker, optional
        By default "auto", which infers each speaker's usual voice from the recording. "none" disables that.
        Separate recordings or time ranges in seconds are added to it as known neutral speech.
    jobs : int, optional
        Number of threads. By default, one for each available core.
    max_seconds : float
        Maximum duration of a recording.

    Raises
    ------
    MienError
        If an option is invalid, or the model, turn file or a baseline file cannot be read.
    """

    def __init__(
        self,
        model: StrPath | Model = "default",
        *,
        emotions: str | Iterable[str] | None = None,
        channels: str | None = None,
        speakers: int | str | None = None,
        segments: SegmentsArgument | None = None,
        per_turn: bool = False,
        use: str | None = None,
        baseline: BaselineArgument | None = None,
        jobs: int | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> None:
        validate_type("model", model, str | os.PathLike | Model, "a name, a path or a Model")
        validate_type("channels", channels, str | None, "'mix' or 'split'")
        validate_type("per_turn", per_turn, bool | np.bool, "a bool")
        validate_type("jobs", jobs, Integral | None, "an integer")
        validate_type("max_seconds", max_seconds, Real, "a number")
        self._jobs = resolve_job_count(jobs)
        self._settings = AnalysisSettings(
            model=load_model(model),
            emotions=parse_emotions(emotions),
            channels=channels and channels.lower(),
            speakers=parse_speakers(speakers),
            turns=None if segments is None else load_turn_source(segments),
            per_turn=per_turn,
            use=use,
            max_seconds=max_seconds,
        )
        self._baseline_spec = load_baseline_spec(baseline, self._settings)

    @property
    def model(self) -> Model:
        """The loaded model."""
        return self._settings.model

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, restricted to `emotions`."""
        return self._settings.labels

    def stream(
        self,
        source: Source,
        rate: int | None = None,
        *,
        name: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> FileAnalysis:
        """Analyse a recording incrementally.

        Parameters
        ----------
        source : path, binary file object, or np.ndarray of shape (samples,) or (samples, channels)
        rate : int, optional
            Sample rate in Hz; required for an array.
        name : str, optional
            The recording's name in the timeline and in errors.
        progress : callable, optional
            Called with the seconds decoded and the expected duration, or None if that is unknown.

        Returns
        -------
        FileAnalysis
            An iterator that yields each `Segment` when it is ready, from the audio so far. Its
            `build_timeline` returns the result of `analyze`, with the speakers from diarization.
        """
        if rate is not None:
            _validate_whole_number("rate", rate)
        validate_type("name", name, str | None, "a string")
        _validate_progress(progress)
        return FileAnalysis(
            source, rate, self._settings, self._baseline_spec, jobs=self._jobs, name=name, progress=progress
        )

    def analyze(
        self, source: Source, rate: int | None = None, *, progress: ProgressCallback | None = None
    ) -> Timeline:
        """Analyse a complete recording.

        Parameters
        ----------
        source : path, binary file object, or np.ndarray of shape (samples,) or (samples, channels)
        rate : int, optional
            Sample rate in Hz; required for an array.
        progress : callable, optional
            Called with the seconds decoded and the expected duration, or None if that is unknown.

        Returns
        -------
        Timeline

        Raises
        ------
        InputError
            If the recording cannot be read.
        """
        return self.stream(source, rate, progress=progress).build_timeline()

    def analyze_many(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        indices: Sequence[int] | None = None,
        scheduler: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> Iterator[Timeline | InputError]:
        """Analyse several recordings in parallel.

        Parameters
        ----------
        paths : path or iterable of paths
            Files, and directories, which are searched recursively.
        indices : sequence of int, optional
            Analyse only these elements of the expanded `paths`. The others still count when turns are
            matched to recordings.
        scheduler : str, optional
            Address of a Dask scheduler. Its workers must be able to open the files.
        progress : callable, optional
            Called with the estimated bytes processed and the total bytes.

        Returns
        -------
        iterator of Timeline or InputError
            One result per recording, in order. A file that cannot be read yields its error.
        """
        validate_type("paths", paths, os.PathLike | Iterable, "a path or an iterable of paths")
        validate_type("scheduler", scheduler, str | None, "an address")
        _validate_progress(progress)
        path_list = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        for path in path_list:
            validate_type("each element of paths", path, str | os.PathLike, "a path")
        scan = scan_paths(path_list)
        for warning in scan.warnings:
            warnings.warn(warning, stacklevel=2)
        self.validate_recordings(scan.recordings)
        files = scan.recordings
        if indices is not None:
            try:
                files = [scan.recordings[index] for index in indices]
            except (TypeError, IndexError) as error:
                cause = f"indices must be integers below {len(scan.recordings)}, got {indices!r:.80}"
                raise UsageError(cause) from error
        return self._iter_results(files, scheduler, progress, is_only_recording=len(scan.recordings) == 1)

    def validate_recordings(self, files: Sequence[str]) -> None:
        """Raise `UsageError` if `segments` would give the same turns to different recordings in `files`."""
        if self._settings.turns:
            self._settings.turns.validate_recordings(files)

    def _iter_results(
        self,
        files: Sequence[str],
        scheduler: str | None,
        progress: ProgressCallback | None,
        *,
        is_only_recording: bool,
    ) -> Iterator[Timeline | InputError]:
        """Analyse `files` in parallel, and yield their results in order."""
        sizes = [max(1, Path(file).stat().st_size if Path(file).is_file() else 0) for file in files]
        total_size = sum(sizes)
        batch_progress = _BatchProgress(sizes, progress)

        def build_task(index: int) -> _FileTask:
            file = files[index]
            if scheduler:
                return _FileTask(file, str(Path(file).resolve()), jobs=1, progress=None)
            # Threads are allotted by size, so that one long file among short ones still uses every core.
            jobs = math.ceil(self._jobs * sizes[index] / total_size)
            return _FileTask(file, file, jobs, partial(batch_progress.update_file, index))

        results = ordered_map(
            partial(self._run_task, is_only_recording=is_only_recording),
            map(build_task, range(len(files))),
            jobs=max(1, min(self._jobs, len(files))),
            scheduler=scheduler,
        )
        for index, result in enumerate(results):
            batch_progress.update_file(index, 1, 1)
            yield result

    def live(self, rate: int = 16000, channels: int = 1, *, interim: bool = False) -> Stream:
        """Create a stream that analyses audio as it arrives.

        Parameters
        ----------
        rate : int
            Sample rate in Hz.
        channels : int
            Number of channels. Whether they are separate speakers is decided from the first speech.
        interim : bool
            Whether to also return provisional segments for speech in progress, about once per second.

        Returns
        -------
        Stream
        """
        _validate_whole_number("rate", rate)
        validate_type("channels", channels, Integral, "an integer")
        if self._settings.turns:
            raise UsageError("segments cannot be used with a live stream")
        if self._baseline_spec.time_ranges:
            raise UsageError("baseline must be a file for a live stream, got a time range")
        if not self._settings.uses_modality("voice"):
            raise UsageError(
                f"a live stream requires the voice, but only the face head of {self.model.name!r} is in use"
            )
        return Stream(self._settings, self._baseline_spec, rate, channels, interim=interim, jobs=self._jobs)

    def _run_task(self, task: _FileTask, *, is_only_recording: bool) -> Timeline | InputError:
        """Analyse one file of a batch, and return its error instead of raising it."""
        try:
            analysis = FileAnalysis(
                task.path,
                None,
                self._settings,
                self._baseline_spec,
                jobs=task.jobs,
                is_only_recording=is_only_recording,
                name=task.name,
                progress=task.progress,
            )
            return analysis.build_timeline()
        except InputError as error:
            return error


def analyze(
    source: Source,
    rate: int | None = None,
    *,
    model: StrPath | Model = "default",
    emotions: str | Iterable[str] | None = None,
    channels: str | None = None,
    speakers: int | str | None = None,
    segments: SegmentsArgument | None = None,
    per_turn: bool = False,
    use: str | None = None,
    baseline: BaselineArgument | None = None,
    jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> Timeline:
    """Compute the emotion timeline of one recording. For directories, use `Analyzer.analyze_many`.

    Parameters
    ----------
    source : path, binary file object, or np.ndarray of shape (samples,) or (samples, channels)
    rate : int, optional
        Sample rate in Hz; required for an array.
    model, emotions, channels, speakers, segments, per_turn, use, baseline, jobs
        See `Analyzer`.
    progress : callable, optional
        Called with the seconds decoded and the expected duration, or None if that is unknown.

    Returns
    -------
    Timeline

    Raises
    ------
    MienError
        If an option is invalid or the recording cannot be read.
    """
    analyzer = Analyzer(
        model,
        emotions=emotions,
        channels=channels,
        speakers=speakers,
        segments=segments,
        per_turn=per_turn,
        use=use,
        baseline=baseline,
        jobs=jobs,
    )
    return analyzer.analyze(source, rate, progress=progress)


@dataclass(frozen=True)
class _FileTask:
    """One file of a batch: its name in the result, and the path that the worker opens."""

    name: str
    path: str
    jobs: int
    progress: ProgressCallback | None


class _BatchProgress:
    """Combines the progress of files that are analysed concurrently, weighted by their sizes in bytes."""

    def __init__(self, sizes: Sequence[int], progress: ProgressCallback | None) -> None:
        self._sizes, self._total_size, self._progress = sizes, sum(sizes), progress
        self._fractions = [0.0] * len(sizes)
        self._processed_size = 0.0
        self._lock = threading.Lock()

    def update_file(self, index: int, completed: float, total: float | None) -> None:
        """Record that `completed` of `total` units of file `index` are processed, and report the sum."""
        fraction = min(1, completed / total) if total else 0
        with self._lock:
            self._processed_size += (fraction - self._fractions[index]) * self._sizes[index]
            self._fractions[index] = fraction
            if self._progress:
                self._progress(self._processed_size, self._total_size)


def _validate_whole_number(name: str, value: object) -> None:
    """Raise `UsageError` unless the sample rate or channel count `name` is a whole number."""
    if not (isinstance(value, Real) and float(value).is_integer()):
        raise UsageError(f"{name} must be an integer, got {value!r:.80}")


def _validate_progress(progress: object) -> None:
    """Raise `UsageError` unless `progress` is callable or None."""
    if progress is not None and not callable(progress):
        raise UsageError(f"progress must be callable, got {type(progress).__name__}")
