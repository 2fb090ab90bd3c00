"""Execution on a Dask cluster, with each cluster failure translated to a one-line error."""

import logging
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from mien.errors import MienError
from mien.runtime.blas import limit_blas_threads

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60.0
_POLLS_PER_TIMEOUT = 30


@contextmanager
def connect_to_scheduler(address: str) -> Iterator[Client]:
    """Yield a client of the scheduler at `address`, and raise cluster failures as `MienError`."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it would log each error below
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MienError(f"{address}: cannot connect to a Dask scheduler") from error
    with client:
        try:
            yield client
        except Exception as error:
            if cause := _describe_cluster_failure(error, client):
                raise MienError(f"{address}: {cause}") from error
            raise


class _NoWorkerError(Exception):
    """The cluster had no worker for `_WORKER_TIMEOUT_SECONDS`."""


@dataclass(frozen=True)
class _RemoteTask:
    """A future that times out when the cluster has no worker."""

    future: Future

    def done(self) -> bool:
        return self.future.done()

    def result(self) -> Any:
        last_worker_time = time.monotonic()
        while time.monotonic() - last_worker_time < _WORKER_TIMEOUT_SECONDS:
            try:
                return self.future.result(_WORKER_TIMEOUT_SECONDS / _POLLS_PER_TIMEOUT)
            except TimeoutError:
                if self.future.status == "error":  # raised by the task, not by the poll
                    raise
            if self.future.client.nthreads():
                last_worker_time = time.monotonic()
        raise _NoWorkerError


def submit_tasks(
    client: Client, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[_RemoteTask]:
    """Submit `function(item)` for each item, lazily. Dask reschedules the tasks of a worker that dies."""
    # Arguments are unpickled inside a task, because Dask reports a missing module as a dead worker.
    # The function, which may hold a model, is sent once.
    remote_function = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
    for item in items:
        yield _RemoteTask(client.submit(_run_task, remote_function, pickle.dumps(item), pure=False))


def _run_task(function: Callable[[Any], Any], pickled_item: bytes) -> Any:
    limit_blas_threads()  # never restored, because the worker's other tasks may outlast this one
    return function(pickle.loads(pickled_item))


def _describe_cluster_failure(error: Exception, client: Client) -> str | None:
    """Return the cause of `error` if it is a cluster failure, or None if the task raised it."""
    match error:
        case _NoWorkerError():
            return f"has had no worker for {_WORKER_TIMEOUT_SECONDS:g} s; start one with 'dask worker'"
        case KilledWorker():
            return "one task terminated every worker that ran it, possibly for lack of memory; see their logs"
        case ModuleNotFoundError():
            return f"a worker lacks the module '{error.name}'; install the same mien on every worker"
    # The exception type depends on which call the disconnection interrupts.
    is_disconnected = isinstance(error, CancelledError | CommClosedError) or client.status != "running"
    return "the scheduler stopped before the tasks completed" if is_disconnected else None
