"""The outputs of `mien analyze` and `mien export`: standard output, files, directories and the summary."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mien.batch.output_paths import build_output_paths, validate_output_paths
from mien.cli.console import clear_progress_bars, print_message, show_progress
from mien.cli.incremental_printer import INCREMENTAL_FORMATS, IncrementalPrinter
from mien.errors import InputError, UsageError
from mien.formats.registry import (
    BINARY_FORMATS,
    EXTENSIONS,
    SINGLE_RECORDING_FORMATS,
    AnalysisResult,
    choose_timeline_format,
    save_results,
)
from mien.formats.summary_table import choose_summary_format, save_summary
from mien.storage.files import translate_write_errors, validate_output_path
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

_STDOUT = "-"


class TimelineWriter:
    """The destinations of a command's timelines, validated before any work starts.

    Parameters
    ----------
    outputs : sequence of str
        Files, directories, and `-` for standard output, which is also the default.
    format_name : str or None
        The format of a single output, or of those among several whose extension names none.
    summary_path : str or None
        The file for the summary table.
    files : list of str
        The recordings.
    input_paths : list of str
        Files that must not be overwritten.
    is_batch : bool
        Whether the user asked for a list of results, even if it has one element.

    Attributes
    ----------
    has_input_failure, has_output_failure : bool
        Whether any result was an error, and whether any output could not be written.
    """

    def __init__(
        self,
        outputs: Sequence[str],
        format_name: str | None,
        summary_path: str | None,
        files: list[str],
        input_paths: list[str],
        *,
        is_batch: bool,
    ) -> None:
        self.has_input_failure = self.has_output_failure = False
        self._summary_path = summary_path
        self._is_batch = is_batch
        self._printer: IncrementalPrinter | None = None
        self._printer_format: str | None = None
        self._format_by_output: dict[str, str] = {}  # the outputs that hold all results
        self._directory_outputs: list[tuple[str, dict[str, Path]]] = []  # a format, and each recording's path
        outputs = outputs or [_STDOUT]
        for output, output_format in zip(outputs, _choose_formats(outputs, format_name), strict=True):
            self._add_output(output, output_format, files, input_paths)
        written_paths = [output for output in outputs if not _is_directory(output)]
        for _, path_by_file in self._directory_outputs:
            written_paths += sorted({str(path) for path in path_by_file.values()})
        if summary_path is not None:
            choose_summary_format(summary_path)
            validate_output_path(summary_path, input_paths)
            written_paths.append(summary_path)
        _validate_distinct_paths(written_paths)

    def validate_distinct_recordings(self, timelines: Sequence[Timeline]) -> None:
        """Raise `UsageError` if different timelines would be written to one file of an output directory."""
        timeline_by_file: dict[str, Timeline] = {}
        for timeline in timelines:
            if self._directory_outputs and timeline_by_file.setdefault(timeline.file, timeline) != timeline:
                raise UsageError(
                    f"{timeline.file}: has two different timelines; export them to separate directories"
                )

    def print_header(self, labels: Sequence[str]) -> None:
        """Start incremental output, if standard output has such a format. Call it before any result."""
        if self._printer_format is not None:
            self._printer = IncrementalPrinter(self._printer_format, labels, is_batch=self._is_batch)
            self._printer.print_header()

    def print_segment(self, segment: Segment) -> None:
        """Print one segment of standard input before the input ends, if the output is incremental."""
        if self._printer is not None:
            self._printer.print_segment(segment)

    def write_results(self, results: Iterable[AnalysisResult]) -> None:
        """Write `results` to every output, and print their errors and warnings."""
        retained_results = []
        for result in results:
            if isinstance(result, InputError):
                self.has_input_failure = True
                print_message(str(result))
            else:
                for warning in result.warnings:
                    print_message(f"{result.file}: {warning}")
                self._save_to_directories(result)
            if self._printer is not None:
                self._printer.print_result(result)
            if self._format_by_output or self._summary_path:
                retained_results.append(result)
        self._save_combined_outputs(retained_results)

    def _add_output(self, output: str, format_name: str, files: list[str], input_paths: list[str]) -> None:
        if _is_directory(output):
            path_by_file = build_output_paths(Path(output), files, EXTENSIONS[format_name]) if files else {}
            validate_output_paths(path_by_file.values(), input_paths)
            self._directory_outputs.append((format_name, path_by_file))
        elif len(files) > 1 and format_name in SINGLE_RECORDING_FORMATS:
            raise UsageError(
                f"{format_name} holds one recording, got {len(files)}; "
                f"use -o DIRECTORY/ --format {format_name}"
            )
        elif output != _STDOUT:
            validate_output_path(output, input_paths)
            self._format_by_output[output] = format_name
        elif format_name in INCREMENTAL_FORMATS:
            self._printer_format = format_name
        elif format_name in BINARY_FORMATS and sys.stdout.isatty():
            raise UsageError(f"{format_name} is a binary format; name an output file with -o")
        else:
            self._format_by_output[output] = format_name

    @contextmanager
    def _report_output_failure(self) -> Iterator[None]:
        """Print an error of the block and continue, so that the other outputs are still written."""
        try:
            yield
        except InputError as error:
            self.has_output_failure = True
            print_message(str(error))

    def _save_to_directories(self, timeline: Timeline) -> None:
        for format_name, path_by_file in self._directory_outputs:
            output_path = path_by_file[timeline.file]
            with self._report_output_failure(), translate_write_errors(output_path):
                output_path.parent.mkdir(parents=True, exist_ok=True)
                save_results([timeline], output_path, format_name)

    def _save_combined_outputs(self, results: list[AnalysisResult]) -> None:
        timelines = [result for result in results if isinstance(result, Timeline)]
        for output, format_name in self._format_by_output.items():
            # Errors alone must not overwrite an earlier result, and only JSON can represent them.
            if timelines or (format_name in ("json", "jsonl") and not Path(output).is_file()):
                with self._report_output_failure():
                    self._save_to_output(results, output, format_name)
        if self._summary_path is not None and (timelines or not Path(self._summary_path).is_file()):
            with self._report_output_failure():
                save_summary(results, self._summary_path)

    def _save_to_output(self, results: list[AnalysisResult], output: str, format_name: str) -> None:
        with show_progress("rendering") as progress, tempfile.TemporaryDirectory() as directory:
            path = Path(directory, f"out{EXTENSIONS[format_name]}") if output == _STDOUT else output
            save_results(results, path, format_name, as_list=self._is_batch, progress=progress)
            if output == _STDOUT:
                clear_progress_bars()
                sys.stdout.buffer.write(Path(path).read_bytes())
                sys.stdout.flush()


def _is_directory(output: str) -> bool:
    return output != _STDOUT and (Path(output).is_dir() or output.endswith(("/", os.sep)))


def _choose_formats(outputs: Sequence[str], format_name: str | None) -> list[str]:
    """Return the format of each output. Among several, a file's extension takes precedence."""
    formats = []
    is_format_used = False
    for output in outputs:
        if len(outputs) > 1 and (extension_format := _find_extension_format(output)):
            formats.append(extension_format)
        elif format_name is None and _is_directory(output):
            raise UsageError(f"{output}: is a directory, so --format is required")
        else:
            formats.append(choose_timeline_format(None if output == _STDOUT else output, format_name))
            is_format_used = True
    if format_name and not is_format_used:
        raise UsageError(
            f"--format {format_name} applies to no output: each extension selects its own format"
        )
    return formats


def _find_extension_format(output: str) -> str | None:
    try:
        return None if _is_directory(output) else choose_timeline_format(output, None)
    except UsageError:
        return None


def _validate_distinct_paths(paths: Iterable[str]) -> None:
    resolved_paths = set()
    for path in paths:
        resolved_path = Path(path).resolve()
        if resolved_path in resolved_paths:
            raise UsageError(f"{path}: would be written twice; give each output its own name")
        resolved_paths.add(resolved_path)
