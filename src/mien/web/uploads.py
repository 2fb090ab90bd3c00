"""Multipart form parsing and uploaded files. A client's file name never selects a directory."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from pydantic import InstanceOf, WithJsonSchema
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive, Scope

from mien.errors import InputError, LimitExceededError, UsageError
from mien.media.file_adapters import open_independent_reader
from mien.review.turn_file import TurnFile
from mien.web.http_errors import HttpError
from mien.web.limits import Limits

Upload = Annotated[InstanceOf[UploadFile], WithJsonSchema({"type": "string", "format": "binary"})]

MAX_SIDECAR_BYTES = 64_000_000
"""Maximum size of a file that is read into memory: turns, phones, landmarks or a timeline."""
_MAX_FORM_PARTS = 64
_MAX_FILE_NAME_BYTES = 200


@asynccontextmanager
async def read_fields(scope: Scope, receive: Receive, limits: Limits) -> AsyncIterator[list[tuple[str, Any]]]:
    """Yield the non-blank query parameters and form fields. The uploads are deleted when the block exits."""
    received_bytes = 0

    def validate_size(byte_count: int) -> None:
        if byte_count > limits.upload_bytes:
            raise HttpError(413, f"the upload is larger than the limit of {limits.upload_bytes / 1e6:g} MB")

    async def receive_within_limits() -> Message:
        nonlocal received_bytes
        try:
            async with asyncio.timeout(limits.idle_seconds):
                message = await receive()
        except TimeoutError:
            raise HttpError(408, f"the upload timed out after {limits.idle_seconds:g} s idle") from None
        received_bytes += len(message.get("body", b""))
        validate_size(received_bytes)
        return message

    request = Request(scope, receive_within_limits)
    validate_size(int(request.headers.get("content-length", 0)))
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HttpError(415, "Content-Type must be multipart/form-data, as sent by curl -F file=@call.wav")
    try:
        form = await request.form(max_files=_MAX_FORM_PARTS, max_fields=_MAX_FORM_PARTS)
    except HTTPException as error:
        raise UsageError(f"the form cannot be parsed: {error.detail}") from error
    except ValueError as error:  # Starlette 1.6 does not wrap its parser's errors
        raise UsageError(f"the form cannot be parsed: {error}") from error
    except OSError as error:
        raise HttpError(507, f"the upload cannot be stored: {error.strerror}") from error
    try:
        fields = [*request.query_params.multi_items(), *form.multi_items()]
        yield [(name, value) for name, value in fields if name != "token" and not _is_blank(value)]
    finally:
        await form.close()


def _is_blank(value: str | UploadFile) -> bool:
    """Return whether `value` is what a browser submits for an empty input."""
    if isinstance(value, str):
        return not value.strip()
    return not value.filename and not value.size


def get_upload_name(upload: UploadFile) -> str:
    """Return the client's file name without its directory, for display only."""
    return (upload.filename or "").rpartition("/")[2].replace("\0", "") or "upload"


def get_safe_file_name(upload: UploadFile) -> str:
    """Return the end of the client's file name, without characters that a file system may reject."""
    name = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", get_upload_name(upload))
    name = name.encode(errors="replace")[-_MAX_FILE_NAME_BYTES:].decode(errors="ignore")
    return name.rstrip(". ") or "upload"


def open_upload(upload: UploadFile) -> BinaryIO:
    """Return a reader of the upload at offset 0. It has the client's file name, for headerless formats."""
    return open_independent_reader(upload.file, get_upload_name(upload))


def validate_sidecar_size(upload: UploadFile) -> None:
    """Raise `LimitExceededError` if the upload is larger than `MAX_SIDECAR_BYTES`."""
    if (upload.size or 0) > MAX_SIDECAR_BYTES:
        cause = f"is larger than the limit of {MAX_SIDECAR_BYTES / 1e6:g} MB"
        raise LimitExceededError(get_upload_name(upload), cause)


def read_turn_file(upload: UploadFile) -> TurnFile:
    """Read an uploaded file of speaker turns into memory."""
    validate_sidecar_size(upload)
    return TurnFile(get_safe_file_name(upload), open_upload(upload).read())


def save_sidecar(upload: UploadFile, directory: Path) -> Path:
    """Copy the upload into `directory` under its own name, which some readers use to detect the format."""
    validate_sidecar_size(upload)
    path = directory / get_safe_file_name(upload)
    with path.open("wb") as file:
        shutil.copyfileobj(open_upload(upload), file)
    return path


@contextmanager
def relabel_input_errors(name: str) -> Iterator[None]:
    """Re-raise an `InputError` with `name` as its file. The class is kept, because it selects the status."""
    try:
        yield
    except InputError as error:
        raise type(error)(name, error.cause) from error
