"""Access to the recordings in a served directory, and to nothing outside it."""

from pathlib import Path
from typing import BinaryIO

from mien.errors import InputError, describe_os_error
from mien.media.source import is_recording
from mien.review.store import FileVersion


class RecordingDirectory:
    """A directory of recordings. A symbolic link is followed only to a file within it.

    Parameters
    ----------
    path : Path
        An existing directory.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(path, "is not a directory" if path.exists() else "no such directory")
        self.root = path.resolve()

    def get_name(self, path: Path) -> str:
        """Return the display name of a file: its path relative to the directory."""
        return path.relative_to(self.root).as_posix()

    def list_files(self) -> tuple[list[FileVersion], list[str]]:
        """Search recursively, ignoring hidden entries. Return the sorted recordings, and warnings."""
        versions = []
        errors: list[OSError] = []
        skipped_count = 0
        for parent, subdirectories, file_names in self.root.walk(on_error=errors.append):
            subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
            for path in (parent / name for name in file_names if not name.startswith(".")):
                if (version := self._read_version(path)) and is_recording(path):
                    versions.append(version)
                else:
                    skipped_count += 1
        warnings = [f"{error.filename}: {describe_os_error(error)}" for error in errors]
        if skipped_count:
            warnings.append(
                f"skipped {skipped_count} {'file' if skipped_count == 1 else 'files'}: "
                "not audio or video, or a symbolic link to a directory or to a file elsewhere"
            )
        return sorted(versions), warnings

    def is_unchanged(self, version: FileVersion) -> bool:
        """Return whether the file is still in the directory, with the same size and modification time."""
        return self._read_version(version.path) == version

    def open_file(self, version: FileVersion) -> BinaryIO:
        """Open a listed file, or raise `InputError` if it has changed since."""
        name = self.get_name(version.path)
        if not self.is_unchanged(version):
            raise InputError(name, "has changed or was removed; scan the directory again")
        try:
            return version.path.open("rb")
        except OSError as error:
            raise InputError.from_os_error(name, error) from error

    def _read_version(self, path: Path) -> FileVersion | None:
        """Return the current version of `path`, or None unless it is a regular file within the directory."""
        try:
            if not (path.resolve().is_relative_to(self.root) and path.is_file()):
                return None
            status = path.stat()
        except OSError:
            return None
        return FileVersion(path, status.st_size, status.st_mtime_ns)
