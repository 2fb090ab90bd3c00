"""The rows of a manifest file or data frame, with each column under the name of its role."""

import csv
import sys
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeIs

from mien.corpus.options import COLUMN_ALIASES, ROLES, CorpusOptions
from mien.errors import InputError
from mien.storage.tables import (
    MAX_HEADER_LINE,
    Row,
    iter_candidate_tables,
    normalize_column_name,
    read_table,
    resolve_column_names,
)

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED_COLUMNS = 25
_KNOWN_COLUMNS = {*ROLES, *(alias for aliases in COLUMN_ALIASES.values() for alias in aliases)}

type ManifestSource = Path | pd.DataFrame


def is_data_frame(value: object) -> TypeIs[pd.DataFrame]:
    """Return whether `value` is a pandas data frame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert the named index levels of `frame` to columns, unless a column has that name."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def read_manifest_rows(source: ManifestSource, name: str, options: CorpusOptions) -> list[Row]:
    """Read the rows of `source`, or raise an `InputError` about `name` that lists the columns found."""
    target_columns = [normalize_column_name(target) for target in options.targets]
    reserved_names = {*options.columns.values(), *target_columns}
    aliases = {
        role: [alias for alias in role_aliases if alias not in reserved_names]
        for role, role_aliases in COLUMN_ALIASES.items()
        if role not in options.columns
    }
    required_roles = ["file", *(target_columns or ["emotion"]), *options.columns]
    required = list(dict.fromkeys(options.columns.get(role, role) for role in required_roles))

    def build_missing_column_error() -> InputError:
        header = read_header(source)
        header_names = resolve_column_names(header, aliases)
        missing_names = [column for column in required if column not in header_names] or required
        return InputError(
            name, describe_missing_columns(missing_names, header) + _suggest_options(missing_names, options)
        )

    if isinstance(source, Path):
        try:
            rows = read_table(source, aliases, required)
        except InputError as error:
            if not error.cause.startswith("no header row"):
                raise
            raise build_missing_column_error() from error
    else:
        column_names = resolve_column_names(read_header(source), aliases)
        if not set(required) <= set(column_names):
            raise build_missing_column_error()
        rows = _convert_frame_rows(source, name, column_names)

    for row in rows:
        cells_by_role = {role: row.cells[column] for role, column in options.columns.items()}
        for column in set(options.columns.values()) - {*COLUMN_ALIASES, *target_columns}:
            del row.cells[column]
        row.cells.update(cells_by_role)
    return rows


def read_header(source: ManifestSource) -> list[str]:
    """Return the column names as written: in a file, the row with the most known names, then words."""
    if not isinstance(source, Path):
        return list(map(str, reset_named_index(source).columns))
    candidates: list[list[str]] = [[]]
    for delimiter, rows in iter_candidate_tables(source):
        try:
            if delimiter != " ":  # it would split a title into column names
                candidates += [
                    [cell.strip() for cell in row if cell.strip()] for row in islice(rows, MAX_HEADER_LINE)
                ]
        except csv.Error as error:
            raise InputError(source, f"not a readable table: {error}") from error

    def score_header(cells: list[str]) -> tuple[int, int]:
        known_count = sum(normalize_column_name(cell) in _KNOWN_COLUMNS for cell in cells)
        return known_count, sum(cell[0].isalpha() for cell in cells)

    return max(candidates, key=score_header)


def describe_missing_columns(missing_names: Sequence[str], header: Sequence[str]) -> str:
    """Name the columns that a table lacks and those in its `header`, in one line."""
    listed_names = [f"{' '.join(name.split()):.40}" for name in header[:_MAX_LISTED_COLUMNS]]
    if len(header) > _MAX_LISTED_COLUMNS:
        listed_names.append(f"and {len(header) - _MAX_LISTED_COLUMNS} more")
    missing = " or ".join(f"'{name}'" for name in missing_names)
    return f"has no column {missing}; the columns found are: {', '.join(listed_names) or 'none'}"


def _suggest_options(missing_names: Sequence[str], options: CorpusOptions) -> str:
    """Name the options that can supply the missing columns."""
    roles = [role for role in ROLES if options.columns.get(role, role) in missing_names]
    if not roles:
        return ""
    advice = "; select one with " + " ".join(f"--column {role}=NAME" for role in roles)
    return f"{advice}, or numeric ratings with --target NAME" if "emotion" in roles else advice


def _convert_frame_rows(frame: pd.DataFrame, name: str, column_names: list[str]) -> list[Row]:
    """Convert the cells of `frame` to text. Its rows are numbered from 1."""
    for column in column_names:
        if column and column_names.count(column) > 1:
            raise InputError(name, f"two columns are named '{column}'")
    # One missing value turns integer IDs into floats, which `convert_dtypes` reverts.
    values = reset_named_index(frame).convert_dtypes().astype(object)
    rows = []
    for row_number, row_values in enumerate(values.where(values.notna(), "").to_numpy(), 1):
        cells = {
            column: _format_cell(value)
            for column, value in zip(column_names, row_values, strict=True)
            if column
        }
        if any(cells.values()):
            rows.append(Row(row_number, cells))
    return rows


def _format_cell(value: object) -> str:
    """Convert a value to text, and a time span to seconds."""
    return str(value.total_seconds() if isinstance(value, timedelta) else value).strip()
