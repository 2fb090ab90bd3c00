"""The message protocol of one WebSocket stream."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Base64Bytes

from mien.analysis.analyzer import Analyzer
from mien.emotions import parse_emotions
from mien.errors import MienError, UsageError
from mien.formats.html import build_view
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline
from mien.web.schemas.requests import RequestSchema, StreamQuery
from mien.web.service import Service
from mien.web.streaming.jpeg import decode_jpeg
from mien.web.streaming.segment_buffer import SegmentBuffer
from mien.web.uploads import relabel_input_errors

if TYPE_CHECKING:
    from mien.analysis.audiovisual.camera_stream import CameraStream

_MAX_BASELINES = 16


class _Command(RequestSchema):
    """A client's text message."""

    type: Literal["baseline", "picture", "end"]
    data: Base64Bytes = b""
    speaker: str | None = None


def _coalesce_audio(messages: Sequence[bytes | str]) -> Iterator[bytes | str]:
    """Concatenate consecutive binary messages, which reduces the per-chunk overhead under load."""
    for is_audio, run in groupby(messages, lambda message: isinstance(message, bytes)):
        batch: list[Any] = list(run)
        if is_audio:
            yield b"".join(batch)
        else:
            yield from batch


class StreamSession:
    """The analysis state of one WebSocket connection.

    Attributes
    ----------
    has_ended : bool
        Whether the client has sent the `end` command.
    error : MienError or None
        The error that stopped the stream.
    """

    def __init__(self, service: Service, query: StreamQuery) -> None:
        self._query = query
        self._model = service.get_model(query.model)
        self._max_seconds = service.limits.seconds
        self._baselines: list[_Command] = []
        self._face_stream: CameraStream | None = None
        self._segment_buffer = SegmentBuffer()
        self.has_ended = False
        self.error: MienError | None = None
        self._open_audio_stream()

    def process_messages(self, messages: Sequence[bytes | str]) -> list[dict[str, Any]]:
        """Return the replies to `messages`. An invalid message sets `error` and ends the batch."""
        segments: list[Segment] = []
        try:
            for message in _coalesce_audio(messages):
                if self.has_ended:
                    break
                if isinstance(message, bytes):
                    segments += self._process_audio(message)
                else:
                    segments += self._handle_command(message)
        except MienError as error:
            self.error = error
        replies: list[dict[str, Any]] = []
        for segment in segments:
            self._segment_buffer.add_segment(segment)
            replies.append({"type": "segment", **segment.to_dict(), "final": segment.final})
        if self.has_ended:
            timeline = self._build_final_timeline()
            if self._query.view:
                replies.append({"type": "view", **build_view(timeline)})
            replies.append({"type": "end", "timeline": timeline.to_dict()})
        elif self._query.view and segments:
            recent_segments = self._segment_buffer.get_recent_segments(self._audio_stream.seconds)
            replies.append({"type": "view", **build_view(self._build_timeline(recent_segments))})
        return replies

    def _open_audio_stream(self) -> None:
        """Create the audio stream with the baselines received so far."""
        query = self._query
        baselines: dict[str | None, Any] = {}
        for command in self._baselines:
            baselines.setdefault(command.speaker, []).append(io.BytesIO(command.data))
        with relabel_input_errors("baseline"):
            analyzer = Analyzer(
                self._model,
                emotions=query.emotions,
                channels={True: "split", False: "mix", None: None}[query.split],
                speakers=query.speakers,
                baseline=baselines or query.baseline,
                jobs=1,
                max_seconds=self._max_seconds,
            )
        self._audio_stream = analyzer.live(query.rate, query.channels, interim=query.interim)

    def _process_audio(self, pcm: bytes | None) -> list[Segment]:
        """Score a chunk of PCM, or flush the stream for None, and fuse the results with any faces."""
        segments: list[Segment] = []
        for utterance in self._audio_stream.process_audio(pcm):
            segments += (
                self._face_stream.fuse_utterance(utterance) if self._face_stream else [utterance.segment]
            )
        return segments

    def _process_frame(self, jpeg: bytes) -> list[Segment]:
        """Track the faces in a camera frame, whose timestamp is the duration of the audio so far."""
        from mien.analysis.audiovisual.camera_stream import CameraStream

        if self._face_stream is None:
            self._face_stream = CameraStream(self._model, parse_emotions(self._query.emotions))
        segments = self._face_stream.process_frame(decode_jpeg(jpeg), self._audio_stream.seconds)
        return [segment for segment in segments if segment.final or self._query.interim]

    def _handle_command(self, text: str) -> list[Segment]:
        """Parse and execute a text message."""
        try:
            document = json.loads(text)
        except ValueError, RecursionError:
            raise UsageError(
                'a text message must be JSON, such as {"type": "end"}; send audio as binary'
            ) from None
        command = _Command.parse_mapping(document)
        if command.type == "picture":
            return self._process_frame(command.data)
        if command.type == "end":
            self.has_ended = True
            return self._process_audio(None) + (self._face_stream.close() if self._face_stream else [])
        if self._audio_stream.seconds or len(self._baselines) == _MAX_BASELINES:
            raise UsageError(f"send baselines before any audio, and at most {_MAX_BASELINES}")
        self._baselines.append(command)
        self._open_audio_stream()
        return []

    def _build_final_timeline(self) -> Timeline:
        """Build the timeline of the whole stream."""
        timeline = self._audio_stream.build_timeline()
        if self._face_stream:
            return self._face_stream.fuse_timeline(timeline, self._segment_buffer.final_segments)
        return timeline

    def _build_timeline(self, segments: Sequence[Segment]) -> Timeline:
        """Build a timeline of `segments`, sorted by time."""
        sorted_segments = tuple(sorted(segments, key=lambda segment: (segment.start, segment.end)))
        return Timeline("<stream>", self._audio_stream.seconds, self._model.name, sorted_segments)
