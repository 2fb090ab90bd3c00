"""Per-recording results on disk, from which an interrupted command resumes."""

import hashlib
import io
import json
import pickle
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, override

import mien
from mien.errors import AssetError, InputError
from mien.storage.cache import DiskCache
from mien.storage.files import list_files

_NAMESPACE = "checkpoints"
_EXPIRY_SECONDS = 30 * 24 * 3600
_RESULT_MODULES = ("mien.timeline.", "mien.extraction.")
_ARRAY_CONSTRUCTORS = {
    ("array", "array"),
    ("array", "_array_reconstructor"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}

type ComputeResults[Result] = Callable[[list[int]], Iterable[Result | InputError]]
"""Called with indices of recordings, and gives one result for each, in order."""


class Checkpoint:
    """The completed results of one command, stored in the cache directory until `delete_files` is called.

    A result is reused only if its recording, `options`, `dependencies` and mien's version are unchanged.
    Errors are not stored, so a recording that failed is tried again. One recording has nothing to resume,
    and causes no disk access.

    Parameters
    ----------
    command : str
        Name of the command. With `paths`, it identifies the checkpoint.
    paths : sequence of str
        The command's path arguments.
    files : sequence of str
        The recordings in `paths`.
    options : mapping
        The JSON-serializable options that affect a result.
    dependencies : iterable of str
        Other files and directories that affect a result.
    notify : callable
        Called with a message on resuming, or if the checkpoint cannot be written.
    is_storable : callable, optional
        Returns whether a result is stored. By default, every result is.
    """

    def __init__(
        self,
        command: str,
        paths: Sequence[str],
        files: Sequence[str],
        *,
        options: Mapping[str, Any],
        dependencies: Iterable[str],
        notify: Callable[[str], None],
        is_storable: Callable[[Any], bool] = lambda result: True,
    ) -> None:
        self._is_storable = is_storable
        self._notify = notify
        self._file_count = len(files)
        self._is_writable = True
        self._cache: DiskCache | None = None
        self._keys: dict[int, str] = {}
        if len(files) < 2:
            return
        absolute_paths = [str(Path(path).absolute()) for path in paths]
        self._cache = DiskCache(_compute_digest([command, absolute_paths]), _NAMESPACE)
        # Files are examined before they are read, so that a change during the run also invalidates a result.
        signatures = [_read_signature(path) for path in list_files(dependencies)]
        settings_digest = _compute_digest([mien.__version__, options, signatures])
        for index, file in enumerate(files):
            if Path(file).is_file():
                self._keys[index] = _compute_digest([settings_digest, _read_signature(file)])

    def iter_results[Result](self, compute: ComputeResults[Result]) -> Iterator[Result | InputError]:
        """Yield the result of each recording in order, calling `compute` for those that are not stored."""
        all_indices = range(self._file_count)
        cache = self._cache
        if cache is None:
            yield from compute(list(all_indices))
            return
        _delete_expired_checkpoints(cache.directory.parent)
        stored_indices = {index for index, key in self._keys.items() if key in cache}
        if stored_indices:
            self._notify(f"resuming: {len(stored_indices)} of {self._file_count} recordings are already done")
        missing_indices = [index for index in all_indices if index not in stored_indices]
        new_results = iter(compute(missing_indices) if missing_indices else ())
        for index in all_indices:
            if index not in stored_indices:
                result = next(new_results)
                self._store_result(cache, index, result)
            elif (result := _load_result(cache, self._keys[index])) is None:
                (result,) = compute([index])
            yield result
        next(new_results, None)  # lets `compute` release its workers

    def delete_files(self) -> None:
        """Delete the stored results, including those of earlier runs with other options."""
        if self._cache is not None:
            shutil.rmtree(self._cache.directory, ignore_errors=True)
            with suppress(OSError):  # other checkpoints exist
                self._cache.directory.parent.rmdir()

    def _store_result(self, cache: DiskCache, index: int, result: object) -> None:
        if isinstance(result, InputError) or index not in self._keys or not self._is_writable:
            return
        if not self._is_storable(result):
            return
        try:
            # Results describe private recordings, so only the user may read them.
            cache.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            cache.put(self._keys[index], pickle.dumps(result))
        except OSError, AssetError:
            self._is_writable = False
            self._notify(f"{cache.directory.parent}: cannot be written, so this run cannot be resumed")


class _ResultUnpickler(pickle.Unpickler):
    """An unpickler that constructs only arrays and result dataclasses, since a cache may be shared."""

    @override
    def find_class(self, module: str, name: str, /) -> Any:
        if (module, name) in _ARRAY_CONSTRUCTORS:
            return super().find_class(module, name)
        if module.startswith(_RESULT_MODULES) and "." not in name:
            definition = super().find_class(module, name)
            if is_dataclass(definition):
                return definition
        raise pickle.UnpicklingError(f"{module}.{name} is not a result type")


def _load_result(cache: DiskCache, key: str) -> Any:
    """Return the result stored under `key`, or None if it is missing or corrupt."""
    if (contents := cache.get(key)) is None:
        return None
    try:
        return _ResultUnpickler(io.BytesIO(contents)).load()
    except pickle.UnpicklingError, AttributeError, ImportError:
        return None


def _compute_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _read_signature(path: str) -> list[str | int]:
    """Return the metadata that any change to `path` alters. A copy can preserve mtime, but not ctime."""
    try:
        status = Path(path).stat()
    except OSError:
        return [path]
    return [path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _delete_expired_checkpoints(parent_directory: Path) -> None:
    for directory in parent_directory.glob("*"):
        with suppress(OSError):
            if time.time() - directory.stat().st_mtime > _EXPIRY_SECONDS:
                shutil.rmtree(directory)
