"""A client for the server under test, and audio to send to it."""

import io
import json
import socket
import time
from contextlib import suppress
from urllib.parse import urlencode

import httpx
import numpy as np
import soundfile
import synthetic
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline
from mien.web.limits import Limits

REVIEW_TOKEN = "review-s3cret"
LIMITS = Limits(upload_bytes=50_000_000, seconds=3600, queue=8, streams=8)
MONO_SPEECH = np.round(32767 * synthetic.synthesize_utterances()).astype("<i2")
"""Three utterances, from 0.5 to 2.5 s, 3.5 to 5.5 s and 6.5 to 8.5 s."""
_IS_SECOND_UTTERANCE = np.arange(len(MONO_SPEECH)) // (3 * synthetic.SAMPLE_RATE) == 1
STEREO_SPEECH = np.c_[MONO_SPEECH * ~_IS_SECOND_UTTERANCE, MONO_SPEECH * _IS_SECOND_UTTERANCE]
"""The same utterances, with the second one on the right channel."""


def encode_wav(samples=MONO_SPEECH, sample_rate=synthetic.SAMPLE_RATE, subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, sample_rate, subtype, format="WAV")
    return file.getvalue()


def build_segment(start, end, emotion="neutral", confidence=0.8, **fields):
    scores = dict.fromkeys(("anger", "happiness", "neutral"), (1 - confidence) / 2) | {emotion: confidence}
    return Segment(scores, start=start, end=end, **fields)


def build_timeline(name, segments):
    return Timeline(name, segments[-1].end + 1, "default", tuple(segments))


def wait_until(condition):
    """Poll `condition` until it is true, and fail after 60 s."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Client(httpx.Client):
    def __init__(self, port, service=None, workspace=None):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.service, self.workspace = service, workspace
        self.review_token = REVIEW_TOKEN
        super().__init__(base_url=self.url, trust_env=False, timeout=300)

    def post_form(self, path, fields, headers=None):
        """Post a multipart form. Bytes and (filename, bytes) pairs become files, other values text."""
        parts = []
        for name, value in fields:
            if isinstance(value, bytes):
                value = (f"{name}.wav", value)
            parts.append((name, value if isinstance(value, tuple) else (None, str(value))))
        return self.post(path, files=parts, headers=headers)

    def post_analyze(self, file=None, headers=None, **fields):
        fields = {"file": encode_wav() if file is None else file} | fields
        return self.post_form("/v1/analyze", fields.items(), headers)

    def post_export(self, timeline, format, **fields):
        upload = ("timeline.json", json.dumps(timeline).encode())
        return self.post_form("/v1/export", {"timeline": upload, "format": format, **fields}.items())

    def request_review(self, method, path, **options):
        """Send an authorized request to a route under /v1/review."""
        headers = {"Authorization": f"Bearer {self.review_token}"} | options.pop("headers", {})
        return self.request(method, f"/v1/review{path}", headers=headers, **options)

    def post_review_form(self, path, **fields):
        """Post a form to a route under /v1/review, and return the last line of its JSON response."""
        headers = {"Authorization": f"Bearer {self.review_token}"}
        return json.loads(self.post_form(f"/v1/review{path}", fields.items(), headers).text.splitlines()[-1])

    def add_recording(self, file=None, **fields):
        """Store a recording, and return its view model."""
        result = self.post_review_form("/recordings", file=file or encode_wav(), **fields)
        assert "ids" in result, result
        return self.request_review("GET", f"/recordings/{result['ids'][0]}").json()

    def post_edit(self, view, index, action, value):
        """Edit the segment at `index` of `view`, and return the new view model."""
        segment = view["timeline"]["segments"][index]
        edit = {
            "action": action,
            "value": value,
            "index": index,
            "start": segment["start"],
            "end": segment["end"],
        }
        return self.request_review("POST", f"/recordings/{view['id']}/edits", json=edit).json()

    def list_rows(self):
        """Wait until no file is pending, and return the rows of the list by name."""

        def get_rows():
            return self.request_review("GET", "/recordings").json()["rows"]

        wait_until(lambda: all(row["state"] in ("done", "failed") for row in get_rows()))
        return {row["name"]: row for row in get_rows()}

    def delete_recordings(self):
        for row in self.request_review("GET", "/recordings").json()["rows"]:
            self.request_review("DELETE", f"/recordings/{row['id']}")

    def get_active_counts(self):
        """Return the numbers of active requests and streams."""
        health = self.get("/health").json()
        return health["requests"], health["streams"]

    def begin_upload(self, file, *, fraction=1.0, path="/v1/analyze"):
        """Return a raw socket on which the headers and `fraction` of the request body have been sent."""
        request = self.build_request("POST", path, files={"file": ("talk.wav", file)})
        body = request.read()
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(
            f"POST {path} HTTP/1.1\r\n{headers}\r\n".encode() + body[: int(fraction * len(body))]
        )
        return connection

    def open_websocket(self, headers=None, **query):
        url = f"ws://127.0.0.1:{self.port}/v1/stream?{urlencode(query)}"
        return connect(url, additional_headers=headers, proxy=None, max_queue=None)

    def exchange_messages(self, *messages, **query):
        """Send `messages` and an `end` command, and return the replies and the close code."""
        replies = []
        with self.open_websocket(**query) as stream:
            with suppress(ConnectionClosed):
                for message in (*messages, {"type": "end"}):
                    stream.send(json.dumps(message) if isinstance(message, dict) else message)
            with suppress(ConnectionClosed):
                replies.extend(json.loads(text) for text in stream)
        return replies, stream.close_code
