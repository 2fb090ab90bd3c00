"""Atomic file writes and validation of output paths."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.errors import InputError, UsageError, describe_os_error
from mien.storage.temporary_files import remove_stale_temporary_files, reserve_temporary_path

type StrPath = str | os.PathLike[str]


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only if the block succeeds.

    An existing file keeps its permissions, and a symbolic link is followed.
    An `OSError` is raised as an `InputError` that names `path`.
    """
    target = Path(path)
    with translate_write_errors(path):
        if _is_special_file(target):
            yield target
            return
        target = target.resolve()
        with reserve_temporary_path(target.parent, Path(path).suffix) as temporary_path:
            yield temporary_path
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            temporary_path.replace(target)


@contextmanager
def translate_write_errors(path: StrPath) -> Iterator[None]:
    """Raise an `OSError` of the block, other than a broken pipe, as an `InputError` that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(path, f"cannot be written: {describe_os_error(error)}") from error


def validate_output_path(output_path: StrPath, input_paths: Iterable[StrPath] = ()) -> None:
    """Check that a file can be written at `output_path`, without creating it.

    Raises
    ------
    UsageError
        If `output_path` is a directory, has no parent directory, or is one of `input_paths`.
    InputError
        If the file system does not allow the write.
    """
    target = Path(output_path)
    if target.is_dir():
        raise UsageError(f"{output_path}: is a directory; the output must be a file")
    if not target.parent.is_dir():
        raise UsageError(f"{output_path}: the directory {target.parent} does not exist")
    if target.exists() and any(Path(path).exists() and target.samefile(path) for path in input_paths):
        raise UsageError(f"{output_path}: is also an input, and would be overwritten; choose another name")
    with translate_write_errors(output_path):
        with suppress(FileNotFoundError):
            target.stat()  # fails for a name that is too long, or a loop of symbolic links
            if not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_special_file(target):
            _probe_directory(target.resolve().parent)


def validate_output_directory(output_directory: StrPath) -> None:
    """Raise `InputError` unless files can be written in `output_directory`, which need not exist yet."""
    directory = Path(output_directory).resolve()
    existing_ancestor = next(path for path in (directory, *directory.parents) if path.exists())
    with translate_write_errors(output_directory):
        _probe_directory(existing_ancestor)


def list_files(paths: Iterable[StrPath]) -> list[str]:
    """Return `paths`, with each directory replaced by the sorted non-hidden files under it."""
    files = []
    for path in paths:
        if not Path(path).is_dir():
            files.append(os.fspath(path))
            continue
        for parent, subdirectories, names in Path(path).walk():
            subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
            files += [str(parent / name) for name in sorted(names) if not name.startswith(".")]
    return files


def _probe_directory(directory: Path) -> None:
    """Write one byte to an unnamed file in `directory`, which also detects a full disk."""
    remove_stale_temporary_files(directory)
    with tempfile.TemporaryFile(dir=directory) as file:
        file.write(b"\0")


def _is_special_file(path: Path) -> bool:
    """Return whether `path` is a device or a pipe, which must be written in place."""
    return path.exists() and not path.is_file()
