"""The registry of timeline output formats. To add a format, add an entry to `OUTPUT_FORMATS`."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mien.errors import InputError, validate_type
from mien.formats import selection, tabular
from mien.formats.eaf import write_eaf
from mien.formats.html import render_page
from mien.formats.json import serialize_result
from mien.formats.rttm import format_rttm
from mien.formats.terminal import TerminalRenderer
from mien.formats.textgrid import write_textgrid
from mien.formats.webvtt import format_webvtt
from mien.runtime.parallel import ProgressCallback
from mien.storage.files import StrPath, validate_output_path, write_atomically
from mien.timeline.timeline import Timeline

AnalysisResult = Timeline | InputError


@dataclass(frozen=True)
class WriteRequest:
    """The arguments of a format's writer. `path` is the temporary file that replaces `destination`."""

    results: Sequence[AnalysisResult]
    path: Path
    destination: Path
    as_list: bool
    progress: ProgressCallback | None

    @property
    def timelines(self) -> list[Timeline]:
        """The results that are not errors."""
        return [result for result in self.results if isinstance(result, Timeline)]

    def write_text(self, text: str) -> None:
        """Write `text` to `path` as UTF-8, escaping the surrogates of undecodable file names."""
        self.path.write_text(text, encoding="utf-8", errors="backslashreplace")


@dataclass(frozen=True)
class OutputFormat:
    """A timeline output format.

    Attributes
    ----------
    extension : str
        File extension, with its dot.
    write : callable
        Function that writes a `WriteRequest`.
    aliases : tuple of str
        Other names and extensions that select the format.
    is_binary : bool
        Whether the output is unsuitable for a terminal.
    is_single_recording : bool
        Whether a file can contain only one recording.
    """

    extension: str
    write: Callable[[WriteRequest], None]
    aliases: tuple[str, ...] = ()
    is_binary: bool = False
    is_single_recording: bool = False


def _write_terminal_text(request: WriteRequest) -> None:
    texts = [TerminalRenderer(timeline.labels).format_timeline(timeline) for timeline in request.timelines]
    request.write_text("\n".join(texts))


def _write_json(request: WriteRequest) -> None:
    documents = [serialize_result(result) for result in request.results]
    request.write_text(json.dumps(documents if request.as_list else documents[0], indent=2) + "\n")


def _write_json_lines(request: WriteRequest) -> None:
    request.write_text("".join(json.dumps(serialize_result(result)) + "\n" for result in request.results))


def _write_csv(request: WriteRequest) -> None:
    column_names, rows = tabular.build_table(request.timelines)
    request.write_text(tabular.format_csv([column_names, *rows]))


def _write_parquet(request: WriteRequest) -> None:
    tabular.build_dataframe(request.timelines).to_parquet(request.path, index=False)


def _write_html(request: WriteRequest) -> None:
    request.write_text(render_page(request.results))


def _write_textgrid(request: WriteRequest) -> None:
    write_textgrid(request.timelines[0], request.path)


def _write_eaf(request: WriteRequest) -> None:
    write_eaf(request.timelines[0], request.path, request.destination)


def _write_webvtt(request: WriteRequest) -> None:
    request.write_text(format_webvtt(request.timelines[0]))


def _write_rttm(request: WriteRequest) -> None:
    request.write_text("".join(map(format_rttm, request.timelines)))


def _write_plot(request: WriteRequest, format: str) -> None:
    from mien.formats.plot import write_plot

    write_plot(request.timelines[0], request.path, format)


def _write_video(request: WriteRequest) -> None:
    from mien.formats.annotated_video import write_annotated_video

    timeline = request.timelines[0]
    write_annotated_video(timeline.file, timeline.segments, timeline.boxes, request.path, request.progress)


OUTPUT_FORMATS: dict[str, OutputFormat] = {
    "text": OutputFormat(".txt", _write_terminal_text, aliases=("txt",)),
    "json": OutputFormat(".json", _write_json),
    "jsonl": OutputFormat(".jsonl", _write_json_lines, aliases=("ndjson",)),
    "csv": OutputFormat(".csv", _write_csv),
    "parquet": OutputFormat(".parquet", _write_parquet, is_binary=True),
    "html": OutputFormat(".html", _write_html, aliases=("htm",)),
    "textgrid": OutputFormat(".TextGrid", _write_textgrid, is_single_recording=True),
    "eaf": OutputFormat(".eaf", _write_eaf, aliases=("elan",), is_single_recording=True),
    "vtt": OutputFormat(".vtt", _write_webvtt, aliases=("webvtt",), is_single_recording=True),
    "rttm": OutputFormat(".rttm", _write_rttm),
    "png": OutputFormat(".png", partial(_write_plot, format="png"), is_binary=True, is_single_recording=True),
    "svg": OutputFormat(".svg", partial(_write_plot, format="svg"), is_single_recording=True),
    "mp4": OutputFormat(".mp4", _write_video, is_binary=True, is_single_recording=True),
}
EXTENSIONS = {name: format.extension for name, format in OUTPUT_FORMATS.items()}
BINARY_FORMATS = tuple(name for name, format in OUTPUT_FORMATS.items() if format.is_binary)
SINGLE_RECORDING_FORMATS = tuple(
    name for name, format in OUTPUT_FORMATS.items() if format.is_single_recording
)


def choose_timeline_format(path: StrPath | None, format: str | None) -> str:
    """Return the key of `OUTPUT_FORMATS` that `format` or else `path` selects; "text" if both are None."""
    aliases = {alias: name for name, entry in OUTPUT_FORMATS.items() for alias in entry.aliases}
    return selection.choose_format(path, format, OUTPUT_FORMATS, default="text", aliases=aliases)


def save_results(
    results: Sequence[AnalysisResult],
    path: StrPath,
    format: str | None = None,
    *,
    as_list: bool = False,
    progress: ProgressCallback | None = None,
) -> None:
    """Write analysis results to a file atomically.

    Parameters
    ----------
    results : sequence of Timeline or InputError
        One result per recording. Only JSON, JSON Lines and HTML include the errors.
    path : str or path-like
        Output file. It must not be one of the recordings.
    format : str, optional
        Format name. By default, the extension of `path` selects it.
    as_list : bool
        Write JSON as an array of all results, instead of the first result as an object.
    progress : callable, optional
        Receives the encoded and the total duration in seconds while a video is written.
    """
    validate_type("path", path, str | os.PathLike, "a path")
    validate_type("format", format, str | None, "a string")
    output_format = OUTPUT_FORMATS[choose_timeline_format(path, format)]
    validate_output_path(path, [result.file for result in results])
    with write_atomically(path) as temporary_path:
        output_format.write(WriteRequest(results, temporary_path, Path(path), as_list, progress))
