"""Launching of Chromium for browser tests."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def launch_chromium(arguments=()):
    """Yield a browser. Without Chromium, skip the test, or fail it in CI."""
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        if not (path := next(filter(None, map(shutil.which, names)), None)):
            assert not os.environ.get("CI"), "CI must install Chromium"
            pytest.skip("no browser was found; install Chromium")
        yield playwright.chromium.launch(executable_path=path, args=list(arguments))
