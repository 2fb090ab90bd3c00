"""Decoding of text files, and escaping of user-supplied text."""

import logging
import re
from os import PathLike
from pathlib import Path

from mien.errors import InputError

_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")


def read_text(path: str | PathLike[str]) -> str:
    """Read a UTF-8, UTF-16 or Windows-1252 file, removing any BOM and converting line endings to LF."""
    from bs4.dammit import UnicodeDammit

    try:
        contents = Path(path).read_bytes()
    except OSError as error:
        raise InputError.from_os_error(path, error) from error
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it would log the failure that is raised below
    # A BOM decides; without one, the first of these encodings that is valid does.
    decoded = UnicodeDammit(contents, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.original_encoding not in _ENCODINGS or "\0" in text:
        raise InputError(path, "not a text file; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to a CSV cell that a spreadsheet would evaluate as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` puts before an operator."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)


def escape_control_characters(text: str) -> str:
    """Replace non-printable characters with backslash escapes, so that a terminal does not interpret them."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
