"""The SQLite database of recordings, keyed by content digest. Every change is committed before it returns."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mien.errors import MienError, describe_os_error
from mien.formats.json import parse_timeline
from mien.review.corrections import Correction, Edits, SegmentKey
from mien.review.recording import Baseline, Recording
from mien.review.turn_file import TurnFile
from mien.storage.cache import get_cache_directory

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"mien")
_MAX_UNDO_STEPS = 100
_WAVEFORM_DTYPE = "<f4"
_DIGEST_COLUMN = "digest TEXT NOT NULL REFERENCES recordings ON UPDATE CASCADE ON DELETE CASCADE"
# Paths are BLOBs, because a file name need not be valid UTF-8. `overview` caches `Recording.build_overview`,
# and precedes the large columns so that listing does not read them.
_SCHEMA_STATEMENTS = (
    """CREATE TABLE recordings (
        digest TEXT PRIMARY KEY, origin TEXT NOT NULL, overview TEXT NOT NULL, is_reviewed INTEGER NOT NULL,
        path BLOB, has_video INTEGER NOT NULL, options TEXT NOT NULL, baselines TEXT NOT NULL,
        edits TEXT NOT NULL, turn_file_name TEXT, turn_file BLOB, timeline TEXT NOT NULL,
        waveform BLOB NOT NULL
    )""",
    f"CREATE TABLE undo_steps (id INTEGER PRIMARY KEY, {_DIGEST_COLUMN}, edits TEXT NOT NULL)",
    "CREATE INDEX undo_steps_by_digest ON undo_steps (digest)",
    """CREATE TABLE file_digests (
        path BLOB PRIMARY KEY, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, digest TEXT NOT NULL
    )""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


class DatabaseError(MienError):
    """The database cannot be opened, read or written."""


class RecordingNotFoundError(MienError):
    """No stored recording has the requested digest."""


class FileVersion(NamedTuple):
    """A file's absolute path, size in bytes and modification time, under which its digest is cached."""

    path: Path
    size: int
    modified_ns: int


def get_default_database_path() -> Path:
    """Return the database's path in MIEN_HOME, or else in the platform's user data directory."""
    from platformdirs import user_data_path

    directory = get_cache_directory() if os.environ.get("MIEN_HOME") else user_data_path("mien")
    return directory / "review.sqlite"


class ReviewStore:
    """The stored recordings. It is thread-safe, and several processes can share one file.

    Parameters
    ----------
    path : Path
        The database file. It is opened, or created, on first use.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def close(self) -> None:
        """Close the database file."""
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    @contextmanager
    def open_transaction(self) -> Iterator[sqlite3.Connection]:
        """Make the calls within the block atomic. A nested block joins the outer transaction."""
        with self._lock:
            try:
                connection = self._connection = self._connection or _open_database(self.path)
                if connection.in_transaction:
                    yield connection
                    return
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
            except (sqlite3.Error, OSError) as error:
                cause = describe_os_error(error) if isinstance(error, OSError) else error
                raise DatabaseError(f"{self.path}: cannot be used as the database: {cause}") from error

    def find_recording(self, digest: str) -> Recording | None:
        """Return the recording with `digest`, or None."""
        with self.open_transaction() as connection:
            row = connection.execute(
                "SELECT *, EXISTS (SELECT 1 FROM undo_steps WHERE digest = :digest) AS can_undo "
                "FROM recordings WHERE digest = :digest",
                {"digest": digest},
            ).fetchone()
        return None if row is None else _parse_recording(row, self.path)

    def load_recording(self, digest: str) -> Recording:
        """Return the recording with `digest`, or raise `RecordingNotFoundError`."""
        if (recording := self.find_recording(digest)) is None:
            raise RecordingNotFoundError("the recording is not in the database; it may have been deleted")
        return recording

    def list_overviews(self) -> dict[str, dict[str, Any]]:
        """Return each recording's `origin` and `Recording.build_overview` values, by digest."""
        with self.open_transaction() as connection:
            rows = connection.execute("SELECT digest, origin, overview FROM recordings").fetchall()
        return {digest: json.loads(overview) | {"origin": origin} for digest, origin, overview in rows}

    def save_analysis(self, recording: Recording) -> Recording:
        """Store `recording`. An existing entry keeps its edits, which can change during an analysis."""
        with self.open_transaction():
            if stored := self.find_recording(recording.digest):
                recording = replace(recording, edits=stored.edits, is_reviewed=stored.is_reviewed)
            return self._write_recording(recording)

    def update_recording(self, digest: str, **changes: Any) -> Recording:
        """Set the given attributes of a `Recording`."""
        with self.open_transaction():
            return self._write_recording(replace(self.load_recording(digest), **changes))

    def update_edits(self, digest: str, build_edits: Callable[[Recording], Edits]) -> Recording:
        """Replace a recording's edits with the result of `build_edits`, as one step of `undo_edit`."""
        with self.open_transaction() as connection:
            recording = self.load_recording(digest)
            if (edits := build_edits(recording)) == recording.edits:
                return recording
            connection.execute(
                "INSERT INTO undo_steps (digest, edits) VALUES (?, ?)",
                (digest, _serialize_edits(recording.edits)),
            )
            connection.execute(
                "DELETE FROM undo_steps WHERE id IN "
                "(SELECT id FROM undo_steps WHERE digest = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (digest, _MAX_UNDO_STEPS),
            )
            return self._write_recording(replace(recording, edits=edits))

    def undo_edit(self, digest: str) -> Recording:
        """Restore the edits from before the last `update_edits`, if any."""
        with self.open_transaction() as connection:
            step = connection.execute(
                "SELECT id, edits FROM undo_steps WHERE digest = ? ORDER BY id DESC LIMIT 1", (digest,)
            ).fetchone()
            if step is None:
                return self.load_recording(digest)
            connection.execute("DELETE FROM undo_steps WHERE id = ?", (step["id"],))
            return self.update_recording(digest, edits=_parse_edits(step["edits"]))

    def change_digest(self, digest: str, new_digest: str) -> None:
        """Move a recording and its undo steps to `new_digest`, which must not be stored yet."""
        with self.open_transaction() as connection:
            connection.execute("UPDATE recordings SET digest = ? WHERE digest = ?", (new_digest, digest))

    def delete_recording(self, digest: str) -> None:
        """Delete everything that is stored for `digest`."""
        with self.open_transaction() as connection:
            connection.execute("DELETE FROM recordings WHERE digest = ?", (digest,))
            connection.execute("DELETE FROM file_digests WHERE digest = ?", (digest,))

    def load_file_digests(self) -> dict[FileVersion, str]:
        """Return the cached digests of the files whose recording is stored."""
        with self.open_transaction() as connection:
            rows = connection.execute(
                "SELECT path, size, modified_ns, digest FROM file_digests "
                "WHERE digest IN (SELECT digest FROM recordings)"
            ).fetchall()
        return {
            FileVersion(Path(os.fsdecode(path)), size, modified_ns): digest
            for path, size, modified_ns, digest in rows
        }

    def save_file_digest(self, version: FileVersion, digest: str) -> None:
        """Cache the digest of a file, so that it is not read again while it is unchanged."""
        with self.open_transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO file_digests VALUES (?, ?, ?, ?)",
                (os.fsencode(version.path), version.size, version.modified_ns, digest),
            )

    def _write_recording(self, recording: Recording) -> Recording:
        """Insert or update the row of `recording`, and return it as stored, with rounded times and scores."""
        values = _serialize_recording(recording)
        placeholders = ", ".join(f":{column}" for column in values)
        assignments = ", ".join(f"{column} = :{column}" for column in values)
        with self.open_transaction() as connection:
            connection.execute(
                f"INSERT INTO recordings ({', '.join(values)}) VALUES ({placeholders}) "
                f"ON CONFLICT (digest) DO UPDATE SET {assignments}",
                values,
            )
            return self.load_recording(recording.digest)


