"""An order-preserving parallel map, on local threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from importlib.util import find_spec
from numbers import Integral
from typing import Protocol, override

from mien.errors import UsageError, validate_type
from mien.runtime.blas import is_blas_multithreaded, limit_blas_threads
from mien.runtime.preload import preload_deferred_dependencies

type ProgressCallback = Callable[[float, float | None], None]
"""Called with the amount of work completed, and the total amount if it is known."""


class _FutureLike[Result](Protocol):
    def done(self) -> bool: ...

    def result(self) -> Result: ...


class ContextThreadPoolExecutor(ThreadPoolExecutor):
    """A thread pool that runs each task with the context variables of the thread that submitted it.

    Imports that would race between tasks are done first, on the submitting thread.
    """

    @override
    def submit[**Parameters, Result](
        self, function: Callable[Parameters, Result], /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Future[Result]:
        preload_deferred_dependencies()
        context = copy_context()
        return super().submit(lambda: context.run(function, *args, **kwargs))


def resolve_job_count(jobs: int | None) -> int:
    """Return `jobs`, or the number of cores available to this process if it is None."""
    if jobs is None:
        return os.process_cpu_count() or 1
    validate_type("jobs", jobs, Integral, "an integer")
    if jobs < 1:
        raise UsageError(f"jobs must be 1 or more, got {jobs}")
    return jobs


def ordered_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Apply `function` to `items` in parallel, consuming only a bounded number of items ahead.

    Local jobs are threads: the decoders, ONNX Runtime and the Numba kernels all release the GIL,
    and threads share one loaded model. BLAS is limited to one thread while they run, and is restored
    before each result is yielded. Inside `limit_blas_threads`, tasks also overlap with the caller's loop.

    Parameters
    ----------
    function : callable
        Called with one item. Must be picklable if `scheduler` is given.
    items : iterable
        Consumed lazily, on the calling thread.
    jobs : int, optional
        Number of threads. The default is the number of available cores.
    scheduler : str, optional
        Address of a Dask scheduler, whose workers replace the local threads.

    Yields
    ------
    object
        The result for each item, in the order of `items`.
    """
    job_count = resolve_job_count(jobs)
    if scheduler is not None:
        if not find_spec("distributed"):
            raise UsageError("--scheduler requires Dask: install mien with its 'cluster' extra")
        from mien.runtime.dask_backend import connect_to_scheduler, submit_tasks

        with connect_to_scheduler(scheduler) as client:
            thread_count = sum(client.nthreads().values())
            yield from _iter_results(submit_tasks(client, function, items), max(64, 8 * thread_count))
    elif job_count == 1:
        results = map(function, items)
        while True:
            with limit_blas_threads():
                try:
                    result = next(results)
                except StopIteration:
                    return
            yield result
    else:
        executor = ContextThreadPoolExecutor(job_count)
        try:
            futures = (executor.submit(function, item) for item in items)
            if is_blas_multithreaded():
                while batch := _complete_batch(futures, 4 * job_count):
                    yield from (future.result() for future in batch)
            else:
                yield from _iter_results(futures, 4 * job_count)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


def _complete_batch[Result](futures: Iterator[Future[Result]], max_size: int) -> list[Future[Result]]:
    """Take and await up to `max_size` futures under the BLAS limit.

    The limit is process-wide, so it can be lifted for the caller only while no task is running.
    """
    batch = []
    with limit_blas_threads():
        for future in futures:
            batch.append(future)
            if len(batch) == max_size or batch[0].done():
                break
        wait(batch)
    return batch


def _iter_results[Result](futures: Iterable[_FutureLike[Result]], max_pending: int) -> Iterator[Result]:
    """Yield the results in order, taking the next future only while fewer than `max_pending` are pending."""
    pending: deque[_FutureLike[Result]] = deque()
    for future in futures:
        pending.append(future)
        while pending and (len(pending) >= max_pending or pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
