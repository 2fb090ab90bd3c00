"""Reading of the JSON and JSON Lines files that `mien analyze` writes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mien.errors import InputError
from mien.formats.json import parse_timeline
from mien.storage.files import list_files
from mien.storage.text import read_text
from mien.timeline.timeline import Timeline

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_FORMAT_ERROR = "not a saved timeline; write one with `mien analyze -o FILE.json`"


@dataclass
class SavedResults:
    """The contents of saved timeline files.

    Attributes
    ----------
    files : list of str
        The timeline files that were opened.
    results : list of Timeline or InputError
        Each recording's timeline or saved error, and an error for each file that cannot be read.
    is_batch : bool
        Whether the input was anything but one file with one JSON object.
    """

    files: list[str] = field(default_factory=list)
    results: list[Timeline | InputError] = field(default_factory=list)
    is_batch: bool = False


def load_saved_results(paths: Iterable[str]) -> SavedResults:
    """Read timeline files, and the JSON and JSON Lines files under directories, in order."""
    saved = SavedResults()
    for path in paths:
        files = [path]
        if Path(path).is_dir():
            saved.is_batch = True
            files = [file for file in list_files([path]) if file.lower().endswith(_SUFFIXES)]
            if not files:
                saved.results.append(InputError(path, "contains no JSON or JSON Lines file"))
        saved.files += files
        for file in files:
            try:
                _append_file_results(saved, file)
            except InputError as error:
                saved.results.append(error)
    saved.is_batch |= len(saved.results) > 1
    return saved


def _append_file_results(saved: SavedResults, file: str) -> None:
    documents: list[Any] = []
    for value in _read_json_values(file):
        if isinstance(value, list):
            saved.is_batch = True
            documents += value
        elif not (
            isinstance(value, dict) and "final" in value
        ):  # a streamed segment, which the timeline repeats
            documents.append(value)
    if not documents:
        raise InputError(file, _FORMAT_ERROR)
    saved.results += [_parse_result(document, file) for document in documents]


def _read_json_values(file: str) -> list[Any]:
    """Decode the consecutive JSON values of `file`: one for JSON, or one per line for JSON Lines."""
    text = read_text(file)
    decoder = json.JSONDecoder()
    values, offset = [], 0
    while offset < len(text):
        if text[offset].isspace():
            offset += 1
            continue
        try:
            value, offset = decoder.raw_decode(text, offset)
        except json.JSONDecodeError as error:
            raise InputError(file, f"invalid JSON at line {error.lineno}, so {_FORMAT_ERROR}") from error
        values.append(value)
    return values


def _parse_result(document: Any, source_name: str) -> Timeline | InputError:
    match document:
        case {"file": str(file), "error": str(cause)}:
            return InputError(file, cause)
        case {"file": str(file)} if Path(file).name not in ("", ".."):
            return parse_timeline(document, source_name)
    raise InputError(source_name, _FORMAT_ERROR)
