"""Lookup of the phone label or landmark file that belongs to a recording."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mien.errors import InputError, UsageError
from mien.storage.files import StrPath


class SidecarIndex:
    """An index of sidecar files by case-insensitive stem.

    Parameters
    ----------
    path : str or os.PathLike
        A directory, which is searched recursively, or the sidecar file of a single recording.
    suffixes : sequence of str
        Lowercase suffixes to index, in order of preference.
    recording_count : int
        Number of recordings. More than one requires a directory.
    """

    def __init__(self, path: StrPath, suffixes: Sequence[str], recording_count: int) -> None:
        self.path = Path(path)
        self._suffixes = suffixes
        self._paths_by_stem: dict[str, list[Path]] = defaultdict(list)
        if not self.path.exists():
            raise InputError(path, "no such file or directory")
        if self.path.is_dir():
            for sidecar_path in self.path.rglob("*"):
                if sidecar_path.suffix.lower() in suffixes:
                    self._paths_by_stem[sidecar_path.stem.casefold()].append(sidecar_path)
        elif recording_count > 1:
            raise UsageError(f"{path}: expected a directory for {recording_count} recordings, got a file")

    def find_file(self, recording_name: str) -> Path | None:
        """Return the sidecar file of a recording, or None if there is none.

        Among files with the recording's stem, the one with the most matching parent directory names is
        selected, and then the one with the preferred suffix. A tie raises `InputError`.
        """
        if not self.path.is_dir():
            return self.path
        recording_path = Path(recording_name)

        def compute_rank(path: Path) -> tuple[int, int]:
            return -_count_matching_parents(recording_path, path), self._suffixes.index(path.suffix.lower())

        candidates = sorted(self._paths_by_stem.get(recording_path.stem.casefold(), []), key=compute_rank)
        if len(candidates) > 1 and compute_rank(candidates[0]) == compute_rank(candidates[1]):
            raise InputError(
                recording_name, f"ambiguous sidecar file: both {candidates[0]} and {candidates[1]} match"
            )
        return candidates[0] if candidates else None


def _count_matching_parents(first_path: Path, second_path: Path) -> int:
    """Count the consecutive parent directories with equal names, starting from the innermost."""
    match_count = 0
    for first, second in zip(first_path.absolute().parents, second_path.absolute().parents, strict=False):
        if first.name != second.name:
            break
        match_count += 1
    return match_count
