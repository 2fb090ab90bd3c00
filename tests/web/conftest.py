import re
import tempfile
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
from chromium import launch_chromium
from page_actions import TIMEOUT_MS, open_page
from serving import LIMITS, REVIEW_TOKEN, Client

from mien.review.directory import RecordingDirectory
from mien.web.app import create_app
from mien.web.server import Server, create_listener
from mien.web.service import Service
from mien.web.workspace import Workspace


def _start_server(stack, *, models=(), token=None, hosts=(), database=None, directory=None, **limits):
    service, ready = Service(models, replace(LIMITS, **limits), jobs=1), threading.Event()
    listener = stack.enter_context(create_listener("127.0.0.1", 0))
    database = database or Path(stack.enter_context(tempfile.TemporaryDirectory()), "review.sqlite")
    workspace = stack.enter_context(
        closing(Workspace(service, database, directory and RecordingDirectory(directory)))
    )
    if directory:
        workspace.queue.scan_directory()
    client = Client(listener.getsockname()[1], service, workspace)
    client.review_token = token or REVIEW_TOKEN
    app = create_app(service, workspace, review_token=client.review_token, token=token, hosts=hosts)
    server = Server(app, ready.set)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(setattr, server, "should_exit", True)
    assert ready.wait(60)
    return stack.enter_context(client)


@pytest.fixture(scope="session")
def server():
    """A client of a real server on a free port of the loopback address."""
    with ExitStack() as stack:
        yield _start_server(stack)


@pytest.fixture
def start_server():
    """A factory that starts another server with the options of `_start_server`."""
    with ExitStack() as stack:
        yield lambda **options: _start_server(stack, **options)


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    """The directory for the server's temporary files."""
    directory = tmp_path / "temporary"
    directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture
def empty_server(server):
    """The shared server, with no stored recordings."""
    server.delete_recordings()
    return server


@pytest.fixture(scope="module")
def browser(talk_file):
    """Chromium, whose microphone plays `talk_file`."""
    arguments = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={talk_file}"]
    with launch_chromium(arguments) as browser:
        yield browser


@pytest.fixture
def page(browser, empty_server):
    """The start page. A script error, an unexpected dialog or a request to another origin fails the test."""
    with browser.new_context(permissions=["microphone", "camera"]) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page, errors = context.new_page(), []
        page.dialog_responses = []  # a test appends True or False for each dialog that it expects

        def handle_dialog(dialog):
            if not page.dialog_responses:
                errors.append(f"unexpected {dialog.type} dialog: {dialog.message}")
            if not page.dialog_responses or page.dialog_responses.pop(0):
                dialog.accept()
            else:
                dialog.dismiss()

        local_url_pattern = re.compile(r"(blob:)?http://127\.0\.0\.1:|data:")
        page.on("pageerror", errors.append)
        page.on("dialog", handle_dialog)
        page.on("request", lambda request: local_url_pattern.match(request.url) or errors.append(request.url))
        open_page(page, empty_server)
        yield page
    assert not errors and not page.dialog_responses
