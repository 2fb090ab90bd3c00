"""Messages and progress bars, all on standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mien.storage.text import escape_control_characters

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from mien.assets.registry import Asset
    from mien.runtime.parallel import ProgressCallback

_PROGRESS_DELAY_SECONDS = 0.7  # a task that finishes sooner shows no bar


class _ProgressDisplay:
    """The progress bars of all threads, in the one live display that Rich allows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._progress: Progress | None = None
        self._task_ids: dict[str, TaskID] = {}

    def update_bar(self, label: str, completed: float, total: float | None) -> None:
        if not sys.stderr.isatty():
            return
        with self._lock:
            if self._progress is None:
                self._progress = _start_rich_progress()
            if label not in self._task_ids:
                self._task_ids[label] = self._progress.add_task(label)
            self._progress.update(self._task_ids[label], completed=completed, total=total)

    def clear_bars(self) -> None:
        with self._lock:
            if self._progress is not None:
                self._progress.stop()
            self._progress = None
            self._task_ids = {}


def _start_rich_progress() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.start()
    return progress


_display = _ProgressDisplay()


def clear_progress_bars() -> None:
    """Erase the progress bars before printing a result. Each reappears on its next update."""
    _display.clear_bars()


def print_message(message: str) -> None:
    """Print `message` as one line on standard error."""
    clear_progress_bars()
    print(f"mien: {escape_control_characters(message)}", file=sys.stderr)


@contextmanager
def show_progress(label: str) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar on a terminal, after a short delay."""
    start_time = time.monotonic()

    def update_progress(completed: float, total: float | None) -> None:
        if time.monotonic() - start_time > _PROGRESS_DELAY_SECONDS:
            _display.update_bar(label, completed, total)

    try:
        yield update_progress
    finally:
        clear_progress_bars()


@contextmanager
def show_downloads() -> Iterator[None]:
    """Print a message and draw a progress bar for each download within the block."""
    from mien.assets.cache import observe_downloads

    try:
        with observe_downloads(_report_download):
            yield
    finally:
        clear_progress_bars()


def _report_download(asset: Asset, received_bytes: int) -> None:
    if received_bytes == 0:
        megabytes = asset.size_bytes / 1e6
        print_message(f"downloading the {asset.purpose} model once ({megabytes:.1f} MB) from {asset.source}")
    _display.update_bar(asset.file_name, received_bytes, asset.size_bytes)
    if received_bytes >= asset.size_bytes:
        clear_progress_bars()
