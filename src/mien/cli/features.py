"""The command `mien features`."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import choices
from mien.cli.choices import format_choices
from mien.cli.console import clear_progress_bars, print_message, show_progress
from mien.cli.options import JobsOption, SchedulerOption
from mien.errors import InputError, UsageError
from mien.storage.files import list_files, validate_output_path, write_atomically

if TYPE_CHECKING:
    from mien.extraction.results import ExtractionResult

_SETS_HELP = (
    f"Feature sets: {format_choices(choices.CLASSIC_FEATURE_SETS)}; classic for all of those; "
    f"{format_choices(choices.MODEL_FEATURE_SETS)}, which are model inputs; "
    f"{format_choices(choices.FACE_FEATURE_SETS)} for video.  [default: classic]"
)
_FORMAT_HELP = f"{format_choices(choices.FEATURE_FORMATS)}.  [default: OUT's extension]"
_SEGMENTS_HELP = "Write one row per speaker turn. Takes the turn files of `mien analyze --segments`."
_SIDECAR_HELP = "a file, or a directory of files with the same stems as the recordings."


def run_features(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or directories.")],
    set_names: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME[,NAME]", help=_SETS_HELP)
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help="The table to write.  [default: standard output]"),
    ] = None,
    output_format: Annotated[str | None, typer.Option("--format", metavar="F", help=_FORMAT_HELP)] = None,
    frames: Annotated[bool, typer.Option("--frames", help="Write one row per frame, with its time.")] = False,
    segments: Annotated[str | None, typer.Option(metavar="FILE|DIR", help=_SEGMENTS_HELP)] = None,
    plot_path: Annotated[
        str | None,
        typer.Option("--plot", metavar="FILE", help="Plot one recording's features as PNG, SVG or PDF."),
    ] = None,
    phones: Annotated[
        str | None, typer.Option(metavar="PATH", help=f"TextGrid or xlabel phones for haq: {_SIDECAR_HELP}")
    ] = None,
    landmarks: Annotated[
        str | None,
        typer.Option(metavar="PATH", help=f"Face landmarks as npz, instead of video: {_SIDECAR_HELP}"),
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Write the features of recordings as a table. An interrupted batch resumes when it is run again."""
    from mien.batch.checkpoint import Checkpoint
    from mien.extraction.batch import iter_extraction_results
    from mien.extraction.selection import select_features
    from mien.extraction.writers import choose_table_format, write_features
    from mien.media.source import scan_paths
    from mien.storage.large_arrays import is_file_backed

    scan = scan_paths(paths)
    files = scan.recordings
    output_path = None if output == "-" else output
    sidecar_paths = [path for path in (segments, phones, landmarks) if path]
    input_paths = [*files, *sidecar_paths, *list_files([segments] if segments else [])]
    selection = select_features(set_names or "classic", frames=frames, per_turn=segments is not None)
    table_format = choose_table_format(output_path, output_format)
    if output_path is not None:
        validate_output_path(output_path, input_paths)
    elif table_format in ("parquet", "npz") and sys.stdout.isatty():
        raise UsageError(f"{table_format} is a binary format; name an output file with -o")
    if plot_path is not None:
        _validate_plot_option(plot_path, files, input_paths)
        if output is None and output_format is None and segments is None:
            _plot_features(files[0], plot_path, print_warnings=True)
            return
    checkpoint = Checkpoint(
        "features",
        paths,
        files,
        options={
            "sets": selection.names,
            "frames": frames,
            "phones": phones,
            "landmarks": landmarks,
            "segments": segments,
            # The turns that a recording gets can depend on the names of the other recordings.
            "recordings": files if segments else None,
        },
        dependencies=sidecar_paths,
        notify=print_message,
        # Storing the frames of a long recording would load them all into memory.
        is_storable=lambda result: not is_file_backed(result.values),
    )
    for warning in scan.warnings:
        print_message(warning)
    failure_count = 0

    def iter_successes(results: Iterator[ExtractionResult | InputError]) -> Iterator[ExtractionResult]:
        nonlocal failure_count
        for result in results:
            if isinstance(result, InputError):
                failure_count += 1
                print_message(str(result))
                continue
            for warning in result.warnings:
                print_message(f"{result.file}: {warning}")
            if output_path is None and sys.stdout.isatty():
                clear_progress_bars()
            yield result

    with show_progress("extracting") as progress:

        def extract_files(indices: list[int]) -> Iterator[ExtractionResult | InputError]:
            return iter_extraction_results(
                [files[index] for index in indices],
                selection,
                segments=segments,
                phones=phones,
                landmarks=landmarks,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
                batch_files=files,
            )

        successes = iter_successes(checkpoint.iter_results(extract_files))
        first_success = next(successes, None)
        if first_success is None:  # an empty table must not overwrite an earlier one
            raise typer.Exit(1)
        successes = chain([first_success], successes)
        if output_path is None:
            write_features(sys.stdout.buffer, table_format, selection, successes, jobs=jobs)
            sys.stdout.flush()
        else:
            with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
                write_features(file, table_format, selection, successes, jobs=jobs)
    checkpoint.delete_files()
    if plot_path is not None:
        _plot_features(files[0], plot_path, print_warnings=False)
    if failure_count:
        print_message(f"wrote {len(files) - failure_count} of {len(files)} recordings")
        raise typer.Exit(1)


def _validate_plot_option(plot_path: str, files: list[str], input_paths: list[str]) -> None:
    from mien.extraction.plot import validate_plot_path

    if len(files) != 1:
        raise UsageError(f"--plot requires exactly one recording, got {len(files)}")
    validate_plot_path(plot_path)
    validate_output_path(plot_path, input_paths)


def _plot_features(file: str, plot_path: str, *, print_warnings: bool) -> None:
    from mien.extraction.plot import save_plot
    from mien.feature_sets.clip_loader import load_clip

    clip = load_clip(file)
    if print_warnings:
        for warning in clip.warnings:
            print_message(f"{file}: {warning}")
    save_plot(clip, plot_path)
