"""The WebSocket at /v1/stream, which receives PCM and sends segments."""

import asyncio
import json
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from mien.errors import MienError
from mien.web.http_errors import HttpError, build_error_response, get_status_code, serialize_error
from mien.web.schemas.requests import StreamQuery
from mien.web.service import Service
from mien.web.streaming.connection import StreamSession

MAX_MESSAGE_BYTES = 16_000_000
_MAX_BUFFERED_BYTES = 1 << 18  # above this, reading pauses until the worker drains the buffer
_CLOSE_CODES_BY_STATUS = {413: status.WS_1009_MESSAGE_TOO_BIG, 503: status.WS_1011_INTERNAL_ERROR}

router = APIRouter()


@router.websocket("/v1/stream")
async def handle_stream(socket: WebSocket) -> None:
    """Validate the query, accept the connection and process its messages."""
    service: Service = socket.app.state.service
    try:
        with service.stream_limiter.acquire_slot(), suppress(WebSocketDisconnect):
            fields = [(name, value) for name, value in socket.query_params.multi_items() if value]
            session = StreamSession(service, StreamQuery.parse_fields(fields))
            await socket.accept()
            await _run_message_loop(socket, session, service)
    except MienError as error:
        await socket.send_denial_response(build_error_response(error))


async def _run_message_loop(socket: WebSocket, session: StreamSession, service: Service) -> None:
    """Process batches of messages in a worker thread until the stream ends or fails, then close it."""
    loop = asyncio.get_running_loop()
    buffer = _MessageBuffer(socket, service.limits.idle_seconds)
    receiver = asyncio.create_task(buffer.receive_messages())
    close_code = status.WS_1000_NORMAL_CLOSURE
    try:
        while not session.has_ended:
            messages = await buffer.drain_messages()
            replies = await loop.run_in_executor(service.stream_executor, session.process_messages, messages)
            for reply in replies:
                await socket.send_text(json.dumps(reply))
            if session.error:
                raise session.error
    except MienError as error:
        await socket.send_text(json.dumps({"type": "error", **serialize_error(error)}))
        close_code = _CLOSE_CODES_BY_STATUS.get(get_status_code(error), status.WS_1008_POLICY_VIOLATION)
    finally:
        receiver.cancel()
    await socket.close(close_code)


class _MessageBuffer:
    """A bounded buffer for the messages that arrive while the worker processes the previous batch."""

    def __init__(self, socket: WebSocket, timeout_seconds: float) -> None:
        self._socket = socket
        self._timeout_seconds = timeout_seconds
        self._messages: list[bytes | str] = []
        self._byte_count = 0
        self._is_closed = False
        self._readable = asyncio.Event()
        self._drained = asyncio.Event()

    async def receive_messages(self) -> None:
        """Append messages until the client disconnects, pausing while the buffer is full."""
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            self._messages.append(message.get("text") or message.get("bytes") or b"")
            self._byte_count += 1 + len(self._messages[-1])  # empty messages count too
            self._readable.set()
            if self._byte_count > _MAX_BUFFERED_BYTES:
                self._drained.clear()
                await self._drained.wait()
        self._is_closed = True
        self._readable.set()

    async def drain_messages(self) -> list[bytes | str]:
        """Wait for at least one message, then remove and return all of them."""
        try:
            async with asyncio.timeout(self._timeout_seconds):
                await self._readable.wait()
        except TimeoutError:
            raise HttpError(408, f"the stream timed out after {self._timeout_seconds:g} s idle") from None
        if self._is_closed:
            raise WebSocketDisconnect
        messages, self._messages, self._byte_count = self._messages, [], 0
        self._readable.clear()
        self._drained.set()
        return messages
