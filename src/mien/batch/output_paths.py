"""The paths of one output file per recording."""

import os
from collections.abc import Iterable
from pathlib import Path

from mien.storage.files import validate_output_directory, validate_output_path


def build_output_paths(output_directory: Path, files: list[str], extension: str) -> dict[str, Path]:
    """Map each recording to its output path, mirroring subdirectories.

    `extension` replaces each recording's own, or is appended to it if output names would collide.
    """
    absolute_paths = {file: Path(file).absolute().parent.resolve() / Path(file).name for file in files}
    root = os.path.commonpath([path.parent for path in absolute_paths.values()])
    mirrored_paths = {
        file: output_directory / path.relative_to(root) for file, path in absolute_paths.items()
    }
    output_paths = {file: path.with_suffix(extension) for file, path in mirrored_paths.items()}
    if len({str(path).casefold() for path in output_paths.values()}) == len(output_paths):
        return output_paths
    return {file: path.with_name(path.name + extension) for file, path in mirrored_paths.items()}


def validate_output_paths(output_paths: Iterable[Path], input_paths: Iterable[str]) -> None:
    """Apply `validate_output_path` to many paths, whose directories need not exist yet."""
    # An index avoids comparing every output with every input.
    input_by_identity = {_get_file_identity(Path(path)): path for path in input_paths if Path(path).exists()}
    directories = set()
    for output_path in output_paths:
        directories.add(output_path.parent)
        if output_path.exists():
            same_input = input_by_identity.get(_get_file_identity(output_path))
            validate_output_path(output_path, [same_input] if same_input else [])
    for directory in sorted(directories):
        validate_output_directory(directory)


def _get_file_identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