def _open_database(path: Path) -> sqlite3.Connection:
    """Open the database, creating its schema in an empty file. Reject any other application or version."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # other users of the machine have no token
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if connection.execute("SELECT 1 FROM sqlite_schema").fetchone() is None:
                for statement in _SCHEMA_STATEMENTS:
                    connection.execute(statement)
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise DatabaseError(f"{path}: is the database of another application; choose another --database")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise DatabaseError(f"{path}: has the newer schema version {version}; upgrade mien to open it")
    except BaseException:
        connection.close()
        raise
    return connection


def _serialize_recording(recording: Recording) -> dict[str, Any]:
    """Convert `recording` to the columns of its row."""
    turn_file_name, turn_file = recording.turn_file or (None, None)
    timeline_document = {**recording.timeline.to_dict(), "summary": None}  # derived when it is loaded
    return {
        "digest": recording.digest,
        "origin": recording.origin,
        "overview": json.dumps(recording.build_overview()),
        "is_reviewed": recording.is_reviewed,
        "path": recording.path and os.fsencode(recording.path),
        "has_video": recording.has_video,
        "options": json.dumps(recording.options),
        "baselines": json.dumps([baseline._asdict() for baseline in recording.baselines]),
        "edits": _serialize_edits(recording.edits),
        "turn_file_name": turn_file_name,
        "turn_file": turn_file,
        "timeline": json.dumps(timeline_document),
        "waveform": recording.timeline.waveform.astype(_WAVEFORM_DTYPE).tobytes(),
    }


def _parse_recording(row: sqlite3.Row, database_path: Path) -> Recording:
    """Convert a row of `recordings`, with the additional column `can_undo`, to a `Recording`."""
    timeline = parse_timeline(json.loads(row["timeline"]), str(database_path))
    return Recording(
        digest=row["digest"],
        timeline=replace(timeline, waveform=np.frombuffer(row["waveform"], _WAVEFORM_DTYPE)),
        origin=row["origin"],
        path=row["path"] and os.fsdecode(row["path"]),
        has_video=bool(row["has_video"]),
        options=json.loads(row["options"]),
        turn_file=row["turn_file_name"] and TurnFile(row["turn_file_name"], row["turn_file"]),
        baselines=tuple(Baseline(**fields) for fields in json.loads(row["baselines"])),
        edits=_parse_edits(row["edits"]),
        is_reviewed=bool(row["is_reviewed"]),
        can_undo=bool(row["can_undo"]),
    )


def _serialize_edits(edits: Edits) -> str:
    """Convert `edits` to JSON, with one object per corrected segment."""
    corrections = [key._asdict() | correction._asdict() for key, correction in edits.corrections.items()]
    return json.dumps({"corrections": corrections, "speaker_names": edits.speaker_names})


def _parse_edits(text: str) -> Edits:
    """Parse the result of `_serialize_edits`."""
    document = json.loads(text)
    corrections = {}
    for entry in document["corrections"]:
        key = SegmentKey(entry["track"], entry["start"], entry["end"])
        corrections[key] = Correction(entry["label"], entry["speaker_id"])
    return Edits(corrections, document["speaker_names"])
