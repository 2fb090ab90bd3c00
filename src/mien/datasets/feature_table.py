"""A user's own features, from a table with one row per clip."""

import csv
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from mien.corpus.labels import parse_number
from mien.corpus.manifest_table import describe_missing_columns, read_header, reset_named_index
from mien.corpus.options import COLUMN_ALIASES, CorpusOptions
from mien.errors import InputError
from mien.storage.tables import (
    MAX_HEADER_LINE,
    ColumnAliases,
    iter_candidate_tables,
    parse_seconds,
    resolve_column_names,
)
from mien.storage.text import unescape_formula

_KEY_COLUMNS = ("file", "start", "channel")
_BOOKKEEPING_COLUMNS = ("", "unnamed_0", "index", "id", "time")


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """The rows of a feature table.

    Attributes
    ----------
    name : str
        The table's path, or a name for a data frame.
    files : list of str
        The recording of each row, as the table spells it.
    starts, channels : ndarray of shape (rows,), or None
        Each row's start in seconds and channel number, with 0 for an empty cell. None without that column.
    values : ndarray of float32, shape (rows, features)
        NaN where a cell is not a number.
    ignored_columns : list of str
        Numeric columns that are metadata and not features.
    """

    name: str
    files: list[str]
    starts: np.ndarray | None
    channels: np.ndarray | None
    values: np.ndarray
    ignored_columns: list[str]


def read_feature_table(
    source: Path | pd.DataFrame, name: str, options: CorpusOptions, metadata_columns: Collection[str]
) -> FeatureTable:
    """Read a table of features.

    Parameters
    ----------
    source : Path or DataFrame
        CSV, TSV, xlsx or Parquet with a `file` column, or npz with `file` (or `files`) and `values`.
    name : str
        The name in messages.
    options : CorpusOptions
        The table may use the manifest's mapped column names.
    metadata_columns : collection of str
        The corpus's columns. They are never features, since they can reveal the label.

    Returns
    -------
    FeatureTable

    Raises
    ------
    InputError
        If the table cannot be read, or has no `file` column or no feature.
    """
    aliases = {
        role: [options.columns.get(role, role), *role_aliases]
        for role, role_aliases in COLUMN_ALIASES.items()
    }
    frame = _expand_vector_columns(reset_named_index(_read_frame(source, aliases)))
    header = list(map(str, frame.columns))
    frame = frame.set_axis(resolve_column_names(header, aliases), axis="columns")
    if "file" not in frame:
        raise InputError(name, describe_missing_columns(["file"], header))

    numeric = frame.select_dtypes("number", exclude="timedelta")
    with np.errstate(over="ignore"):
        values = numeric.to_numpy(np.float32, na_value=np.nan)
    is_numeric = 2 * np.isfinite(values).sum(axis=0) > len(values)
    excluded_columns = [*COLUMN_ALIASES, *_BOOKKEEPING_COLUMNS, *options.columns.values(), *metadata_columns]
    is_metadata = numeric.columns.isin(excluded_columns)
    if not (is_numeric & ~is_metadata).any():
        raise InputError(name, "has no numeric column other than those of the manifest")
    return FeatureTable(
        name,
        list(map(str, frame["file"])),
        _parse_key_column(frame, "start"),
        _parse_key_column(frame, "channel"),
        values[:, is_numeric & ~is_metadata],
        [
            column
            for column in numeric.columns[is_numeric & is_metadata]
            if column not in ("", *_KEY_COLUMNS, "end")
        ],
    )


def _read_frame(source: Path | pd.DataFrame, aliases: ColumnAliases) -> pd.DataFrame:
    """Read `source` by its suffix. An unnamed index of text is named `file`."""
    if not isinstance(source, Path):
        has_file_index = source.index.names == [None] and source.index.inferred_type == "string"
        return source.rename_axis("file") if has_file_index else source
    try:
        match source.suffix.lower():
            case ".parquet":
                return _read_frame(pd.read_parquet(source), aliases)
            case ".npz":
                with np.load(source, allow_pickle=False) as arrays:
                    keys = {column: arrays[column] for column in _KEY_COLUMNS if column in arrays}
                    if "files" in arrays:  # `numpy.savez` reserves the keyword `file`
                        keys["file"] = arrays["files"]
                    return pd.DataFrame(arrays["values"]).assign(**keys)
        return _read_text_frame(source, aliases)
    except OSError as error:
        raise InputError.from_os_error(source, error) from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, csv.Error) as error:
        formats = "CSV, TSV, xlsx, Parquet, or npz with the arrays 'files' and 'values'"
        raise InputError(source, f"not a readable table; a feature table must be {formats}") from error


def _read_text_frame(path: Path, aliases: ColumnAliases) -> pd.DataFrame:
    """Read a delimited file or a workbook, converting row by row so that its cells are never all text."""
    for _, raw_rows in iter_candidate_tables(path):
        numbered_rows = enumerate(raw_rows, 1)
        for _, header in islice(numbered_rows, MAX_HEADER_LINE):
            column_names = resolve_column_names(header, aliases)
            if "file" in column_names and len(column_names) > 1:
                return _parse_text_rows(path, column_names, numbered_rows)
    raise InputError(path, describe_missing_columns(["file"], read_header(path)))


def _parse_text_rows(
    path: Path, column_names: list[str], numbered_rows: Iterable[tuple[int, Sequence[str]]]
) -> pd.DataFrame:
    """Keep the key columns as text, and convert all other columns to numbers."""
    key_indices = {column: column_names.index(column) for column in _KEY_COLUMNS if column in column_names}
    value_indices = [index for index in range(len(column_names)) if index not in key_indices.values()]
    keys: dict[str, list[str]] = {column: [] for column in key_indices}
    vectors = []
    for line_number, raw_cells in numbered_rows:
        if any(map(str.strip, raw_cells[len(column_names) :])):
            raise InputError(path, f"line {line_number} has more cells than the header; quote its separators")
        cells = [*raw_cells, *[""] * (len(column_names) - len(raw_cells))]
        if cells[key_indices["file"]].strip():
            for column, index in key_indices.items():
                keys[column].append(unescape_formula(cells[index].strip()))
            vectors.append(_parse_vector([cells[index] for index in value_indices]))
    values = np.reshape(vectors, (len(vectors), len(value_indices)))
    return pd.DataFrame(values, columns=[column_names[index] for index in value_indices]).assign(**keys)


def _parse_vector(cells: Sequence[str]) -> np.ndarray:
    """Convert `cells` to numbers, with NaN for other text."""
    try:
        return np.array(cells, float)
    except ValueError:  # the slower parser also reads decimal commas
        return np.array([parse_number(cell) for cell in cells], float)


def _expand_vector_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Append one column for each element of a column that holds a list or an array in each cell."""
    parts = [frame]
    for name, column in frame.select_dtypes(exclude="number").items():
        is_vector = [isinstance(cell, list | np.ndarray) for cell in column]
        if any(is_vector):
            vectors = [
                np.ravel(cell) if has_vector else ()
                for cell, has_vector in zip(column, is_vector, strict=True)
            ]
            parts.append(pd.DataFrame(vectors, index=frame.index).add_prefix(f"{name}_"))
    return pd.concat(parts, axis="columns")


def _parse_key_column(frame: pd.DataFrame, name: str) -> np.ndarray | None:
    """Parse the column `name` as seconds or channel numbers, or return None if there is no such column."""
    if name not in frame:
        return None
    column = frame[name]
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    return np.array([parse_seconds(str(cell)) or 0.0 for cell in column])
