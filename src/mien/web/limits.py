"""The server's resource limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mien.web.http_errors import HttpError


@dataclass(frozen=True)
class Limits:
    """The server's resource limits. The field names are the keys of `limits` in `GET /v1/models`.

    Attributes
    ----------
    upload_bytes : int
        Maximum size of one request, with all its files.
    seconds : float
        Maximum decoded duration of one recording or stream.
    queue : int
        Maximum number of requests that are uploading, queued or running.
    streams : int
        Maximum number of open WebSockets.
    idle_seconds : float
        Timeout for an upload or a stream that sends no data.
    """

    upload_bytes: int
    seconds: float
    queue: int
    streams: int
    idle_seconds: float = 30


class ConcurrencyLimiter:
    """A counter of active requests or streams. It is not thread-safe: use it on the event loop only."""

    def __init__(self, capacity: int, resource_name: str) -> None:
        self._capacity = capacity
        self._resource_name = resource_name
        self.active_count = 0

    @contextmanager
    def acquire_slot(self) -> Iterator[None]:
        """Occupy one slot for the duration of the block, or raise a 429 error if none is free."""
        if self.active_count >= self._capacity:
            cause = f"the server is at its limit of {self._capacity} {self._resource_name}; retry later"
            raise HttpError(429, cause)
        self.active_count += 1
        try:
            yield
        finally:
            self.active_count -= 1
