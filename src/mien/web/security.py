"""Host, Origin and token checks, and security headers."""

import ipaddress
import re
import secrets
from collections.abc import Iterable

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.web.http_errors import HttpError, build_error_response

REVIEW_PREFIX = "/v1/review"
"""The routes that access stored results. They always require a token."""

_HOST_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; media-src 'self' blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]


def is_loopback(host: str) -> bool:
    """Return whether `host` is a loopback address or "localhost"."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SecurityMiddleware:
    """Reject an unknown Host, a cross-origin request or an invalid token before the body is read."""

    def __init__(self, app: ASGIApp, *, hosts: Iterable[str], token: str | None, review_token: str) -> None:
        self._app = app
        self._allowed_hosts = {host.lower() for host in hosts}
        self._token, self._review_token = token, review_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *_SECURITY_HEADERS]}
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            try:
                self._authorize_request(HTTPConnection(scope))
            except HttpError as error:
                app = build_error_response(error)
        await app(scope, receive, send_with_headers)

    def _authorize_request(self, connection: HTTPConnection) -> None:
        """Raise a 403 error for a disallowed Host or Origin, and a 401 error for an invalid token."""
        headers = connection.headers
        host = headers.get("host", "").lower()
        # An allowlist of host names prevents DNS rebinding.
        match = _HOST_PATTERN.fullmatch(host)
        hostname = match and (match[1] or match[2])
        allowed_hosts = (*self._allowed_hosts, connection.scope["server"][0])
        if not hostname or not (is_loopback(hostname) or hostname in allowed_hosts):
            raise HttpError(403, "the Host header is not an allowed host name; see --allow-host")
        allowed_origins = (f"http://{host}", f"https://{host}")
        if any(origin.lower() not in allowed_origins for origin in headers.getlist("origin")):
            raise HttpError(403, "the Origin header must match the Host; cross-origin requests are rejected")
        path = connection.scope["path"]
        token = self._review_token if path.startswith(REVIEW_PREFIX) else self._token
        if token and path.startswith("/v1/"):
            scheme, _, client_token = headers.get("authorization", "").partition(" ")
            if (
                scheme.lower() != "bearer"
            ):  # a browser cannot set the headers of a WebSocket or a media element
                client_token = connection.query_params.get("token", "")
            if not secrets.compare_digest(client_token.strip().encode(), token.encode()):
                raise HttpError(401, "the token is missing or invalid; send 'Authorization: Bearer TOKEN'")
