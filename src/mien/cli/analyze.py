"""The command `mien analyze`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.cli.console import print_message, show_progress
from mien.cli.standard_output import STANDARD_OUTPUT_NAME
from mien.errors import InputError, UsageError
from mien.storage.files import list_files

if TYPE_CHECKING:
    from mien.analysis.analyzer import Analyzer
    from mien.cli.timeline_output import TimelineWriter
    from mien.formats.registry import AnalysisResult

_SEGMENTS_HELP = (
    "Speaker turns or a transcript: RTTM, TextGrid, EAF, SRT, WebVTT, JSON, Audacity labels or a table; "
    "or a directory of them."
)


def run_analyze(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, directories, or - for standard input.")
    ],
    outputs: options.TimelineOutputsOption = None,
    output_format: options.TimelineFormatOption = None,
    summary_path: options.SummaryOption = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="default, classic, or a model file.")
    ] = "default",
    emotions: options.EmotionsOption = None,
    channels: Annotated[
        str | None,
        typer.Option(
            metavar="mix|split", help="Downmix, or treat each channel as a speaker.  [default: detected]"
        ),
    ] = None,
    speakers: Annotated[
        str | None,
        typer.Option(
            metavar="auto|N",
            help="Number of speakers to tell apart within one channel; 1 skips diarization.  "
            "[default: auto, or 1 for classic]",
        ),
    ] = None,
    segments: Annotated[str | None, typer.Option(metavar="FILE|DIR", help=_SEGMENTS_HELP)] = None,
    per_turn: Annotated[
        bool,
        typer.Option("--per-turn", help="With --segments, one segment per turn instead of per utterance."),
    ] = False,
    use: options.ModalitiesOption = None,
    baselines: Annotated[
        list[str] | None,
        typer.Option(
            "--baseline",
            metavar="auto|none|REF",
            help="Adaptation to each speaker's usual voice: auto infers it from the recording. REF adds "
            "known neutral speech: a file, a directory or a time range such as 0-8; SPEAKER=REF for one "
            "speaker. Repeatable.  [default: auto]",
        ),
    ] = None,
    pcm_sample_rate: Annotated[
        int | None,
        typer.Option("--rate", metavar="HZ", help="Read standard input as 16-bit mono PCM at this rate."),
    ] = None,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Compute the emotion timelines of recordings. An interrupted batch resumes when it is run again."""
    from mien.analysis.analyzer import Analyzer
    from mien.batch.checkpoint import Checkpoint
    from mien.cli.timeline_output import TimelineWriter
    from mien.media.source import scan_paths

    if "-" in paths and len(paths) > 1:
        raise UsageError("- reads standard input, and cannot be combined with other paths")
    if pcm_sample_rate is not None and paths != ["-"]:
        raise UsageError("--rate applies only to raw PCM on standard input (-); a file declares its own rate")
    scan = scan_paths(paths)
    files = scan.recordings
    dependencies = list_files([_get_model_file(model), *_list_baseline_paths(baselines or [])])
    if segments:
        dependencies += list_files([segments])
    is_batch = files != paths or len(files) > 1
    writer = TimelineWriter(
        outputs or [], output_format, summary_path, files, [*files, *dependencies], is_batch=is_batch
    )
    analysis_options: dict[str, Any] = {
        "model": model,
        "emotions": emotions,
        "channels": channels,
        "speakers": speakers,
        "segments": segments,
        "per_turn": per_turn,
        "use": use,
        "baseline": baselines or None,
    }
    checkpoint = Checkpoint(
        "analyze",
        paths,
        files,
        # The turns that a recording gets can depend on the names of the other recordings.
        options=analysis_options | {"recordings": files if segments else None},
        dependencies=dependencies,
        notify=print_message,
    )
    analyzer = Analyzer(**analysis_options, jobs=jobs)
    analyzer.validate_recordings(files)
    for warning in scan.warnings:
        print_message(warning)
    writer.print_header(analyzer.labels)
    with show_progress("analyzing") as progress:

        def analyze_files(indices: list[int]) -> Iterator[AnalysisResult]:
            return analyzer.analyze_many(files, indices=indices, scheduler=scheduler, progress=progress)

        if paths == ["-"]:
            writer.write_results([_analyze_stdin(analyzer, pcm_sample_rate, writer)])
        else:
            writer.write_results(checkpoint.iter_results(analyze_files))
    if not writer.has_output_failure:
        checkpoint.delete_files()
    if writer.has_input_failure or writer.has_output_failure:
        raise typer.Exit(1)


def _analyze_stdin(analyzer: Analyzer, pcm_sample_rate: int | None, writer: TimelineWriter) -> AnalysisResult:
    from mien.media.file_adapters import wrap_raw_pcm
    from mien.media.source import is_pipe

    if sys.stdin.isatty():
        raise UsageError("- requires a pipe or a redirected file, but standard input is a terminal")
    try:
        source = (
            sys.stdin.buffer if pcm_sample_rate is None else wrap_raw_pcm(sys.stdin.buffer, pcm_sample_rate)
        )
        analysis = analyzer.stream(source, name="-")
        if is_pipe(source):  # a redirected file gets only the final segments, as a path does
            for segment in analysis:
                writer.print_segment(segment)
        return analysis.build_timeline()
    except InputError as error:
        if error.file == STANDARD_OUTPUT_NAME:
            raise
        return error


def _get_model_file(model: str) -> str:
    from mien.models.serialization import BUILT_IN_MODELS, get_built_in_model_path

    return str(get_built_in_model_path(model)) if model in BUILT_IN_MODELS else model


def _list_baseline_paths(baselines: list[str]) -> list[str]:
    """List every path that the --baseline values may name, reading each as both REF and SPEAKER=REF."""
    references = [baseline.partition("=")[2] for baseline in baselines]
    return [path for path in (*baselines, *references) if path]
