"""The lifecycle of a POST request: admission, upload, execution in a worker thread, response and cleanup."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from mien.errors import MienError
from mien.web.http_errors import build_error_response
from mien.web.service import Service
from mien.web.uploads import read_fields

NDJSON_MEDIA_TYPE = "application/x-ndjson"
_PROGRESS_INTERVAL_SECONDS = 0.25


class JobCancelledError(Exception):
    """The client disconnected before the job finished."""


class Job:
    """The request state that a task can access.

    Attributes
    ----------
    service : Service
        State shared by all requests.
    fields : sequence of (str, str or UploadFile)
        Query parameters and form fields.
    is_cancelled : bool
        Whether the client has disconnected.
    streams_progress : bool
        Whether to send progress lines. If set, the task's response must be one line of JSON.
    progress : dict
        Latest progress: the processed `seconds` and their `total`.
    """

    def __init__(self, service: Service, fields: Sequence[tuple[str, Any]], exit_stack: ExitStack) -> None:
        self.service = service
        self.fields = fields
        self.is_cancelled = False
        self.streams_progress = False
        self.progress: dict[str, float | None] = {"seconds": 0, "total": None}
        self._exit_stack = exit_stack

    @cached_property
    def temporary_directory(self) -> Path:
        """A private directory that is deleted when the request ends."""
        return Path(self._exit_stack.enter_context(TemporaryDirectory(prefix="mien-")))

    def report_progress(self, processed_seconds: float, total_seconds: float | None) -> None:
        """Record the progress, or raise `JobCancelledError` if the client has disconnected."""
        if self.is_cancelled:
            raise JobCancelledError
        self.progress = {
            "seconds": round(processed_seconds, 3),
            "total": total_seconds and round(total_seconds, 3),
        }


type Task = Callable[[], Response]
"""The slow part of a request. It runs in a worker thread."""
type TaskFactory = Callable[[Job], Task]
"""Validates a request's fields on the event loop, and returns its task."""


class JobResponse(Response):
    """A response that reads the request body itself, so that it can reject a request before the upload."""

    def __init__(self, build_task: TaskFactory) -> None:
        super().__init__()
        self._build_task = build_task

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service: Service = scope["app"].state.service
        async with AsyncExitStack() as stack:
            try:
                stack.enter_context(service.request_limiter.acquire_slot())
                fields = await stack.enter_async_context(read_fields(scope, receive, service.limits))
                job = Job(service, fields, stack.enter_context(ExitStack()))
                response = await _run_job(job, self._build_task(job), receive, send)
            except MienError as error:
                response = build_error_response(error)
            except ClientDisconnect, JobCancelledError:
                return
            if response is not None:
                await response(scope, receive, send)


def build_json_response(document: Any, media_type: str = "application/json") -> Response:
    """Build a response whose body is one line of JSON."""
    return Response(json.dumps(document) + "\n", media_type=media_type)


def build_attachment_headers(filename: str) -> dict[str, str]:
    """Build the headers that make a browser save a response as `filename`."""
    encoded_name = quote(filename[-200:], safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=utf-8''{encoded_name}"}


def build_download_response(path: Path, filename: str) -> Response:
    """Build a response that sends the file at `path` as an attachment named `filename`."""
    return FileResponse(path, headers=build_attachment_headers(filename))


async def _run_job(job: Job, task: Task, receive: Receive, send: Send) -> Response | None:
    """Run `task` and return its response, or None if the response was already sent after progress lines."""

    def run_task() -> Response:
        try:
            return task()
        except MienError as error:
            return build_error_response(error)

    async def wait_for_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    future = job.service.request_executor.submit(run_task)
    result, disconnect = asyncio.wrap_future(future), asyncio.create_task(wait_for_disconnect())
    timeout = _PROGRESS_INTERVAL_SECONDS if job.streams_progress else None
    headers_sent = False
    try:
        while True:
            completed, _ = await asyncio.wait(
                (result, disconnect), timeout=timeout, return_when=asyncio.FIRST_COMPLETED
            )
            if completed:
                break
            if not headers_sent:  # deferred, so that an early error keeps its own status code
                headers = [(b"content-type", NDJSON_MEDIA_TYPE.encode())]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                headers_sent = True
            line = build_json_response({"progress": job.progress | {"waiting": not future.running()}}).body
            await send({"type": "http.response.body", "body": line, "more_body": True})
    finally:
        disconnect.cancel()
        if not result.done():
            job.is_cancelled = True
            future.cancel()
            await asyncio.gather(result, return_exceptions=True)  # the uploads must outlive the task
    if job.is_cancelled:
        raise JobCancelledError
    if not headers_sent:
        return result.result()
    await send({"type": "http.response.body", "body": bytes(result.result().body).rstrip() + b"\n"})
    return None
