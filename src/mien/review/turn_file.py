"""A file of speaker turns that is held in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mien.errors import InputError


class TurnFile(NamedTuple):
    """The content of a turn file, and its name, which has no directory and can select its format."""

    name: str
    content: bytes


@contextmanager
def write_turn_file(turn_file: TurnFile | None) -> Iterator[Path | None]:
    """Yield the path of a temporary copy, or None for None. In errors, the name replaces that path."""
    if turn_file is None:
        yield None
        return
    with TemporaryDirectory(prefix="mien-") as directory:
        path = Path(directory, turn_file.name)
        path.write_bytes(turn_file.content)
        try:
            yield path
        except InputError as error:
            file, cause = (text.replace(str(path), turn_file.name) for text in (error.file, error.cause))
            raise type(error)(file, cause) from error
