"""The command `mien export`."""

from typing import Annotated

import typer

from mien.cli import options
from mien.errors import InputError

_PATHS_HELP = "JSON or JSON Lines files from `mien analyze`, or directories of them."


def run_export(
    paths: Annotated[list[str], typer.Argument(metavar="TIMELINE...", help=_PATHS_HELP)],
    outputs: options.TimelineOutputsOption = None,
    output_format: options.TimelineFormatOption = None,
    summary_path: options.SummaryOption = None,
) -> None:
    """Convert saved timelines to other formats, without analysing again."""
    from mien.batch.saved_timelines import load_saved_results
    from mien.cli.timeline_output import TimelineWriter

    saved = load_saved_results(paths)
    timelines = [result for result in saved.results if not isinstance(result, InputError)]
    recordings = [timeline.file for timeline in timelines]
    input_paths = [*saved.files, *(result.file for result in saved.results)]
    writer = TimelineWriter(
        outputs or [], output_format, summary_path, recordings, input_paths, is_batch=saved.is_batch
    )
    writer.validate_distinct_recordings(timelines)
    writer.print_header(sorted({label for timeline in timelines for label in timeline.labels}))
    writer.write_results(saved.results)
    if writer.has_input_failure or writer.has_output_failure:
        raise typer.Exit(1)
