"""`mien.features`: feature extraction into a pandas DataFrame."""

import os
import warnings
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from mien.errors import InputError, UsageError
from mien.extraction.batch import convert_samples, iter_extraction_results
from mien.extraction.results import ExtractionResult
from mien.extraction.selection import FeatureSelection, select_features
from mien.formats.turn_source import SegmentsArgument
from mien.media.source import Source, scan_paths
from mien.runtime.blas import limit_blas_threads
from mien.runtime.parallel import ProgressCallback
from mien.storage.files import StrPath


def features(
    source: Source | Iterable[Source],
    sets: str | Iterable[str] = "classic",
    *,
    rate: int | None = None,
    frames: bool = False,
    segments: SegmentsArgument | None = None,
    phones: StrPath | None = None,
    landmarks: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Extract features from one or more recordings.

    Channels are mixed to mono, the audio is resampled, and its mean is subtracted.

    Parameters
    ----------
    source : path, file object, np.ndarray, or an iterable of these
        The recordings. A directory is expanded to the recordings in it. An array holds audio samples and
        requires `rate`.
    sets : str or iterable of str, default="classic"
        Feature set names, as a list or separated by commas, such as `"mfcc,haq"`.
    rate : int, optional
        Sample rate in Hz of the sources that are arrays.
    frames : bool, default=False
        Return one row per frame in place of one row per recording. Sets with different hops are aligned to
        the shortest hop by taking the nearest frame.
    segments : path, or iterable of (start, end) or (start, end, speaker), optional
        Speaker turns in seconds, or a turn file or a directory of them, as for `mien.analyze`. Each turn is
        processed as a recording of its own, on its speaker's channel if the speakers have separate ones.
    phones : path, optional
        Phone labels for the `haq` set: one TextGrid or xlabel file, or a directory of files with the same
        stems as the recordings. Without labels, phones are estimated from the audio.
    landmarks : path, optional
        Face landmarks to use in place of video: one `.npz` file, or a directory of files with the same
        stems as the recordings.
    jobs : int, optional
        Number of parallel workers. The default is one per CPU core.
    scheduler : str, optional
        Address of a Dask scheduler whose workers run the extraction.
    progress : callable, optional
        Called as `progress(completed_count, total_count)` after each recording.

    Returns
    -------
    pd.DataFrame
        The column `file`; `start`, `end` and `speaker` if `segments` is given; `time` (the frame center, in
        seconds from the start of the recording) if `frames` is true; then the float32 features.
        `attrs["errors"]` maps the name of each recording that failed to the cause.

    Raises
    ------
    InputError
        If every recording fails. The first error is raised.
    UsageError
        If `source` is empty, a set is unknown, or `frames` is true for a set without frame-level features.

    Warns
    -----
    UserWarning
        For each recording that fails, and for problems such as silence or missing phone labels.

    See Also
    --------
    FeatureExtractor : The same features as a scikit-learn transformer.

    Examples
    --------
    >>> import numpy as np, mien
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 16000)
    >>> mien.features(noise, "mfcc", rate=16000).shape
    (1, 41)
    """
    selection = select_features(sets, frames=frames, per_turn=segments is not None)
    sources = _collect_sources(source)
    with limit_blas_threads():
        outcomes = list(
            iter_extraction_results(
                sources,
                selection,
                sample_rate=rate,
                segments=segments,
                phones=phones,
                landmarks=landmarks,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
        )
    results = [outcome for outcome in outcomes if isinstance(outcome, ExtractionResult)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if not results:
        raise errors[0]
    for error in errors:
        warnings.warn(str(error), stacklevel=2)
    for result in results:
        for message in result.warnings:
            warnings.warn(f"{result.file}: {message}", stacklevel=2)
    table = _build_dataframe(results, selection)
    table.attrs["errors"] = {error.file: error.cause for error in errors}
    return table


def _build_dataframe(results: Sequence[ExtractionResult], selection: FeatureSelection) -> pd.DataFrame:
    blocks = [result.values for result in results]
    values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)  # a single block needs no copy
    table = pd.DataFrame(values, columns=list(selection.columns), copy=False)
    indices = [result.index_columns for result in results]
    for position, name in enumerate(selection.index_columns):
        table.insert(position, name, np.concatenate([index[name] for index in indices]))
    return table


def _collect_sources(source: Source | Iterable[Source]) -> list[Source]:
    """Convert the `source` argument to a list of recordings, expanding directories."""
    is_sample_array = isinstance(source, np.ndarray) and (source.dtype.kind not in "OU" or not source.ndim)
    is_single_source = is_sample_array or isinstance(source, str | bytes) or hasattr(source, "read")
    items: list = list(source) if isinstance(source, Iterable) and not is_single_source else [source]
    if not items:
        raise UsageError("source must contain at least one recording, got none")
    if isinstance(source, Iterable) and isinstance(items[0], Real):
        return [convert_samples(items, "source")]
    sources: list[Source] = []
    for item in items:
        if isinstance(item, str | os.PathLike):
            scan = scan_paths([item])
            sources += scan.recordings
            for message in scan.warnings:
                warnings.warn(message, stacklevel=3)
        else:
            sources.append(item)
    return sources
