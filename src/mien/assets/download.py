"""Downloads from the Hugging Face Hub and from wheels. No other module downloads anything."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import constants, get_session, get_token, hf_hub_url
from huggingface_hub.utils import httpx

import mien
from mien.assets.registry import HubFile

_CHUNK_BYTES = 1 << 20
_PIP_DOWNLOAD_OPTIONS = (
    "--quiet",
    "--no-input",
    "--disable-pip-version-check",
    "--no-deps",
    "--only-binary=:all:",
    "--retries=1",
    # The model files are the same in every wheel, and these tags have a wheel for each requirement.
    "--python-version=3.11",
    "--platform=manylinux_2_28_x86_64",
)


class DownloadError(Exception):
    """A failed download. The message is its cause."""


def validate_online_mode() -> None:
    """Raise `DownloadError` if the user has disabled downloads."""
    if constants.is_offline_mode():
        raise DownloadError("HF_HUB_OFFLINE is set")


def iter_hub_chunks(source: HubFile) -> Iterator[bytes]:
    """Yield the bytes of each range of `source`, with the user's Hugging Face endpoint, token and timeout."""
    endpoint = os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/")
    url = hf_hub_url(source.repository, source.file_name, endpoint=endpoint)
    try:
        for start, end in source.byte_ranges:
            yield from _iter_range_chunks(url, start, end)
    except httpx.LocalProtocolError as error:  # its message would contain the token
        raise DownloadError(f"{url}: HF_TOKEN is not a valid HTTP header value") from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise DownloadError(f"{url}: {str(error) or type(error).__name__}") from error


def _build_headers() -> dict[str, str]:
    """Build the request headers. `build_hf_headers` would add telemetry, with a request of its own."""
    headers = {"User-Agent": f"mien/{mien.__version__}", "Accept-Encoding": "identity"}
    if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := get_token()):
        headers["Authorization"] = f"Bearer {token}"
    return headers


def _iter_range_chunks(url: str, start: int, end: int) -> Iterator[bytes]:
    """Yield the bytes `[start, end)` of `url`. The client drops the token on a redirect to another origin."""
    headers = _build_headers() | {"Range": f"bytes={start}-{end - 1}"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        if not response.is_success:
            raise DownloadError(f"{url}: HTTP {response.status_code} {response.reason_phrase}")
        # A mirror may ignore the Range header and send the whole file.
        offset = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        for chunk in response.iter_bytes(_CHUNK_BYTES):
            yield chunk[max(0, start - offset) : end - offset]
            offset += len(chunk)
            if offset >= end:
                return


@contextmanager
def download_wheel(requirement: str) -> Iterator[zipfile.ZipFile]:
    """Download a wheel from the user's configured index to a temporary directory, and yield it open."""
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-I", "-m", "pip", "download", *_PIP_DOWNLOAD_OPTIONS]
        process = subprocess.run(
            [*command, "--dest", directory, requirement], capture_output=True, text=True, errors="replace"
        )
        if process.returncode:
            # All lines are kept: pip reports a network failure in a warning, before a generic error.
            output = " ".join(process.stderr.split())
            raise DownloadError(f"`pip download` exited with status {process.returncode}: {output}")
        try:
            with zipfile.ZipFile(next(Path(directory).glob("*.whl"))) as wheel:
                yield wheel
        except (zipfile.BadZipFile, KeyError) as error:
            raise DownloadError(f"the wheel is damaged: {error}") from error


def iter_member_chunks(wheel: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Yield the bytes of the file `member` of `wheel`."""
    with wheel.open(member) as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
