"""The recordings that the page lists: those of the served directory, and the uploaded ones."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

from mien.formats.html import build_view
from mien.review.directory import RecordingDirectory
from mien.review.recording import Baseline, Recording
from mien.review.store import FileVersion, ReviewStore
from mien.web.directory_queue import DirectoryQueue
from mien.web.http_errors import HttpError
from mien.web.service import Service


class Workspace:
    """The state of the routes under `/v1/review/`.

    Parameters
    ----------
    service : Service
    database_path : Path
        The SQLite file, which is created on first use.
    directory : RecordingDirectory, optional
        A directory whose recordings `queue.scan_directory` analyses.
    """

    def __init__(
        self, service: Service, database_path: Path, directory: RecordingDirectory | None = None
    ) -> None:
        self.store = ReviewStore(database_path)
        self.queue = DirectoryQueue(directory, self.store, service) if directory else None

    def close(self) -> None:
        """Stop the background analyses, and close the database."""
        if self.queue:
            self.queue.close()
        self.store.close()

    def list_rows(self) -> list[dict[str, Any]]:
        """Return the rows of the list. With a directory, the recordings of other directories are omitted."""
        overviews = self.store.list_overviews()
        rows, listed_digests = [], set()
        if self.queue:
            for entry in self.queue.entries:
                overview = overviews.get(entry.digest or "", {})
                name = self.queue.directory.get_name(entry.version.path)
                status = {"state": entry.state, "progress": entry.progress, "error": entry.error}
                rows.append(overview | status | {"id": entry.digest if overview else None, "name": name})
                listed_digests.add(entry.digest)
        for digest, overview in overviews.items():
            if digest not in listed_digests and not (self.queue and overview["origin"] == "directory"):
                rows.append(overview | {"id": digest, "state": "done"})
        return rows

    def find_file(self, digest: str) -> FileVersion | None:
        """Return the file of the served directory whose content has `digest`, or None."""
        return self.queue.find_file(digest) if self.queue else None

    def open_file(self, digest: str) -> AbstractContextManager[BinaryIO]:
        """Open the file of the served directory whose content has `digest`, or raise a 409 error."""
        if not self.queue or not (version := self.queue.find_file(digest)):
            raise HttpError(409, "the server does not have this recording's audio; attach its file first")
        return self.queue.directory.open_file(version)

    def build_recording_view(self, recording: Recording) -> dict[str, Any]:
        """Build the page's view model: that of the corrected timeline, and the state of its review."""
        return build_view(recording.corrected_timeline) | {
            "id": recording.digest,
            "origin": recording.origin,
            "has_video": recording.has_video,
            "is_in_directory": self.find_file(recording.digest) is not None,
            "options": recording.options,
            "turn_file_name": recording.turn_file and recording.turn_file.name,
            "baselines": [_serialize_baseline(baseline, recording) for baseline in recording.baselines],
            "unmatched_label_count": recording.edits.count_unmatched_labels(recording.timeline.segments),
            "is_reviewed": recording.is_reviewed,
            "can_undo": recording.can_undo,
        }


def _serialize_baseline(baseline: Baseline, recording: Recording) -> dict[str, Any]:
    """Convert `baseline` to JSON values, with its speaker's display name."""
    document = baseline._asdict()
    speaker_id = document.pop("speaker_id")
    speaker = None if speaker_id is None else recording.edits.get_speaker_name(speaker_id)
    return document | {"speaker": speaker}
