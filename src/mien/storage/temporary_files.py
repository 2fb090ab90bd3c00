"""Temporary files next to an output, and removal of those that a killed process left.

Each has a lock file, `.mien-TOKEN.lock`, that its writer holds. The operating system releases the lock
when the writer dies, so a lock that can be acquired identifies stale files.
"""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

_TOKEN_BYTES = 6
_LOCK_FILE_PATTERN = f".mien-{'[0-9a-f]' * 2 * _TOKEN_BYTES}.lock"


@contextmanager
def reserve_temporary_path(directory: Path, suffix: str) -> Iterator[Path]:
    """Yield an unused path in `directory` that ends with `suffix`, and delete its file after the block."""
    remove_stale_temporary_files(directory)
    stem = f".mien-{secrets.token_hex(_TOKEN_BYTES)}"
    lock_path, temporary_path = directory / f"{stem}.lock", directory / f"{stem}-data{suffix}"
    try:
        with lock_path.open("xb") as lock_file:
            with suppress(OSError):  # some network file systems have no locks
                _lock_file(lock_file)
            yield temporary_path
    finally:
        with suppress(OSError):
            temporary_path.unlink(missing_ok=True)
            lock_path.unlink()


@cache  # once per process, because a batch writes thousands of files to one directory
def remove_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files in `directory` whose writer is no longer running."""
    for lock_path in directory.glob(_LOCK_FILE_PATTERN):
        with suppress(OSError):
            with lock_path.open("r+b") as lock_file:
                _lock_file(lock_file)
                for temporary_path in directory.glob(f"{lock_path.stem}-data*"):
                    temporary_path.unlink()
            lock_path.unlink()


def _lock_file(file: BinaryIO) -> None:
    """Lock `file` until it is closed, or raise `OSError` if it is locked already."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
