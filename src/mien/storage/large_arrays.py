"""Block-wise processing of arrays that may be too large for memory.

A large array is stored in a memory-mapped temporary file, which is deleted with its last reference. It is an
ordinary `np.ndarray`, but its pages count as resident memory once read, so `iter_blocks` releases them.
"""

import mmap
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from mien.storage.cache import get_cache_directory, translate_cache_errors

MAX_IN_MEMORY_BYTES = 1 << 23
BLOCK_BYTES = 1 << 21
_ROWS_PER_RANGE = 2048


class _TemporaryFileMap(mmap.mmap):
    """A shared mapping, whose pages can be released without losing data, unlike a caller's private one."""


def is_file_backed(array: np.ndarray) -> bool:
    """Return whether `array` is a view of a temporary file of `concatenate_blocks`."""
    return _find_file_map(array) is not None


def release_pages(array: np.ndarray) -> None:
    """Remove a file-backed `array` from resident memory. Its values remain accessible."""
    if (file_map := _find_file_map(array)) is not None and hasattr(mmap, "MADV_DONTNEED"):
        file_map.madvise(mmap.MADV_DONTNEED)


def iter_blocks(
    array: np.ndarray, length: int = 1, hop: int = 1, *, frames_per_block: int | None = None
) -> Iterator[np.ndarray]:
    """Yield views of `array` that together contain each of its frames once.

    Parameters
    ----------
    array : np.ndarray, shape (rows, ...)
        An array of fewer than `length` rows is yielded whole.
    length, hop : int
        Frame `i` is `array[i * hop :][:length]`. By default, the blocks partition the rows.
    frames_per_block : int, optional
        The default gives blocks of about `BLOCK_BYTES`.

    Yields
    ------
    np.ndarray, shape (block_rows, ...)
    """
    frame_count = 1 + max(0, len(array) - length) // hop
    frames_per_block = frames_per_block or max(1, BLOCK_BYTES // max(1, array[:1].nbytes * hop))
    for first_frame in range(0, frame_count, frames_per_block):
        yield array[first_frame * hop : (first_frame + frames_per_block - 1) * hop + length]
        release_pages(array)


def map_blocks(
    function: Callable[[np.ndarray], np.ndarray],
    array: np.ndarray,
    length: int = 1,
    hop: int = 1,
    *,
    frames_per_block: int | None = None,
) -> np.ndarray:
    """Concatenate the results of `function` for `iter_blocks`. They are file-backed only if `array` is."""
    blocks = iter_blocks(array, length, hop, frames_per_block=frames_per_block)
    return concatenate_blocks(map(function, blocks), allow_file=is_file_backed(array))


def map_row_ranges(
    function: Callable[[slice], np.ndarray], row_count: int, inputs: Sequence[np.ndarray]
) -> np.ndarray:
    """Concatenate `function(rows)` over consecutive slices of `row_count` rows, for several `inputs`.

    `inputs` are the arrays that `function` reads. The result is file-backed only if one of them is.
    """

    def iter_results() -> Iterator[np.ndarray]:
        for start in range(0, max(1, row_count), _ROWS_PER_RANGE):
            yield function(slice(start, start + _ROWS_PER_RANGE))
            for array in inputs:
                release_pages(array)

    return concatenate_blocks(iter_results(), allow_file=any(map(is_file_backed, inputs)))


def concatenate_blocks(blocks: Iterable[np.ndarray], *, allow_file: bool = True) -> np.ndarray:
    """Concatenate at least one array along the first axis. A single small block is not copied.

    Parameters
    ----------
    blocks : iterable of np.ndarray
        Arrays with the same dtype, and the same shape after the first axis.
    allow_file : bool
        Store a result of more than `MAX_IN_MEMORY_BYTES` in a temporary file.

    Returns
    -------
    np.ndarray
    """
    remaining_blocks = iter(blocks)
    leading_blocks, byte_count = [], 0
    for block in remaining_blocks:
        leading_blocks.append(block)
        byte_count += block.nbytes
        if allow_file and byte_count > MAX_IN_MEMORY_BYTES:
            file_map = _write_temporary_file(chain(leading_blocks, remaining_blocks))
            return np.frombuffer(file_map, block.dtype).reshape(-1, *block.shape[1:])
    return leading_blocks[0] if len(leading_blocks) == 1 else np.concatenate(leading_blocks)


def compute_maximum(array: np.ndarray) -> np.floating:
    """Compute the maximum of a non-empty floating-point `array`, block by block."""
    return max(block.max() for block in iter_blocks(array))


def is_constant(array: np.ndarray) -> bool:
    """Return whether all rows of a non-empty `array` are equal, reading it block by block."""
    return all((block == array[0]).all() for block in iter_blocks(array))


def compute_mean(array: np.ndarray) -> np.ndarray:
    """Compute the float64 mean of a non-empty `array` over its first axis, block by block."""
    return np.asarray(sum(block.sum(axis=0, dtype=np.float64) for block in iter_blocks(array))) / len(array)


def _write_temporary_file(blocks: Iterable[np.ndarray]) -> _TemporaryFileMap:
    """Write `blocks` to an unnamed file, and map it into memory."""
    directory = get_cache_directory()  # the system's temporary directory may be in RAM
    with translate_cache_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory) as file:
            for block in blocks:
                file.write(np.ascontiguousarray(block))
            file.flush()
            if sys.platform == "win32":
                return _TemporaryFileMap(file.fileno(), 0)
            return _TemporaryFileMap(file.fileno(), 0, trackfd=False)  # holds no file descriptor


def _find_file_map(array: np.ndarray) -> _TemporaryFileMap | None:
    """Return the mapping that owns the memory of `array`, if any."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, memoryview):
        owner = owner.obj
    return owner if isinstance(owner, _TemporaryFileMap) else None
