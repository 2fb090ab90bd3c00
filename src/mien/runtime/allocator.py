"""Tuning of the C library's memory allocator."""

import numpy as np

_RETAINED_BLOCK_BYTES = 1 << 22


def raise_trim_threshold() -> None:
    """Make glibc keep freed buffers of a few megabytes, which saves hundreds of page faults per clip.

    Freeing a memory-mapped block raises glibc's mmap threshold to its size, and its trim threshold to twice
    that; see M_MMAP_THRESHOLD in mallopt(3). Other allocators are unaffected.
    """
    np.empty(_RETAINED_BLOCK_BYTES, np.uint8)
