"""The ELAN annotation format (EAF) writer."""

from pathlib import Path

from mien.formats.tiers import build_tiers
from mien.timeline.timeline import Timeline


def write_eaf(timeline: Timeline, path: Path, destination: Path) -> None:
    """Write `timeline` as an EAF document, linked to its recording if that file exists.

    The relative link starts from `destination`, the final path of the temporary file `path`.
    """
    from pympi import Eaf

    document = Eaf(author="mien")
    document.remove_tier("default")
    if (recording := Path(timeline.file)).is_file():
        mime_type = "audio/x-wav" if recording.suffix.lower() == ".wav" else "unknown"
        document.add_linked_file(
            recording.resolve().as_uri(), _build_relative_url(recording, destination), mime_type
        )
    for tier_name, intervals in build_tiers(timeline).items():
        document.add_tier(tier_name)
        for interval in intervals:
            document.add_annotation(tier_name, *interval)
    path.unlink(missing_ok=True)  # pympi would keep an existing file as a backup
    document.to_file(str(path))


def _build_relative_url(recording: Path, destination: Path) -> str | None:
    """Build the URL of `recording` relative to the document, or None if it is on another drive."""
    target, directory = recording.resolve(), destination.resolve().parent
    if target.drive != directory.drive:
        return None
    relative_path = target.relative_to(directory, walk_up=True).as_posix()
    return relative_path if relative_path.startswith("../") else f"./{relative_path}"
