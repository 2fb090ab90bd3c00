"""POST /v1/export."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from fastapi import APIRouter, Request, Response

from mien.analysis.analyzer import Analyzer
from mien.errors import LimitExceededError, UsageError
from mien.formats.html import build_view
from mien.formats.registry import EXTENSIONS, choose_timeline_format, save_results
from mien.media.source import get_source_name
from mien.review.manifest import format_manifest
from mien.timeline.timeline import Timeline
from mien.web.job import Job, JobResponse, Task, build_download_response, build_json_response
from mien.web.schemas.requests import ExportForm
from mien.web.schemas.responses import ERROR_RESPONSES
from mien.web.schemas.timeline_upload import read_timeline
from mien.web.uploads import open_upload, relabel_input_errors

router = APIRouter()


@router.post(
    "/v1/export",
    operation_id="export",
    name="export",
    summary="Convert a timeline to another format",
    response_class=Response,
    response_description="The exported file.",
    responses=ERROR_RESPONSES,
    openapi_extra=ExportForm.build_openapi_extra(),
)
async def export_timeline(request: Request) -> Response:
    """To correct a segment, set its `emotion`, and set `corrected` to true."""
    return JobResponse(_build_task)


def _build_task(job: Job) -> Task:
    """Validate the form, and return the task that converts the timeline."""
    form = ExportForm.parse_fields(job.fields)
    format = form.format if form.format in ("view", "manifest") else choose_timeline_format(None, form.format)

    def run_export() -> Response:
        timeline = read_timeline(form.timeline)
        if format == "view":
            return build_json_response(build_view(timeline))
        return build_export_response(timeline, format, job, open_upload(form.file) if form.file else None)

    return run_export


def build_export_response(timeline: Timeline, format: str, job: Job, recording: BinaryIO | None) -> Response:
    """Write `timeline` in `format` and return it as an attachment. Only mp4 requires `recording`."""
    suffix = ".manifest.csv" if format == "manifest" else f".mien{EXTENSIONS[format]}"
    path = job.temporary_directory / f"export{suffix}"
    match format:
        case "manifest":
            path.write_text(format_manifest([timeline]), "utf-8")
        case "mp4":
            if recording is None:
                raise UsageError("file: format mp4 requires the recording; upload it as file")
            with relabel_input_errors(get_source_name(recording)):
                _write_video(timeline, recording, path, job)
        case "eaf":  # the writer would otherwise look up the client's file name on the server
            save_results([replace(timeline, file="")], path, format)
        case _:
            save_results([timeline], path, format)
    return build_download_response(path, PurePosixPath(timeline.file).stem + suffix)


def _write_video(timeline: Timeline, video: BinaryIO, path: Path, job: Job) -> None:
    """Write the annotated video, within the server's duration limit."""
    from mien.formats.annotated_video import write_annotated_video

    boxes, max_seconds = timeline.boxes, job.service.limits.seconds
    # An uploaded timeline has no bounding boxes, so the faces are tracked again.
    if boxes is None and any(segment.face for segment in timeline.segments):
        analyzer = Analyzer(
            job.service.get_model(timeline.model), use="face", jobs=1, max_seconds=max_seconds
        )
        boxes = analyzer.analyze(video, progress=job.report_progress).boxes

    def report_progress(processed_seconds: float, total_seconds: float | None) -> None:
        if max(processed_seconds, total_seconds or 0) > max_seconds:
            raise LimitExceededError("", f"is longer than the limit of {max_seconds / 3600:g} hours")
        job.report_progress(processed_seconds, total_seconds)

    write_annotated_video(video, timeline.segments, boxes, path, report_progress)
