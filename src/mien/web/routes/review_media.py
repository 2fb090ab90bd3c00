"""The page's routes that read a recording's content: analysis, attachment, playback and export."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.datastructures import UploadFile

from mien.analysis.baseline import parse_time_range
from mien.errors import InputError, UsageError
from mien.formats.registry import choose_timeline_format
from mien.media.source import has_video
from mien.review.analysis import analyze_recording
from mien.review.corrections import extract_edits
from mien.review.recording import Baseline, Recording, compute_digest
from mien.web.http_errors import HttpError
from mien.web.job import NDJSON_MEDIA_TYPE, Job, JobResponse, Task, build_json_response
from mien.web.routes.export import build_export_response
from mien.web.routes.review import WorkspaceDependency
from mien.web.schemas.review import AudioForm, NewBaseline, ReanalysisForm, StoredExportForm, UploadForm
from mien.web.schemas.timeline_upload import read_timeline, read_timelines
from mien.web.security import REVIEW_PREFIX
from mien.web.transcoding import write_playable_audio
from mien.web.uploads import get_upload_name, open_upload, read_turn_file
from mien.web.workspace import Workspace

_TIMELINE_SUFFIXES = (".json", ".jsonl", ".ndjson")

router = APIRouter(prefix=REVIEW_PREFIX, include_in_schema=False)


@router.post("/recordings")
async def add_recording(workspace: WorkspaceDependency) -> Response:
    """Store the analysis of an upload, or saved timelines. Known content is not analysed again."""
    return JobResponse(partial(_build_upload_task, workspace))


@router.post("/recordings/{digest}/analysis")
async def reanalyze_recording(digest: str, workspace: WorkspaceDependency) -> Response:
    """Analyse a stored recording again, keeping its edits."""
    return JobResponse(partial(_build_reanalysis_task, workspace, digest))


@router.post("/recordings/{digest}/attachment")
async def attach_file(digest: str, workspace: WorkspaceDependency) -> Response:
    """Check that an upload is this recording. A saved timeline is stored under the upload's digest."""
    return JobResponse(partial(_build_attachment_task, workspace, digest))


@router.post("/recordings/{digest}/audio")
async def transcode_audio(digest: str, workspace: WorkspaceDependency) -> Response:
    """Return the recording's audio as FLAC."""
    return JobResponse(partial(_build_transcoding_task, workspace, digest))


@router.post("/recordings/{digest}/export")
async def export_recording(digest: str, workspace: WorkspaceDependency) -> Response:
    """Return the corrected timeline in an output format."""
    return JobResponse(partial(_build_export_task, workspace, digest))


@router.get("/recordings/{digest}/media")
def get_media(digest: str, workspace: WorkspaceDependency) -> Response:
    """Return a file of the served directory, with support for range requests."""
    if (version := workspace.find_file(digest)) is None:
        raise HttpError(404, "the recording is not in the served directory")
    # Browsers detect the container. A type derived from the file name could make the file a document.
    return FileResponse(version.path, media_type="application/octet-stream")


def _parse_analysis_form[Form: ReanalysisForm](job: Job, schema: type[Form]) -> tuple[Form, list[UploadFile]]:
    """Return the validated form and the `baseline_file` uploads, and enable progress lines."""
    uploads = [value for name, value in job.fields if name == "baseline_file"]
    if not all(isinstance(upload, UploadFile) for upload in uploads):
        raise UsageError("baseline_file: must be an uploaded file")
    job.streams_progress = True
    return schema.parse_fields(field for field in job.fields if field[0] != "baseline_file"), uploads


def _build_upload_task(workspace: Workspace, job: Job) -> Task:
    """Validate the form, and return the task that stores the upload's results. It responds with their IDs."""
    form, baseline_uploads = _parse_analysis_form(job, UploadForm)
    name = get_upload_name(form.file)

    def store_upload() -> Response:
        if PurePosixPath(name).suffix.lower() in _TIMELINE_SUFFIXES:
            digests = _import_timelines(workspace, form.file)
            return build_json_response({"ids": digests, "has_audio": False}, NDJSON_MEDIA_TYPE)
        file = open_upload(form.file)
        digest = compute_digest(file)
        document = {"ids": [digest], "has_audio": True}
        recording = Recording.from_name(digest, name, "upload")
        if stored := workspace.store.find_recording(digest):
            recording = replace(stored, origin="upload")
            has_other_options = form.get_options() not in ({}, stored.options)
            has_other_inputs = bool(has_other_options or form.segments or form.baselines)
            document["has_ignored_options"] = has_other_inputs and not form.timeline
        elif form.timeline:
            recording = replace(
                recording,
                timeline=replace(read_timeline(form.timeline), file=name),
                has_video=has_video(file),
                options=form.get_options(),
                baselines=_add_baselines(recording, form.baselines),
            )
        else:
            recording = _run_analysis(recording, file, form, baseline_uploads, job)
        workspace.store.save_analysis(recording)
        return build_json_response(document, NDJSON_MEDIA_TYPE)

    return store_upload


