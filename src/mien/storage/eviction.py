"""The size limit of a cache directory, enforced by deleting the least recently used entries."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_ENTRY_PATTERN = "*/[0-9a-f][0-9a-f]/*"  # NAME/SHARD/KEY; files outside this layout are never deleted
_COUNTER_NAME = "written-blocks"
_DISK_BLOCK_BYTES = 4096
_SCAN_INTERVAL_FRACTION = 0.05


@dataclass(frozen=True, order=True, slots=True)
class CacheEntry:
    """A cache file, with the time of its last use and its size rounded up to whole disk blocks."""

    last_used_ns: int
    size_bytes: int
    path: str


def iter_cache_entries(directory: Path) -> Iterator[CacheEntry]:
    """Yield the entries of all caches under `directory`."""
    for path in directory.glob(_ENTRY_PATTERN):
        try:
            status = path.stat()
        except OSError:  # another process deleted it
            continue
        yield CacheEntry(status.st_mtime_ns, _count_blocks(status.st_size) * _DISK_BLOCK_BYTES, str(path))


def mark_entry_used(path: Path) -> None:
    """Make the entry at `path` the most recently used, if it exists and is writable."""
    with suppress(OSError):
        os.utime(path)


def enforce_size_limit(directory: Path, written_bytes: int, limit_bytes: int) -> None:
    """Count a write of `written_bytes`, and keep the entries under `directory` within `limit_bytes`.

    The directory is scanned only after writes of 5% of the limit, and is then reduced to 95% of the limit.
    """
    # The counter is the length of a file, because processes can append to one without a lock.
    counter_path = directory / _COUNTER_NAME
    with counter_path.open("ab") as counter_file:
        counter_file.write(bytes(_count_blocks(written_bytes)))
        block_count = counter_file.tell()
    interval_bytes = _SCAN_INTERVAL_FRACTION * limit_bytes
    if block_count * _DISK_BLOCK_BYTES >= interval_bytes:
        counter_path.write_bytes(b"")
        evict_entries(directory, limit_bytes - interval_bytes)


def evict_entries(directory: Path, max_bytes: float) -> int:
    """Delete the least recently used entries until at most `max_bytes` remain; return the bytes deleted."""
    entries = sorted(iter_cache_entries(directory))
    total_bytes = sum(entry.size_bytes for entry in entries)
    deleted_bytes = 0
    for entry in entries:
        if total_bytes - deleted_bytes <= max_bytes:
            break
        Path(entry.path).unlink(missing_ok=True)
        deleted_bytes += entry.size_bytes
    return deleted_bytes


def _count_blocks(size_bytes: int) -> int:
    return size_bytes // _DISK_BLOCK_BYTES + 1
