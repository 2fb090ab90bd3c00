"""Background analysis of the recordings in a served directory."""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Literal

from mien.errors import MienError
from mien.review.analysis import analyze_recording
from mien.review.directory import RecordingDirectory
from mien.review.recording import Recording, compute_digest
from mien.review.store import FileVersion, ReviewStore
from mien.runtime.parallel import ContextThreadPoolExecutor
from mien.web.http_errors import serialize_error
from mien.web.job import JobCancelledError
from mien.web.service import Service

_logger = logging.getLogger(__name__)


@dataclass
class QueueEntry:
    """One file of the directory. `progress` is the analysed fraction; `digest` is set when it is stored."""

    version: FileVersion
    state: Literal["queued", "running", "done", "failed"] = "queued"
    progress: float = 0.0
    digest: str | None = None
    error: str | None = None


class DirectoryQueue:
    """Analyses the files whose content is not stored yet, and maps digests back to files.

    Attributes
    ----------
    directory : RecordingDirectory
    entries : list of QueueEntry
        The files of the last scan.
    warnings : list of str
        What the last scan skipped.
    """

    def __init__(self, directory: RecordingDirectory, store: ReviewStore, service: Service) -> None:
        self.directory = directory
        self.entries: list[QueueEntry] = []
        self.warnings: list[str] = []
        self._store, self._service = store, service
        self._executor = ContextThreadPoolExecutor(service.jobs)
        self._scan_lock = threading.Lock()
        self._cancellation = threading.Event()

    def scan_directory(self, options: Mapping[str, Any] | None = None) -> None:
        """Queue the new and changed files. With `options`, analyse every file again, keeping its edits."""
        with self._scan_lock:
            versions, self.warnings = self.directory.list_files()
            digests = self._store.load_file_digests()
            self._cancellation.set()
            self._cancellation = threading.Event()
            entries = [QueueEntry(version, digest=digests.get(version)) for version in versions]
            pending_entries = []
            for entry in entries:
                if entry.digest and options is None:
                    entry.state = "done"
                else:
                    pending_entries.append(entry)
            self.entries = entries
            for entry in pending_entries:
                jobs = max(1, self._service.jobs // len(pending_entries))
                self._executor.submit(self._run_entry, entry, options, jobs, self._cancellation)

    def close(self) -> None:
        """Cancel the analyses, and wait for their threads."""
        self._cancellation.set()
        self._executor.shutdown(cancel_futures=True)

    def find_file(self, digest: str) -> FileVersion | None:
        """Return an unchanged file of the directory whose content has `digest`, or None."""
        for entry in self.entries:
            if entry.digest == digest and self.directory.is_unchanged(entry.version):
                return entry.version
        return None

    def remove_entries(self, digest: str) -> None:
        """Omit the files with `digest` until the next scan."""
        self.entries = [entry for entry in self.entries if entry.digest != digest]

    def _run_entry(
        self, entry: QueueEntry, options: Mapping[str, Any] | None, jobs: int, cancellation: threading.Event
    ) -> None:
        """Analyse and store one file, and record the outcome in `entry`."""

        def report_progress(processed_seconds: float, total_seconds: float | None) -> None:
            if cancellation.is_set():
                raise JobCancelledError
            entry.progress = min(1.0, processed_seconds / total_seconds) if total_seconds else 0.0

        try:
            report_progress(0, None)
            entry.state = "running"
            with self.directory.open_file(entry.version) as file:
                recording, is_stored = self._build_recording(entry.version, file)
                if options is not None or not is_stored:
                    recording = analyze_recording(
                        recording,
                        file,
                        self._service.get_model((options or {}).get("model")),
                        options=options or {},
                        jobs=jobs,
                        max_seconds=self._service.limits.seconds,
                        progress=report_progress,
                    )
            with self._store.open_transaction():
                self._store.save_analysis(recording)
                self._store.save_file_digest(entry.version, recording.digest)
            entry.digest, entry.state = recording.digest, "done"
        except JobCancelledError:
            pass
        except MienError as error:
            entry.error, entry.state = serialize_error(error)["error"], "failed"
        except Exception:  # the executor would discard it, and the entry would never finish
            _logger.exception("%s: the analysis failed", entry.version.path)
            entry.error, entry.state = "internal error; see the server's standard error", "failed"

    def _build_recording(self, version: FileVersion, file: BinaryIO) -> tuple[Recording, bool]:
        """Return the recording of `file`, with its current name, and whether it is stored."""
        digest, name = compute_digest(file), self.directory.get_name(version.path)
        stored = self._store.find_recording(digest)
        recording = stored or Recording.from_name(digest, name, "directory")
        timeline = replace(recording.timeline, file=name)
        return replace(recording, timeline=timeline, path=str(version.path)), stored is not None
