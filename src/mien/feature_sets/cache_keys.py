"""The directory names and keys of the feature cache, shared by training and `FeatureExtractor`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from mien.feature_sets.feature_set import FeatureSet
from mien.storage.files import StrPath


def build_cache_name(
    feature_set: FeatureSet, *, is_frame_level: bool = False, is_trimmed: bool = False
) -> str:
    """Build the name of the `DiskCache` that holds a set's values, such as `mfcc-1-frames-trimmed`."""
    name_parts = [feature_set.name, feature_set.version_tag]
    if is_frame_level:
        name_parts.append("frames")
    if is_trimmed:
        name_parts.append("trimmed")
    return "-".join(name_parts)


def compute_file_digest(path: StrPath) -> str:
    """Compute the hexadecimal SHA-256 of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_clip_digest(
    input_digests: Iterable[str],
    start: float | None = None,
    end: float | None = None,
    channel: int | None = None,
) -> str:
    """Compute a clip's cache key from the digests of its input files, its time range and its channel."""
    return hashlib.sha256(repr((list(input_digests), start, end, channel)).encode()).hexdigest()
