"""The limit on BLAS threads."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def is_blas_multithreaded() -> bool:
    """Return whether any loaded BLAS library currently uses more than one thread."""
    return any(library.num_threads > 1 for library in _get_blas_controller().lib_controllers)


def limit_blas_threads() -> AbstractContextManager:
    """Limit BLAS to one thread immediately, and return a context manager that restores the count.

    BLAS threads would oversubscribe the cores, and make rounding depend on the thread count.
    Only a call that lowers the count restores it, so that the contexts may overlap.
    """
    return _get_blas_controller().limit(limits=1) if is_blas_multithreaded() else nullcontext()
