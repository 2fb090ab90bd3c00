"""Input sources (paths, binary file objects and arrays): naming, discovery and opening."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from mien.errors import InputError
from mien.media.headerless import HEADERLESS_FORMATS, HeaderlessFormat, get_headerless_format
from mien.media.streams import list_video_streams
from mien.storage.files import StrPath

if TYPE_CHECKING:
    from av.container import InputContainer

Source = StrPath | BinaryIO | np.ndarray

# Only self-contained formats. Playlists are excluded, since they reference other files and URLs.
_ALLOWED_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,dv,eac3,flac,flv,h264,hevc,ivf,matroska,mov,mp3,mpeg,mpegts,"
    "mxf,nistsphere,nut,ogg,rm,w64,wav,wv,yuv4mpegpipe"
)
_SUFFIXES = (
    "3gp aac ac3 aif aifc aiff amr ape au avi caf flac flv m2ts m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg "
    "mpg mts mxf oga ogg ogv opus sph w64 wav wave webm wma wmv wv"
)
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split()).union(HEADERLESS_FORMATS)
_CONTAINER_SIGNATURES = (
    b"RIFF",
    b"RF64",
    b"fLaC",
    b"FORM",
    b"OggS",
    b"ID3",
    b"\x1aE\xdf\xa3",
    b".snd",
    b"NIST_1A",
)
_MP3_SYNC_WORDS = (b"\xff\xfb", b"\xff\xf3")  # also frequent in mu-law silence
_MAX_LISTED_PATHS = 5


def get_source_name(source: Source) -> str:
    """Return the name of `source` for messages: its path, `<array>` or `<stream>`."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, np.ndarray):
        return "<array>"
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "<stream>"


@dataclass(frozen=True)
class PathScan:
    """The result of `scan_paths`.

    Attributes
    ----------
    recordings : list of str
        The given paths, with each directory replaced by its sorted recordings.
    warnings : list of str
        One line per directory and reason for which entries were skipped. Each starts with the directory.
    """

    recordings: list[str]
    warnings: list[str]


def scan_paths(paths: Iterable[StrPath]) -> PathScan:
    """Find the recordings in `paths`, searching directories recursively and ignoring hidden entries.

    A directory without recordings stays in the list, so that opening it raises like any other bad input.
    """
    recordings: list[str] = []
    warnings: list[str] = []
    for path in paths:
        scan = _scan_directory(Path(path)) if Path(path).is_dir() else PathScan([], [])
        recordings += scan.recordings or [os.fspath(path)]
        warnings += scan.warnings
    return PathScan(recordings, warnings)


def expand_paths(paths: Iterable[StrPath]) -> list[str]:
    """Return the recordings that `scan_paths` finds, without its warnings."""
    return scan_paths(paths).recordings


def _scan_directory(directory: Path) -> PathScan:
    """Classify the entries under `directory` as recordings or as skipped."""
    recordings, other_files, links = [], [], []
    errors: list[OSError] = []
    for parent, subdirectories, filenames in directory.walk(on_error=errors.append):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        for path in (parent / name for name in filenames if not name.startswith(".")):
            if path.is_dir():  # following a symbolic link could loop
                links.append(path)
            elif is_recording(path):
                recordings.append(str(path))
            else:
                other_files.append(path)
    skipped_paths = {
        "not recognized as audio or video": other_files,
        "symbolic link to a directory": links,
        "unreadable directory": [Path(error.filename) for error in errors],
    }
    warnings = [
        _describe_skipped_paths(directory, paths, reason) for reason, paths in skipped_paths.items() if paths
    ]
    return PathScan(sorted(recordings), warnings)


def _describe_skipped_paths(directory: Path, paths: list[Path], reason: str) -> str:
    """Build a one-line warning. Rare extensions come first, so that sidecar files do not hide them."""
    suffix_counts = Counter(path.suffix for path in paths)
    paths = sorted(paths, key=lambda path: (suffix_counts[path.suffix], path))
    listing = ", ".join(str(path.relative_to(directory)) for path in paths[:_MAX_LISTED_PATHS])
    if len(paths) > _MAX_LISTED_PATHS:
        listing += f" and {len(paths) - _MAX_LISTED_PATHS} more"
    noun = "file" if len(paths) == 1 else "files"
    return f"{directory}: skipped {len(paths)} {noun} ({reason}): {listing}"


