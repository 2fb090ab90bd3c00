"""Reading of speaker turns from a file in any supported format."""

import re
from dataclasses import replace
from pathlib import Path

from mien.errors import InputError
from mien.formats.textgrid import read_tiers
from mien.formats.turn_readers.audacity import LABEL_PATTERN, parse_audacity_labels
from mien.formats.turn_readers.eaf import parse_eaf
from mien.formats.turn_readers.json import parse_json
from mien.formats.turn_readers.rttm import parse_rttm
from mien.formats.turn_readers.subtitles import TIMING_PATTERN, parse_subtitles
from mien.formats.turn_readers.tables import parse_table, read_parquet_turns
from mien.formats.turn_readers.tiers import convert_tiers
from mien.storage.files import StrPath
from mien.storage.text import read_text
from mien.timeline.turn import Turn

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_RTTM_RECORD = re.compile(r"^ *SPEAKER[ \t](.*<NA>|\S+[ \t]+\S+[ \t]+[-\d.])", re.MULTILINE | re.IGNORECASE)


def read_turns(path: StrPath) -> list[Turn]:
    """Read speaker turns, detecting a text format from the file's content.

    Parameters
    ----------
    path : str or path-like
        RTTM, TextGrid, EAF, SRT, WebVTT, JSON, Audacity labels, CSV, TSV, xlsx or Parquet file.

    Returns
    -------
    list of Turn
        The turns of non-zero duration, sorted by start and end time.

    Raises
    ------
    InputError
        If the file is malformed or has no turns.
    """
    turns = [turn for turn in _parse_file(path) if turn.end > turn.start]
    if not turns:
        raise InputError(path, "contains no turns")
    if any(turn.channel == 0 for turn in turns):  # the file's channels are zero-based
        turns = [turn if turn.channel is None else replace(turn, channel=turn.channel + 1) for turn in turns]
    return sorted(turns, key=lambda turn: (turn.start, turn.end))


def _parse_file(path: StrPath) -> list[Turn]:
    """Dispatch to the parser of the file's format."""
    suffix = Path(path).suffix.lower()
    if suffix == ".parquet":
        return read_parquet_turns(path)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"):
        return parse_table(path)
    text = read_text(path)
    if text.strip() in ("", "WEBVTT"):
        return []
    if "ootextfile" in text[:200].lower():
        return convert_tiers(read_tiers(path))
    if text.lstrip().startswith(("<?xml", "<ANNOTATION_DOCUMENT")):
        return parse_eaf(path, text)
    if _JSON_START.match(text):
        return parse_json(path, text)
    if TIMING_PATTERN.search(text):
        return parse_subtitles(path, text)
    if _RTTM_RECORD.search(text):
        return parse_rttm(path, text)
    if LABEL_PATTERN.match(text):
        return parse_audacity_labels(path, text)
    return parse_table(path, text)
