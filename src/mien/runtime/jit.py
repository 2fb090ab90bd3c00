"""The compilation options of the Numba kernels."""

from collections.abc import Callable
from typing import cast

from numba import njit

# Reassociation lets reductions vectorize. `ninf` is omitted, so infinities keep their meaning.
_FASTMATH_FLAGS = {"reassoc", "contract", "nsz", "arcp", "nnan"}


def compile_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` on its first call, cache it on disk, and release the GIL while it runs."""
    decorator = njit(cache=True, nogil=True, error_model="numpy", fastmath=_FASTMATH_FLAGS)
    return cast(Function, decorator(function))
