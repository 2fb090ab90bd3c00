import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from serving import Client, encode_wav, wait_until

from mien.models.serialization import get_built_in_model_path


def test_serve_prints_address_handles_requests_and_stops_on_sigint(tmp_path):
    model = shutil.copy(get_built_in_model_path("default"), tmp_path / "own.mien")
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--model", model, "--max-queue", "3"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | {"MIEN_TOKEN": "s3cret"}, **pipes) as process:
        try:
            port = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\n", process.stdout.readline())[1]
            model.unlink()  # the server loads it only at startup
            with Client(int(port)) as server:
                assert server.post_analyze().status_code == 401
                server.headers["Authorization"] = "Bearer s3cret"
                assert server.post_analyze().json()["model"] == "own.mien"
                assert server.post_analyze(model="default").json()["model"] == "default"
                assert server.get("/v1/models").json()["limits"]["queue"] == 3
                wait_until(lambda: server.get_active_counts() == (0, 0))
                with (
                    server.begin_upload(encode_wav(), fraction=0.5),
                    server.open_websocket({"Authorization": "Bearer s3cret"}),
                ):
                    wait_until(lambda: server.get_active_counts() == (1, 1))
                    process.send_signal(signal.SIGINT)
                    _, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 0 and stderr.count("\n") == 1, stderr


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--allow-host", "lab.example")])
def test_serve_requires_token_for_non_loopback_host(cli, option):
    result = cli("serve", "--port", "0", *option, env={"MIEN_TOKEN": " "}, timeout=60)
    assert result.returncode == 2 and "needs a token" in result.stderr


def test_serve_reports_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = cli("serve", "--port", port, timeout=60)
    assert result.returncode == 1 and f"port {port}: address already in use" in result.stderr


@contextmanager
def run_until_killed(*arguments):
    """Yield a client of `mien serve` with its generated token, and kill the process afterwards."""
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", *arguments]
    env = os.environ | {"MIEN_TOKEN": ""}
    with subprocess.Popen(command, text=True, env=env, stdout=subprocess.PIPE) as process:
        try:
            match = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=(\w{48})\n", process.stdout.readline())
            with Client(int(match[1])) as server:
                server.review_token = match[2]
                yield server
        finally:
            process.kill()


def test_serve_generates_token_and_keeps_edits_after_kill(tmp_path):
    (tmp_path / "calls").mkdir()
    (tmp_path / "calls/call.wav").write_bytes(encode_wav())
    arguments = (tmp_path / "calls", "--database", tmp_path / "review.sqlite")
    with run_until_killed(*arguments) as server:
        assert (server.get("/v1/review/recordings").status_code, server.get("/v1/models").status_code) == (
            401,
            200,
        )
        path = f"/recordings/{server.list_rows()['call.wav']['id']}"
        view = server.post_edit(server.request_review("GET", path).json(), 0, "set_label", "weary")
    with run_until_killed(*arguments) as restarted_server:
        assert restarted_server.review_token != server.review_token
        assert restarted_server.request_review("GET", path).json() == view


def test_serve_reports_invalid_directory_or_database(cli, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("not a database " * 20)
    for arguments, cause in (
        ([notes], "is not a directory"),
        (["--database", notes], "file is not a database"),
    ):
        result = cli("serve", "--port", "0", *arguments, timeout=60)
        assert result.returncode == 1 and "notes.txt" in result.stderr and cause in result.stderr
