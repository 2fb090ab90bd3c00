"""Reading of CSV, TSV and xlsx tables, with any delimiter, title rows and blank rows."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from mien.errors import InputError
from mien.storage.files import StrPath
from mien.storage.text import read_text, unescape_formula

MAX_HEADER_LINE = 30
_MAX_SECONDS = 1e10
_DELIMITERS = ",;\t| "
_TIMESTAMP = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*(?:s|sec)?", re.IGNORECASE)
# Matches only what cannot be a decimal separator: a space, or a separator that the other one follows.
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},)|[ '](?=\d{3}\b))")
_SECONDS_UNIT = re.compile(r"[(\[](s|secs?|seconds)[)\]]")

type ColumnAliases = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Row:
    """A data row: its 1-based line number, and its cells by column name."""

    line_number: int
    cells: dict[str, str]


def normalize_column_name(name: str) -> str:
    """Convert a column name to snake case without a unit: `Start Time (s)` becomes `start_time`."""
    without_unit = _SECONDS_UNIT.sub("", name.casefold())
    return re.sub(r"[\W_]+", "_", without_unit).strip("_")


def read_table(path: StrPath, aliases: ColumnAliases, required: Sequence[str]) -> list[Row]:
    """Read the data rows of a table as text.

    Parameters
    ----------
    path : path-like
        A delimited text file or an xlsx workbook.
    aliases : mapping of str to sequence of str
        Alternative names for each canonical column name, in order of preference.
    required : sequence of str
        Canonical column names. The header is the first row that contains all of them.

    Returns
    -------
    list of Row
        Non-blank rows below the header. A column without an alias has its normalized name.
    """
    for delimiter, raw_rows in iter_candidate_tables(path):
        numbered_rows = enumerate(raw_rows, 1)
        try:
            for _, header in islice(numbered_rows, MAX_HEADER_LINE):
                column_names = resolve_column_names(header, aliases)
                if set(required) <= set(column_names):
                    return _parse_rows(path, header, column_names, numbered_rows, delimiter)
        except csv.Error as error:
            raise InputError(path, f"not a readable table: {error}") from error
    expected_columns = " and ".join(f"'{name}'" for name in required)
    raise InputError(path, f"no header row with the columns {expected_columns}")


def parse_seconds(text: str) -> float | None:
    """Parse `12.5`, `12,5`, `1,012.5` or `0:00:12.5` as seconds; return None for any other text."""
    normalized = unicodedata.normalize("NFKC", text).strip()
    match = _TIMESTAMP.fullmatch(_THOUSANDS_SEPARATOR.sub("", normalized).replace(",", "."))
    if match is None:
        return None
    hours, minutes, seconds = (float(group or 0) for group in match.groups())
    total_seconds = 3600 * hours + 60 * minutes + seconds
    return total_seconds if total_seconds < _MAX_SECONDS else None


def iter_candidate_tables(path: StrPath) -> Iterator[tuple[str, Iterable[Sequence[str]]]]:
    """Yield `(delimiter, rows)` for each worksheet, or for each possible delimiter of a text file."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(path, f"the spreadsheet format {suffix} is not supported; save it as xlsx or CSV")
    if suffix in (".xlsx", ".xlsm"):
        for worksheet in _read_worksheets(path):
            yield "", worksheet
        return
    text = read_text(path)
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        yield delimiter, _clear_title_rows(rows) if delimiter == " " else rows


def _clear_title_rows(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Clear each leading row that has more cells than the next, so that a title's words are not a header."""
    leading_rows = list(islice(rows, MAX_HEADER_LINE))
    for row, next_row in pairwise(filter(any, leading_rows)):
        if sum(map(bool, row)) <= sum(map(bool, next_row)):
            break
        row.clear()
    yield from leading_rows
    yield from rows


def _read_worksheets(path: StrPath) -> list[list[list[str]]]:
    """Read the cells of a workbook as text, indexed by worksheet, row and column."""
    from openpyxl import load_workbook

    try:
        with Path(path).open("rb") as file:
            workbook = load_workbook(file, data_only=True)
    except OSError as error:
        raise InputError.from_os_error(path, error) from error
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(path, "not a readable xlsx workbook") from error
    worksheets = []
    for worksheet in workbook:
        worksheets.append([["" if cell is None else str(cell) for cell in row] for row in worksheet.values])
    return worksheets


def resolve_column_names(header: Sequence[str], aliases: ColumnAliases) -> list[str]:
    """Normalize the header cells, and replace the preferred alias of each column with its canonical name."""
    column_names = [normalize_column_name(cell) for cell in header]
    for canonical_name, alternatives in aliases.items():
        for candidate in (canonical_name, *alternatives):
            if candidate in column_names:
                column_names[column_names.index(candidate)] = canonical_name
                break
    return column_names


def _parse_rows(
    path: StrPath,
    header: Sequence[str],
    column_names: list[str],
    numbered_rows: Iterable[tuple[int, Sequence[str]]],
    delimiter: str,
) -> list[Row]:
    """Validate the rows below the header, skipping blank rows and repeats of the header."""
    for name in column_names:
        if name and column_names.count(name) > 1:
            raise InputError(path, f"two columns are named '{name}'")
    rows = []
    for line_number, raw_cells in numbered_rows:
        cells = [unescape_formula(cell.strip()) for cell in raw_cells]
        if not any(cells) or raw_cells == header:
            continue
        if _has_unclosed_quote(cells, delimiter, len(header)):
            raise InputError(path, f"line {line_number} has an unclosed quote that spans the rows below it")
        if any(cells[len(column_names) :]):
            raise InputError(path, f"line {line_number} has more cells than the header; quote its separators")
        cells += [""] * (len(column_names) - len(cells))
        named_cells = {name: cell for name, cell in zip(column_names, cells, strict=False) if name}
        rows.append(Row(line_number, named_cells))
    return rows


def _has_unclosed_quote(cells: Sequence[str], delimiter: str, column_count: int) -> bool:
    """Return whether a multi-line cell contains a line with as many fields as a whole row."""
    if not delimiter or column_count < 2:
        return False
    continuation_lines = [line for cell in cells for line in cell.split("\n")[1:]]
    return any(line.count(delimiter) == column_count - 1 for line in continuation_lines)
