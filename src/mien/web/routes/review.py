"""The page's routes for listing, reading, editing and deleting stored recordings."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from mien.analysis.analyzer import Analyzer
from mien.formats.palette import assign_colors
from mien.review.corrections import Edits
from mien.review.manifest import format_manifest, select_training_segments
from mien.review.recording import Recording
from mien.web.http_errors import HttpError
from mien.web.job import build_attachment_headers, build_json_response
from mien.web.schemas.review import ReviewState, ScanRequest, SegmentEdit
from mien.web.security import REVIEW_PREFIX
from mien.web.workspace import Workspace

router = APIRouter(prefix=REVIEW_PREFIX, include_in_schema=False)


async def get_workspace(request: Request) -> Workspace:
    """Return the application's workspace."""
    return request.app.state.workspace


WorkspaceDependency = Annotated[Workspace, Depends(get_workspace)]


@router.get("/recordings")
def list_recordings(workspace: WorkspaceDependency) -> Response:
    """Return the rows of the list, with the progress of the directory's files."""
    rows, queue = workspace.list_rows(), workspace.queue
    document = {
        "directory": queue and str(queue.directory.root),
        "warnings": queue.warnings if queue else [],
        "colors": assign_colors(row["emotion"] for row in rows if row.get("emotion")),
        "rows": rows,
    }
    return build_json_response(document)


@router.post("/scan", status_code=204)
def scan_directory(scan: ScanRequest, request: Request, workspace: WorkspaceDependency) -> None:
    """Scan the served directory again."""
    if not workspace.queue:
        raise HttpError(409, "the server has no directory; start it with mien serve DIRECTORY")
    options = None
    if scan.options is not None:
        options = scan.options.get_options()
        # An invalid option is reported once, instead of for every file.
        Analyzer(**options | {"model": request.app.state.service.get_model(scan.options.model)})
    workspace.queue.scan_directory(options)


@router.get("/manifest")
def download_manifest(workspace: WorkspaceDependency) -> Response:
    """Return one training manifest of the labelled segments of all listed recordings."""
    rows = sorted(workspace.list_rows(), key=lambda row: row["name"])
    digests = dict.fromkeys(row["id"] for row in rows if row.get("correction_count"))
    timelines = [select_training_segments(workspace.store.load_recording(digest)) for digest in digests]
    content = format_manifest(timelines).encode(errors="backslashreplace")
    return Response(content, media_type="text/csv", headers=build_attachment_headers("corrections.csv"))


@router.get("/recordings/{digest}")
def get_recording(digest: str, workspace: WorkspaceDependency) -> Response:
    """Return a recording's view model."""
    return _build_view_response(workspace, workspace.store.load_recording(digest))


@router.delete("/recordings/{digest}", status_code=204)
def delete_recording(digest: str, workspace: WorkspaceDependency) -> None:
    """Delete a recording's entry. A file of the served directory is not deleted."""
    workspace.store.delete_recording(digest)
    if workspace.queue:
        workspace.queue.remove_entries(digest)


@router.post("/recordings/{digest}/edits")
def edit_recording(digest: str, edit: SegmentEdit, workspace: WorkspaceDependency) -> Response:
    """Store one edit."""
    return _build_view_response(workspace, workspace.store.update_edits(digest, partial(_apply_edit, edit)))


@router.post("/recordings/{digest}/undo")
def undo_edit(digest: str, workspace: WorkspaceDependency) -> Response:
    """Revert the last edit."""
    return _build_view_response(workspace, workspace.store.undo_edit(digest))


@router.put("/recordings/{digest}/state")
def set_review_state(digest: str, state: ReviewState, workspace: WorkspaceDependency) -> Response:
    """Mark a recording as reviewed, or remove that mark."""
    recording = workspace.store.update_recording(digest, is_reviewed=state.is_reviewed)
    return _build_view_response(workspace, recording)


@router.delete("/recordings/{digest}/baselines/{index}")
def delete_baseline(digest: str, index: int, workspace: WorkspaceDependency) -> Response:
    """Remove a baseline. The scores change at the next analysis."""
    with workspace.store.open_transaction():
        baselines = workspace.store.load_recording(digest).baselines
        remaining = tuple(baseline for position, baseline in enumerate(baselines) if position != index)
        recording = workspace.store.update_recording(digest, baselines=remaining)
    return _build_view_response(workspace, recording)


def _build_view_response(workspace: Workspace, recording: Recording) -> Response:
    """Build the response with the view model of `recording`."""
    return build_json_response(workspace.build_recording_view(recording))


def _apply_edit(edit: SegmentEdit, recording: Recording) -> Edits:
    """Return the edits of `recording` after `edit`, or raise a 409 error if its segment no longer exists."""
    segments, value = recording.timeline.segments, edit.value.strip()
    segment = segments[edit.index] if edit.index < len(segments) else None
    if segment is None or (segment.start, segment.end) != (edit.start, edit.end):
        raise HttpError(409, "the recording was analysed again, so this edit was not saved; reload the page")
    match edit.action:
        case "set_label":
            return recording.edits.set_label(segment, value.lower() or None)
        case "rename_speaker":
            return recording.edits.rename_speaker(segment, value, segments)
        case "assign_speaker":
            return recording.edits.assign_speaker(segment, value, segments)
