"""Storage of a whole recording's rows in the feature cache, under the keys that training uses."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.feature_sets.cache_keys import build_cache_name, compute_clip_digest, compute_file_digest
from mien.feature_sets.feature_set import FeatureSet
from mien.media.source import Source
from mien.storage.cache import DiskCache


class RowCache:
    """The cached rows of one recording. A file object, a pipe or an unreadable file is never cached.

    Parameters
    ----------
    source : path-like, file object or np.ndarray
        The recording.
    sample_rate : int or None
        Sample rate of an array, in Hz.
    phones_path : Path or None
        The recording's phone labels.
    feature_sets : sequence of FeatureSet
        The sets that are extracted together.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None,
        phones_path: Path | None,
        feature_sets: Sequence[FeatureSet],
    ) -> None:
        self._source, self._sample_rate, self._phones_path = source, sample_rate, phones_path
        self._feature_sets = feature_sets
        self._key = self._compute_key()

    def read_rows(self) -> dict[str, np.ndarray]:
        """Return the float32 row of each set that is cached, by set name."""
        if self._key is None:
            return {}
        rows = {}
        for feature_set in self._feature_sets:
            if (content := DiskCache(build_cache_name(feature_set)).get(self._key)) is not None:
                rows[feature_set.name] = np.frombuffer(content, "<f4")
        return rows

    def write_rows(self, rows: dict[str, np.ndarray]) -> None:
        """Store `rows` by set name, unless an input changed since this object was created."""
        if self._key is None or self._key != self._compute_key():
            return
        for feature_set in self._feature_sets:
            if feature_set.name in rows:
                content = rows[feature_set.name].astype("<f4").tobytes()
                DiskCache(build_cache_name(feature_set)).put(self._key, content)

    def _compute_key(self) -> str | None:
        """Compute the key from the content of the inputs, or return None if they cannot be read twice."""
        source = self._source
        try:
            if isinstance(source, np.ndarray) and source.dtype.kind in "fiu":
                samples_digest = hashlib.sha256(np.ascontiguousarray(source)).hexdigest()
                digests = [samples_digest, f"{source.dtype.str} {source.shape} {self._sample_rate}"]
            elif isinstance(source, str | os.PathLike) and Path(source).is_file():
                digests = [compute_file_digest(source)]
            else:
                return None
            if self._phones_path is not None:
                digests.append(compute_file_digest(self._phones_path))
        except OSError:  # decoding reports the cause
            return None
        modalities = sorted({feature_set.modality for feature_set in self._feature_sets})
        if len(modalities) > 1:  # the audio then determines which face is tracked
            digests += modalities
        return compute_clip_digest(digests)
