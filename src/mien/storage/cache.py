"""The checksummed disk cache, for features and for inference graphs."""

import math
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.errors import AssetError, InputError, UsageError
from mien.storage.eviction import enforce_size_limit, mark_entry_used
from mien.storage.files import write_atomically

_CHECKSUM_BYTES = 4
_FEATURE_NAMESPACE = "features"
_SIZE_LIMIT_VARIABLE = "MIEN_FEATURE_CACHE_GB"
_DEFAULT_SIZE_LIMIT_GB = 10


def get_cache_directory() -> Path:
    """Return the directory named by MIEN_HOME, or else the platform's cache directory for mien."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("MIEN_HOME") or user_cache_path("mien")).expanduser()


def get_feature_cache_directory() -> Path:
    """Return the directory that holds all cached features."""
    return get_cache_directory() / _FEATURE_NAMESPACE


def read_feature_cache_limit() -> int:
    """Return the feature cache's size limit in bytes, from MIEN_FEATURE_CACHE_GB or the default."""
    text = os.environ.get(_SIZE_LIMIT_VARIABLE)
    try:
        limit_bytes = float(text or _DEFAULT_SIZE_LIMIT_GB) * 1e9
    except ValueError:
        limit_bytes = math.nan
    if not 0 < limit_bytes < math.inf:
        raise UsageError(f"{_SIZE_LIMIT_VARIABLE} must be a positive number of gigabytes, got {text!r}")
    return round(limit_bytes)


@contextmanager
def translate_cache_errors(directory: Path) -> Iterator[None]:
    """Raise an `OSError` of the block as an `AssetError` that names `directory` and MIEN_HOME."""
    try:
        yield
    except OSError as error:
        raise _build_write_error(directory, error) from error


@contextmanager
def acquire_file_lock(path: Path) -> Iterator[None]:
    """Hold a lock file in the cache directory, which excludes other threads and processes."""
    from filelock import FileLock

    with translate_cache_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path).acquire()
    with lock:
        yield


class DiskCache:
    """A mapping from keys to bytes, stored with one checksummed file per entry.

    Writes are atomic, so processes can share a cache. A corrupt or deleted entry is a cache miss.
    The caches of the default namespace share the size limit of `read_feature_cache_limit`.

    Parameters
    ----------
    name : str
        Name of this cache's directory.
    namespace : str
        Parent of that directory, under `get_cache_directory()`.
    """

    def __init__(self, name: str, namespace: str = _FEATURE_NAMESPACE) -> None:
        self._limit_bytes = read_feature_cache_limit() if namespace == _FEATURE_NAMESPACE else None
        self.directory = get_cache_directory() / namespace / name

    def __contains__(self, key: str) -> bool:
        """Return whether `key` has a readable file, without verifying its checksum."""
        return os.access(self._access_entry(key), os.R_OK)

    def get(self, key: str) -> bytes | None:
        """Return the value of `key`, or None if it is missing or corrupt."""
        try:
            with self._access_entry(key).open("rb") as file:
                checksum = file.read(_CHECKSUM_BYTES)
                value = file.read()
        except OSError:
            return None
        return value if checksum == _compute_checksum(value) else None

    def put(self, key: str, value: bytes) -> None:
        """Store `value` under `key`, which must be a valid file name."""
        path = self._get_path(key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                file.write(_compute_checksum(value))
                file.write(value)
            if self._limit_bytes is not None:
                enforce_size_limit(self.directory.parent, _CHECKSUM_BYTES + len(value), self._limit_bytes)
        except (OSError, InputError) as error:
            raise _build_write_error(self.directory, error) from error

    def get_or_build(self, key: str, build: Callable[[], bytes]) -> bytes:
        """Return the value of `key`. On a miss, one caller stores `build()` while the others wait."""
        if (value := self.get(key)) is not None:
            return value
        with acquire_file_lock(self.directory / "build.lock"):
            if (value := self.get(key)) is None:
                value = build()
                self.put(key, value)
        return value

    def _access_entry(self, key: str) -> Path:
        """Return the path of `key`, and record the access for eviction."""
        path = self._get_path(key)
        if self._limit_bytes is not None:
            mark_entry_used(path)
        return path

    def _get_path(self, key: str) -> Path:
        # 256 subdirectories keep each one small on a corpus of many clips.
        shard = zlib.crc32(key.encode()) % 256
        return self.directory / f"{shard:02x}/{key}"


def _compute_checksum(value: bytes) -> bytes:
    # The initial value is 1, so that a zero-filled file is not a valid empty entry.
    return zlib.crc32(value, 1).to_bytes(_CHECKSUM_BYTES)


def _build_write_error(directory: Path, error: OSError | InputError) -> AssetError:
    cause = error.cause if isinstance(error, InputError) else error.strerror
    return AssetError(f"{directory}: cannot write to the cache ({cause}); set MIEN_HOME to another directory")
