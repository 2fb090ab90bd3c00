"""POST /v1/analyze."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from mien.analysis.analyzer import Analyzer
from mien.analysis.baseline import BaselineArgument, BaselineReference, parse_time_range
from mien.errors import UsageError
from mien.formats.html import build_view
from mien.formats.registry import choose_timeline_format
from mien.media.source import has_video
from mien.review.turn_file import write_turn_file
from mien.timeline import schema
from mien.web.job import NDJSON_MEDIA_TYPE, Job, JobResponse, Task, build_json_response
from mien.web.routes.export import build_export_response
from mien.web.schemas.requests import AnalyzeForm
from mien.web.schemas.responses import ERROR_RESPONSES
from mien.web.uploads import open_upload, read_turn_file

router = APIRouter()


@router.post(
    "/v1/analyze",
    operation_id="analyze",
    name="analyze",
    summary="Compute the emotion timeline of a recording",
    response_model=schema.Timeline,
    responses=ERROR_RESPONSES,
    openapi_extra=AnalyzeForm.build_openapi_extra(),
)
async def analyze_recording(request: Request) -> Response:
    """Returns the JSON of `mien analyze`. To cancel, close the connection."""
    return JobResponse(_build_task)


def _build_task(job: Job) -> Task:
    """Validate the form, and return the task that analyzes the recording."""
    service = job.service
    baseline_fields = [field for field in job.fields if field[0].partition(":")[0] == "baseline"]
    form = AnalyzeForm.parse_fields(field for field in job.fields if field not in baseline_fields)
    baselines = _parse_baselines(baseline_fields)
    format = choose_timeline_format(None, form.format)
    model = service.get_model(form.model)
    if format != "json" and (form.progress or form.view):
        raise UsageError(f"progress and view require format json, got {format}; convert it with /v1/export")
    job.streams_progress = form.progress
    jobs = min(form.jobs or service.jobs, service.get_request_job_count())

    def run_analysis() -> Response:
        file = open_upload(form.file)
        options: dict[str, Any] = form.get_options() | {"model": model}
        with write_turn_file(read_turn_file(form.segments) if form.segments else None) as turns_path:
            analyzer = Analyzer(
                **options,
                segments=turns_path,
                baseline=baselines or None,
                jobs=jobs,
                max_seconds=service.limits.seconds,
            )
            timeline = analyzer.analyze(file, progress=job.report_progress)
        if format != "json":
            return build_export_response(timeline, format, job, file)
        media_type = NDJSON_MEDIA_TYPE if form.progress else "application/json"
        if form.view:
            view = build_view(timeline) | {"has_video": has_video(file)}
            return build_json_response(view, media_type)
        return build_json_response(timeline.to_dict(), media_type)

    return run_analysis


def _parse_baselines(
    fields: Sequence[tuple[str, Any]],
) -> BaselineArgument:
    """Group time ranges and uploads by speaker. Reject other text, which `Analyzer` would open as a path."""
    match fields:
        case [("baseline", str(mode))] if mode.strip().lower() in ("auto", "none"):
            return mode.strip().lower()
    baselines: dict[str | None, Any] = {}
    for name, value in fields:
        speaker = name.partition(":")[2]
        if isinstance(value, UploadFile):
            reference: BaselineReference | None = open_upload(value)
        else:
            speaker_prefix, _, time_range = value.rpartition("=")
            speaker, reference = speaker or speaker_prefix, parse_time_range(time_range)
        if reference is None:
            raise UsageError(
                "baseline: must be a time range such as 0-8, an uploaded file, or auto or none alone"
            )
        baselines.setdefault(speaker.strip() or None, []).append(reference)
    return baselines
