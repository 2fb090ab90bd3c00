"""The disk cache of clip features, keyed by file content, time range, channel and feature set version."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mien.corpus.entries import Entry
from mien.datasets.extraction_task import (
    PROBE_VERSION,
    ExtractionTask,
    Probe,
    get_input_files,
    requires_trimming,
    run_extraction_task,
)
from mien.errors import InputError
from mien.feature_sets.cache_keys import build_cache_name, compute_clip_digest, compute_file_digest
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import get_column_names, get_feature_set_for_key
from mien.models.graph import Batch
from mien.runtime.parallel import ProgressCallback, ordered_map
from mien.storage.cache import DiskCache

_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".opus", ".aif", ".aiff", ".m4a", ".aac", ".oga", ".sph", ".wma")

type _FileSignature = tuple[int, int] | None
"""Size and modification time; None for a missing file."""


def may_have_modality(entry: Entry, modality: str) -> bool:
    """Return whether `entry` can hold `modality`, from its file suffix and without opening a file."""
    return modality == "voice" or not get_input_files(entry, modality)[0].lower().endswith(_AUDIO_SUFFIXES)


class FeatureCache:
    """The cached features of one modality for a list of clips.

    Call `extract_missing_features` before reading.

    Parameters
    ----------
    entries : sequence of Entry
        The clips. A row is an index into this sequence.
    modality : {"voice", "face"}
    keys : sequence of str
        The feature keys to extract.
    keep_silence : bool
        Whether clips are left untrimmed.

    Attributes
    ----------
    probes : list of Probe
        One per entry, filled by `extract_missing_features`.
    """

    def __init__(
        self, entries: Sequence[Entry], modality: str, keys: Sequence[str], keep_silence: bool
    ) -> None:
        self.modality = modality
        self.keys = keys
        self.probes = [Probe("faceless", "no video")] * len(entries)
        self._entries = entries
        self._keep_silence = keep_silence
        self._feature_caches = {key: DiskCache(_build_cache_name(key, keep_silence)) for key in keys}
        self._probe_cache = DiskCache(f"{modality}-probes-{PROBE_VERSION}")
        self._clip_digests = [""] * len(entries)
        self._file_signatures: dict[str, _FileSignature] = {}

    def extract_missing_features(
        self, *, jobs: int | None, scheduler: str | None, progress: ProgressCallback | None
    ) -> None:
        """Fill `probes` and extract uncached features, storing each result as soon as it arrives.

        The parameters are those of `ExecutionOptions`.
        """
        rows = [row for row, entry in enumerate(self._entries) if may_have_modality(entry, self.modality)]
        files = list(dict.fromkeys(file for row in rows for file in self._get_input_files(row)))
        file_digests = dict(zip(files, ordered_map(self._hash_file, files, jobs=jobs), strict=True))
        tasks = {row: task for row in rows if (task := self._find_pending_task(row, file_digests))}
        if not tasks:
            return
        # Time ranges of one file run consecutively, so that it is decoded once.
        pending_rows = sorted(tasks, key=lambda row: self._entries[row].file)
        pending_tasks = (tasks[row] for row in pending_rows)
        results = ordered_map(run_extraction_task, pending_tasks, jobs=jobs, scheduler=scheduler)
        for completed_count, (row, (probe, features)) in enumerate(
            zip(pending_rows, results, strict=True), 1
        ):
            self.probes[row] = self._store_result(row, probe, features)
            if progress:
                progress(completed_count, len(pending_rows))

    def read_batch(self, key: str, rows: np.ndarray) -> Batch:
        """Read the features `key` of `rows`. Frames load lazily; a clip-level row with a fault is zero."""
        if FeatureKey.parse(key).is_frame_level:
            return _LazyFrames(self, key, rows)
        batch = np.zeros((len(rows), len(get_column_names(key))), np.float32)
        for index, row in enumerate(rows):
            if not self.probes[row].fault:
                batch[index] = self.read_features(key, row)
        return batch

    def read_features(self, key: str, row: int) -> np.ndarray:
        """Read the features `key` of one clip, with shape (columns,) or (frames, columns)."""
        content = self._feature_caches[key].get(self._clip_digests[row])
        if content is None:  # damaged, or deleted since `extract_missing_features`
            probe, features = run_extraction_task(self._build_task(row, [key]))
            probe = self._store_result(row, probe, features)
            if probe.fault:
                raise InputError(self._entries[row].file, probe.cause)
            return features[key]
        values = np.frombuffer(content, "<f4")
        return (
            values.reshape(-1, len(get_column_names(key))) if FeatureKey.parse(key).is_frame_level else values
        )

    def _get_input_files(self, row: int) -> list[str]:
        return get_input_files(self._entries[row], self.modality)

    def _hash_file(self, file: str) -> str | Probe:
        """Return the SHA-256 of the file's content, or a probe with the reason why it cannot be read."""
        try:
            self._file_signatures[file] = _read_file_signature(file)
            if self._file_signatures[file] and not Path(file).is_file():
                return Probe("unreadable", "not a file")
            return compute_file_digest(file)
        except FileNotFoundError:
            return Probe("missing", file)
        except OSError as error:
            return Probe("unreadable", InputError.from_os_error(file, error).cause)

    def _find_pending_task(self, row: int, file_digests: dict[str, str | Probe]) -> ExtractionTask | None:
        """Load the cached probe of `row`, and return a task for whatever is not cached."""
        entry = self._entries[row]
        digests = [file_digests[file] for file in self._get_input_files(row)]
        for digest in digests:
            if isinstance(digest, Probe):
                self.probes[row] = digest
                return None
        clip_digest = compute_clip_digest(list(map(str, digests)), entry.start, entry.end, entry.channel)
        self._clip_digests[row] = clip_digest
        missing_keys = [key for key, cache in self._feature_caches.items() if clip_digest not in cache]
        if (probe_json := self._probe_cache.get(clip_digest)) is not None:
            self.probes[row] = Probe(**json.loads(probe_json))
            if self.probes[row].fault or not missing_keys:
                return None
        return self._build_task(row, missing_keys)

    def _build_task(self, row: int, keys: list[str]) -> ExtractionTask:
        versions = {key: get_feature_set_for_key(key).version_tag for key in keys}
        return ExtractionTask(self._entries[row], self.modality, versions, self._keep_silence)

    def _store_result(self, row: int, probe: Probe, features: dict[str, np.ndarray]) -> Probe:
        """Cache a task's result and return its probe, or a fault if an input file changed meanwhile."""
        if probe.fault == "unreadable":  # possibly transient, so the next run retries
            return probe
        if any(
            _read_file_signature(file) != self._file_signatures[file] for file in self._get_input_files(row)
        ):
            return Probe("unreadable", "changed while it was being read")
        for key, values in features.items():
            self._feature_caches[key].put(self._clip_digests[row], values.astype("<f4").tobytes())
        self._probe_cache.put(self._clip_digests[row], json.dumps(asdict(probe)).encode())
        return probe


class _LazyFrames(Sequence[np.ndarray]):
    """Each clip's frames, read on access, because those of a large corpus do not fit in memory."""

    def __init__(self, cache: FeatureCache, key: str, rows: np.ndarray) -> None:
        self._cache = cache
        self._key = key
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._cache.read_features(self._key, self._rows[index])

    def take(self, indices: np.ndarray, axis: int = 0) -> _LazyFrames:
        """Select clips as `ndarray.take` does, without reading them."""
        return _LazyFrames(self._cache, self._key, self._rows.take(indices, axis))


def _build_cache_name(key: str, keep_silence: bool) -> str:
    """Build the name of the directory that holds `key`, such as `mfcc-1-frames-trimmed`."""
    return build_cache_name(
        get_feature_set_for_key(key),
        is_frame_level=FeatureKey.parse(key).is_frame_level,
        is_trimmed=requires_trimming(key, keep_silence),
    )


def _read_file_signature(file: str) -> _FileSignature:
    if not Path(file).exists():
        return None
    status = Path(file).stat()
    return status.st_size, status.st_mtime_ns
