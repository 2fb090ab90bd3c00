"""Tests of resource limits, cancellation and cleanup."""

import json
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from recordings import encode_audio
from serving import MONO_SPEECH, encode_wav, wait_until
from websockets.exceptions import InvalidStatus

from mien.web.job import Job

LARGE_WAV = encode_wav(np.tile(MONO_SPEECH, 8))  # large enough to be spooled to disk


def read_status_code(connection):
    return int(connection.makefile("rb").readline().split()[1])


def list_open_files(directory):
    """List the files in `directory` and, on Linux, the unlinked ones that are still open."""
    paths = list(directory.iterdir())
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            paths += [link] * link.readlink().is_relative_to(directory)
    return paths


def test_oversized_content_length_is_rejected_before_upload(start_server):
    server = start_server(upload_bytes=100_000)
    with server.begin_upload(encode_wav(), fraction=0) as connection:
        assert read_status_code(connection) == 413
    assert server.post_analyze(encode_wav(MONO_SPEECH[:48000])).status_code == 200


def test_oversized_chunked_upload_is_rejected(start_server):
    server = start_server(upload_bytes=100_000)
    form = server.build_request("POST", "/v1/analyze", files={"file": encode_wav()})
    headers = {"Content-Type": form.headers["content-type"]}
    response = server.post("/v1/analyze", content=iter([form.read()]), headers=headers)
    assert response.status_code == 413
    assert response.json() == {"error": "the upload is larger than the limit of 0.1 MB"}


def test_recording_over_duration_limit_is_rejected(start_server, tmp_path):
    server = start_server(seconds=5)
    aac_without_duration = encode_audio(tmp_path / "talk", MONO_SPEECH / 32768, "adts", "aac").read_bytes()
    for response in (
        server.post_analyze(),
        server.post_analyze(aac_without_duration),
        server.post_analyze(encode_wav(MONO_SPEECH[:48000]), baseline=encode_wav()),
        server.post_form("/v1/features?set=mfcc", [("file", encode_wav())]),
    ):
        assert response.status_code == 413 and "longer than" in response.json()["error"]
    replies, close_code = server.exchange_messages(MONO_SPEECH.tobytes())
    assert (replies[-1]["type"], close_code) == ("error", 1009)


def test_full_queue_returns_429_while_health_responds(start_server):
    server = start_server(queue=2)
    with server.begin_upload(encode_wav(), fraction=0.5), server.begin_upload(encode_wav(), fraction=0.5):
        wait_until(lambda: server.get_active_counts() == (2, 0))
        response = server.post_analyze()
        assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    wait_until(lambda: server.get_active_counts() == (0, 0))
    assert server.post_analyze().status_code == 200


def test_stream_over_limit_is_rejected(start_server):
    server = start_server(streams=1)
    with server.open_websocket():
        with pytest.raises(InvalidStatus, match="429"), server.open_websocket():
            pass
        assert server.get_active_counts() == (0, 1)
    wait_until(lambda: server.get_active_counts() == (0, 0))
    assert server.exchange_messages()[1] == 1000


def test_idle_client_times_out_and_releases_slot(start_server):
    server = start_server(idle_seconds=0.1)
    with server.begin_upload(encode_wav(), fraction=0.5) as connection:
        assert read_status_code(connection) == 408
    with server.open_websocket() as stream:
        assert json.loads(stream.recv(60)) == {
            "type": "error",
            "error": "the stream timed out after 0.1 s idle",
        }
    wait_until(lambda: server.get_active_counts() == (0, 0))


def test_uploads_are_deleted_after_success_and_after_error(server, temporary_directory):
    turns = ("turns.csv", b"start,end\n0,3\n")
    assert server.post_analyze(LARGE_WAV, segments=turns, format="csv").status_code == 200
    assert server.post_analyze(bytes(len(LARGE_WAV)), segments=turns).status_code == 422
    assert server.post_analyze(LARGE_WAV, colour="red").status_code == 400
    wait_until(lambda: not list_open_files(temporary_directory))


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="listing unlinked files requires /proc")
def test_partial_upload_is_deleted_after_disconnect(server, temporary_directory):
    with server.begin_upload(LARGE_WAV, fraction=0.9):
        wait_until(lambda: list_open_files(temporary_directory))
    wait_until(lambda: not list_open_files(temporary_directory) and server.get_active_counts() == (0, 0))


def test_disconnect_cancels_job(server, temporary_directory, monkeypatch):
    report_progress, reported_seconds, has_started = Job.report_progress, [], threading.Event()

    def block_until_cancelled(job, processed_seconds, total_seconds):
        reported_seconds.append(processed_seconds)
        has_started.set()
        wait_until(lambda: job.is_cancelled)
        report_progress(job, processed_seconds, total_seconds)

    monkeypatch.setattr(Job, "report_progress", block_until_cancelled)
    with server.begin_upload(LARGE_WAV):
        assert has_started.wait(60)
    wait_until(lambda: not list_open_files(temporary_directory) and server.get_active_counts() == (0, 0))
    assert len(reported_seconds) == 1 and reported_seconds[0] < 72