def is_recording(path: Path) -> bool:
    """Return whether the extension or the first bytes of the file at `path` are those of audio or video."""
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        header = file.read(12)
    return _has_container_signature(header) or header.startswith(_MP3_SYNC_WORDS)


def _has_container_signature(header: bytes) -> bool:
    """Return whether `header`, the first 12 bytes of a file, starts a media container."""
    is_image = header[8:] in (b"WEBP", b"heic", b"avif", b"mif1")
    return not is_image and (header.startswith(_CONTAINER_SIGNATURES) or header[4:8] == b"ftyp")


@contextmanager
def open_binary(source: StrPath | BinaryIO) -> Iterator[BinaryIO]:
    """Open `source` for binary reading. A caller's file object is rewound if seekable, and left open."""
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read") or hasattr(source, "encoding"):
            raise InputError(
                get_source_name(source),
                "source must be a path, a file opened as binary or a NumPy array, "
                f"got {type(source).__name__}",
            )
        if can_seek(source):
            source.seek(0)
        yield source
        return
    if Path(source).is_dir():
        has_recordings = bool(_scan_directory(Path(source)).recordings)
        raise InputError(source, "is a directory" if has_recordings else "contains no recordings")
    try:
        file = Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError.from_os_error(source, error) from error
    with file:
        yield file


def can_seek(file: Any) -> bool:
    """Return whether `file` is a seekable file object."""
    return hasattr(file, "seekable") and bool(file.seekable())


def is_pipe(source: Source) -> bool:
    """Return whether `source` can be read only once."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_fifo() or Path(source).is_char_device()
    return not isinstance(source, np.ndarray) and not can_seek(source)


def has_video(source: Source) -> bool:
    """Return whether `source` is seekable and has a video stream other than cover art."""
    if isinstance(source, np.ndarray) or is_pipe(source):
        return False
    with open_binary(source) as file:
        header = file.read(12)
        if not header or header.startswith((b"fLaC", b"FORM", b"ID3")) or header[8:] == b"WAVE":
            return False
        with open_container(file, get_source_name(source)) as container:
            return bool(list_video_streams(container))


class _AnonymousReader:
    """Hides the filename so that FFmpeg probes the content, and lets pipe reads return partial data."""

    def __init__(self, file: BinaryIO) -> None:
        self.read = getattr(file, "read1", file.read)
        if can_seek(file):
            self.seek, self.tell = file.seek, file.tell


def open_container(file: BinaryIO, name: str, demuxer: str | None = None) -> InputContainer:
    """Open `file` as a media container, with FFmpeg's access to other files and URLs disabled.

    Unless `demuxer` is given, the content determines the format. Only headerless telephony audio is
    identified by the extension of `name`.
    """
    import av

    options = {"format_whitelist": _ALLOWED_FORMATS, "protocol_whitelist": "none"}
    if demuxer is None and (headerless_format := _detect_headerless_format(file, name)):
        demuxer = headerless_format.demuxer
        options |= {"format_whitelist": demuxer} | headerless_format.options
    if can_seek(file):
        file.seek(0)
    else:
        options |= {"analyzeduration": "100000", "probesize": "4096", "max_probe_packets": "1"}
    try:
        container: InputContainer = av.open(_AnonymousReader(file), "r", demuxer, container_options=options)
    except (av.FFmpegError, OSError) as error:
        raise InputError(name, "not audio or video, or too damaged to open") from error
    return container


def _detect_headerless_format(file: BinaryIO, name: str) -> HeaderlessFormat | None:
    """Return the format that the extension of `name` implies, unless `file` has a container's header."""
    headerless_format = get_headerless_format(name)
    if headerless_format and can_seek(file):
        file.seek(0)
        if _has_container_signature(file.read(12)):
            return None
    return headerless_format
