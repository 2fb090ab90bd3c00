"""Manifest columns that define folds or break the results down by group."""

from collections.abc import Sequence

import numpy as np

from mien.corpus.entries import Corpus
from mien.datasets.dataset import Dataset
from mien.emotions import normalize_text
from mien.errors import InputError
from mien.storage.tables import normalize_column_name, parse_seconds

_MAX_CATEGORY_COUNT = 12
_MIN_MEAN_ROWS_PER_CATEGORY = 4
_PATH_COLUMNS = ("file", "landmarks")
_SEX_COLUMNS = ("sex", "gender")


def resolve_column(corpora: Sequence[Corpus], name: str) -> str:
    """Return the normalized key of the column `name`, or raise `InputError` if no corpus has it."""
    entries = [entry for corpus in corpora for entry in corpus.entries]
    available_keys = list(dict.fromkeys(key for entry in entries for key in entry.columns))
    if any(entry.speaker for entry in entries):
        available_keys.insert(0, "speaker")
    if any(entry.label and entry.ratings for entry in entries):
        available_keys.append("emotion")
    if len(corpora) > 1:
        available_keys.append("corpus")
    key = normalize_column_name(name)
    if key not in available_keys:
        available = ", ".join(available_keys) or "only files and labels"
        raise InputError(
            ", ".join(corpus.name for corpus in corpora), f"has no column '{name}'; it has {available}"
        )
    return key


def get_column_values(dataset: Dataset, column: str) -> np.ndarray:
    """Return one string per row: speakers verbatim, other columns normalized so `Male` equals `male`."""
    if column == "speaker":
        return dataset.speakers
    cells = dataset.columns.get(column, [""] * len(dataset))
    return np.array([normalize_text(cell) for cell in cells], object)


def select_breakdown_columns(dataset: Dataset, columns: Sequence[str] | None) -> dict[str, np.ndarray]:
    """Return the values of the non-empty columns to group the results by.

    These are the speaker and `columns`, or the speaker and every categorical column if `columns` is None.
    """
    breakdowns = {}
    for column in ["speaker", *(dataset.columns if columns is None else columns)]:
        values = get_column_values(dataset, column)
        categories = set(values) - {""}
        is_requested = column == "speaker" or columns is not None
        if categories and (is_requested or _is_categorical(column, categories, len(dataset))):
            breakdowns[column] = values
    return breakdowns


def _is_categorical(column: str, categories: set[str], row_count: int) -> bool:
    """Test whether a column has few distinct values that are neither paths nor numeric measurements."""
    max_category_count = min(_MAX_CATEGORY_COUNT, row_count / _MIN_MEAN_ROWS_PER_CATEGORY)
    if column in _PATH_COLUMNS or not 2 <= len(categories) <= max_category_count:
        return False
    is_numeric = all(parse_seconds(category.lstrip("-")) is not None for category in categories)
    return column in _SEX_COLUMNS or not is_numeric
