"""POST /v1/features."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from mien.errors import InputError, LimitExceededError, UsageError
from mien.extraction.batch import iter_extraction_results
from mien.extraction.results import ExtractionResult
from mien.extraction.selection import FeatureSelection, select_features
from mien.extraction.writers import TABLE_FORMATS, write_features
from mien.web.job import Job, JobResponse, Task, build_download_response, build_json_response
from mien.web.schemas import responses
from mien.web.schemas.requests import FeaturesForm
from mien.web.uploads import get_upload_name, open_upload, save_sidecar

_MAX_DURATION_SECONDS = 3600  # unlike analysis, extraction keeps all samples and frames in memory
_MAX_JSON_VALUES = 5_000_000

router = APIRouter()


@router.post(
    "/v1/features",
    operation_id="features",
    name="features",
    summary="Extract the features of a recording",
    response_model=responses.Features,
    responses=responses.ERROR_RESPONSES,
    openapi_extra=FeaturesForm.build_openapi_extra(),
)
async def extract_recording_features(request: Request) -> Response:
    """Returns the values of `mien features`, as JSON or in one of that command's formats."""
    return JobResponse(_build_task)


def _build_task(job: Job) -> Task:
    """Validate the form, and return the task that extracts the features."""
    form, service = FeaturesForm.parse_fields(job.fields), job.service
    if form.format not in ("json", *TABLE_FORMATS):
        raise UsageError(f"format: must be one of json, {', '.join(TABLE_FORMATS)}, got {form.format!a}")

    def run_extraction() -> Response:
        selection, name = select_features(form.set, frames=form.frames), get_upload_name(form.file)
        phones_path, phones_name = None, ""
        if form.phones:
            phones_path = save_sidecar(form.phones, job.temporary_directory)
            phones_name = get_upload_name(form.phones)
        (result,) = iter_extraction_results(
            [open_upload(form.file)],
            selection,
            phones=phones_path,
            jobs=min(form.jobs or service.jobs, service.jobs),
            max_seconds=min(_MAX_DURATION_SECONDS, service.limits.seconds),
            progress=job.report_progress,
        )
        if isinstance(result, InputError):
            raise type(result)(phones_name if result.file == str(phones_path) else name, result.cause)
        warnings = result.warnings
        if phones_path:
            warnings = tuple(warning.replace(str(phones_path), phones_name) for warning in warnings)
        result = replace(result, file=name, warnings=warnings)
        if form.format == "json":
            return build_json_response(_serialize_features(result, selection))
        path = job.temporary_directory / f"features.{form.format}"
        with path.open("wb") as file:
            write_features(file, form.format, selection, [result], jobs=1)
        return build_download_response(path, f"{PurePosixPath(name).stem}.{path.name}")

    return run_extraction


def _serialize_features(result: ExtractionResult, selection: FeatureSelection) -> dict[str, Any]:
    """Convert `result` to the `Features` schema. Non-finite values become null."""
    if (value_count := result.values.size) > _MAX_JSON_VALUES:
        raise LimitExceededError(
            result.file,
            f"has {value_count:,} values, over the limit of {_MAX_JSON_VALUES:,} for JSON; use parquet",
        )
    table = result.values.astype(object)
    table[~np.isfinite(result.values)] = None
    columns = (table.T if selection.frames else table[0]).tolist()
    document: dict[str, Any] = {"file": result.file}
    if result.times is not None:
        document["time"] = result.times.tolist()
    document["features"] = dict(zip(selection.columns, columns, strict=True))
    document["warnings"] = result.warnings
    return document
