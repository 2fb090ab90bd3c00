"""The listening socket and the Uvicorn server."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from mien.errors import MienError
from mien.web.routes.stream import MAX_MESSAGE_BYTES

_SHUTDOWN_TIMEOUT_SECONDS = 1.0


def create_listener(host: str, port: int) -> socket.socket:
    """Create a listening TCP socket, preferring IPv4. A `port` of 0 selects a free port."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        error_number = getattr(error, "errno", None) or 0
        cause = os.strerror(error_number).lower() if error_number > 0 else "no such address"
        raise MienError(f"cannot listen on {host}, port {port}: {cause}") from error
    # Connections inherit this option. Without it, Nagle's algorithm delays each response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """A Uvicorn server that calls `on_ready` after startup and has a bounded shutdown time."""

    def __init__(self, app: FastAPI, on_ready: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            app,
            log_level="error",
            access_log=False,  # query strings can contain tokens
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,  # PCM compresses poorly
            ws_ping_interval=None,  # a pong would be queued behind a fast sender's audio
        )
        super().__init__(config)
        self._on_ready = on_ready
        logging.getLogger("python_multipart").setLevel(logging.ERROR)  # the response reports parse errors

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Abort the remaining connections after a timeout, which cancels their jobs and deletes uploads."""

        def abort_connections() -> None:
            for connection in list(self.server_state.connections):
                connection.transport.abort()

        asyncio.get_running_loop().call_later(_SHUTDOWN_TIMEOUT_SECONDS, abort_connections)
        await super().shutdown(sockets)
