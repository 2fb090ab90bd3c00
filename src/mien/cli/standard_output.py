"""The encoding of standard output, and the translation of its write errors."""

import io
import sys
from collections.abc import Buffer
from typing import override

from mien.storage.files import translate_write_errors

STANDARD_OUTPUT_NAME = "standard output"


class _RedirectedOutput(io.FileIO):
    """A file descriptor whose write errors, such as a full disk, name standard output."""

    @override
    def write(self, data: Buffer, /) -> int:
        with translate_write_errors(STANDARD_OUTPUT_NAME):
            return super().write(data)


def configure_standard_output() -> None:
    """Escape unencodable characters, and make redirected output UTF-8, as --output files are."""
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if sys.stdout.isatty():
        sys.stdout.reconfigure(errors="backslashreplace")
    else:
        buffer = io.BufferedWriter(_RedirectedOutput(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, encoding="utf-8", errors="backslashreplace")