def _import_timelines(workspace: Workspace, upload: UploadFile) -> list[str]:
    """Store each saved timeline of `upload` that is not stored yet, and return the digests of all."""
    digests = []
    timelines = read_timelines(upload)
    with workspace.store.open_transaction():
        for timeline in timelines:
            digests.append(hashlib.sha256(json.dumps(timeline.to_dict()).encode()).hexdigest())
            model_timeline, edits = extract_edits(timeline)
            workspace.store.save_analysis(Recording(digests[-1], model_timeline, "timeline", edits=edits))
    return digests


def _build_reanalysis_task(workspace: Workspace, digest: str, job: Job) -> Task:
    """Validate the form, and return the task that replaces the stored timeline."""
    form, baseline_uploads = _parse_analysis_form(job, ReanalysisForm)

    def store_analysis() -> Response:
        recording = workspace.store.load_recording(digest)
        with _open_content(workspace, digest, form.file) as file:
            recording = _run_analysis(recording, file, form, baseline_uploads, job)
        view = workspace.build_recording_view(workspace.store.save_analysis(recording))
        return build_json_response(view, NDJSON_MEDIA_TYPE)

    return store_analysis


def _run_analysis(
    recording: Recording, file: BinaryIO, form: ReanalysisForm, baseline_uploads: list[UploadFile], job: Job
) -> Recording:
    """Analyse `file` with the form's options, turn file and additional baselines."""
    turn_file = None if form.remove_segments else recording.turn_file
    if form.segments:
        turn_file = read_turn_file(form.segments)
    return analyze_recording(
        replace(recording, turn_file=turn_file, baselines=_add_baselines(recording, form.baselines)),
        file,
        job.service.get_model(form.model),
        options=form.get_options(),
        has_new_turn_file=turn_file != recording.turn_file,
        baseline_files={get_upload_name(upload): open_upload(upload) for upload in baseline_uploads},
        jobs=job.service.get_request_job_count(),
        max_seconds=job.service.limits.seconds,
        progress=job.report_progress,
    )


def _add_baselines(recording: Recording, additions: Sequence[NewBaseline]) -> tuple[Baseline, ...]:
    """Return the baselines of `recording` and `additions`, whose speaker names are converted to IDs."""
    baselines = list(recording.baselines)
    for addition in additions:
        speaker_id = addition.speaker
        if speaker_id is not None:
            speaker_ids = recording.edits.find_speaker_ids(speaker_id, recording.timeline.segments)
            speaker_id = speaker_ids[0] if speaker_ids else speaker_id
        if addition.file_name:
            baselines.append(Baseline(speaker_id, file_name=addition.file_name))
        elif time_range := parse_time_range(addition.range or ""):
            baselines.append(Baseline(speaker_id, *time_range))
        else:
            raise UsageError(f"baseline: must be a time range such as 0-8, got {addition.range!r}")
    return tuple(dict.fromkeys(baselines))


def _build_attachment_task(workspace: Workspace, digest: str, job: Job) -> Task:
    """Validate the form, and return the task that links the upload to the stored recording."""
    upload = UploadForm.parse_fields(job.fields).file

    def attach_upload() -> Response:
        store, file = workspace.store, open_upload(upload)
        recording, file_digest = store.load_recording(digest), compute_digest(file)
        if recording.origin == "timeline":
            is_video = has_video(file)
            with store.open_transaction():
                if stored := store.find_recording(file_digest):
                    cause = f"is already in the list as {stored.timeline.file}; open or delete that entry"
                    raise InputError(get_upload_name(upload), cause)
                store.change_digest(digest, file_digest)
                recording = store.update_recording(file_digest, origin="upload", has_video=is_video)
        elif file_digest != digest:
            raise InputError(get_upload_name(upload), f"has other content than {recording.timeline.file}")
        return build_json_response(workspace.build_recording_view(recording))

    return attach_upload


def _build_transcoding_task(workspace: Workspace, digest: str, job: Job) -> Task:
    """Validate the form, and return the task that converts the audio."""
    form = AudioForm.parse_fields(job.fields)

    def transcode_audio() -> Response:
        path = job.temporary_directory / "audio.flac"
        with _open_content(workspace, digest, form.file) as file:
            write_playable_audio(file, path, job.service.limits.seconds, job.report_progress)
        return FileResponse(path, media_type="audio/flac")

    return transcode_audio


def _build_export_task(workspace: Workspace, digest: str, job: Job) -> Task:
    """Validate the form, and return the task that writes the export."""
    form = StoredExportForm.parse_fields(job.fields)
    format = choose_timeline_format(None, form.format)

    def write_export() -> Response:
        timeline = workspace.store.load_recording(digest).corrected_timeline
        if format != "mp4":
            return build_export_response(timeline, format, job, None)
        with _open_content(workspace, digest, form.file) as file:
            return build_export_response(timeline, format, job, file)

    return write_export


@contextmanager
def _open_content(workspace: Workspace, digest: str, upload: UploadFile | None) -> Iterator[BinaryIO]:
    """Yield `upload`, which must have `digest`, or else the file in the served directory."""
    if upload is None:
        with workspace.open_file(digest) as file:
            yield file
    elif compute_digest(open_upload(upload)) == digest:
        yield open_upload(upload)
    else:
        raise InputError(get_upload_name(upload), "has other content than the stored recording")
