"""Timelines on standard output, printed while the analysis runs."""

import json
import os
import shutil
import sys
from collections.abc import Sequence

from mien.cli.console import clear_progress_bars
from mien.errors import InputError
from mien.formats.json import serialize_result
from mien.formats.registry import AnalysisResult
from mien.formats.tabular import build_header, build_row, format_csv
from mien.formats.terminal import TerminalRenderer
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

STDIN_NAME = "-"
INCREMENTAL_FORMATS = ("text", "jsonl", "csv")
_SPEAKER_COLUMN_WIDTH = 9


class IncrementalPrinter:
    """Prints text, JSON Lines or CSV on standard output as soon as each result is available."""

    def __init__(self, format_name: str, labels: Sequence[str], *, is_batch: bool) -> None:
        self._format = format_name
        self._labels = labels
        self._is_batch = is_batch
        self._printed_labels: list[tuple[float, str, str]] = []
        use_color = (
            sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        self._style = TerminalRenderer(labels, use_color=use_color, width=shutil.get_terminal_size().columns)

    def print_header(self) -> None:
        if self._format == "csv":
            _write_stdout(format_csv([build_header(self._labels)]))

    def print_segment(self, segment: Segment) -> None:
        """Print one segment of standard input, before the input ends."""
        self._printed_labels.append(_get_labels(segment))
        if self._format == "text":
            speaker_width = _SPEAKER_COLUMN_WIDTH if segment.speaker or segment.face else 0
            _write_stdout(self._style.format_segment(segment, speaker_width) + "\n")
        elif self._format == "csv":
            _write_stdout(format_csv([build_row(STDIN_NAME, segment, self._labels)]))
        else:
            _write_stdout(json.dumps({"file": STDIN_NAME, **segment.to_dict(), "final": True}) + "\n")

    def print_result(self, result: AnalysisResult) -> None:
        if self._format == "jsonl":
            _write_stdout(json.dumps(serialize_result(result)) + "\n")
        elif isinstance(result, InputError):
            return
        elif self._printed_labels:
            if self._format == "text":
                _write_stdout(self._format_final_text(result))
        elif self._format == "csv":
            _write_stdout(
                format_csv(build_row(result.file, segment, self._labels) for segment in result.segments)
            )
        else:
            separator = "\n" if self._is_batch else ""
            _write_stdout(self._style.format_timeline(result) + separator)

    def _format_final_text(self, timeline: Timeline) -> str:
        """Format the summary, or the whole timeline if it revises a printed speaker or emotion."""
        if sorted(self._printed_labels) == sorted(map(_get_labels, timeline.segments)):
            return self._style.format_summary(timeline)
        return f"\nRevised with the whole recording:\n{self._style.format_timeline(timeline)}"


def _get_labels(segment: Segment) -> tuple[float, str, str]:
    """Return the start, speaker and emotion of `segment`."""
    return segment.start, segment.speaker or "", segment.emotion


def _write_stdout(text: str) -> None:
    if sys.stdout.isatty():
        clear_progress_bars()
    sys.stdout.write(text)
    sys.stdout.flush()
