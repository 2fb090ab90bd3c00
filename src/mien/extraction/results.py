"""The rows that one recording contributes to a feature table."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mien.storage.large_arrays import release_pages

TEXT_COLUMNS = ("file", "speaker")
"""The index columns that hold strings. The others hold float64 seconds."""


@dataclass(frozen=True)
class ExtractionResult:
    """The features of one recording.

    Attributes
    ----------
    file : str
        Name of the recording.
    values : np.ndarray of float32, shape (rows, columns)
        One row for the recording, or one row per turn or frame.
    times : np.ndarray, shape (rows,), or None
        Frame centers in seconds from the start of the recording, if the rows are frames.
    warnings : tuple of str
        Problems that did not prevent extraction.
    turn_columns : dict of str to np.ndarray, shape (rows,)
        The `start`, `end` and `speaker` of each row's turn. Empty without turns.
    """

    file: str
    values: np.ndarray
    times: np.ndarray | None = None
    warnings: tuple[str, ...] = ()
    turn_columns: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def index_columns(self) -> dict[str, np.ndarray]:
        """The values of `FeatureSelection.index_columns`, each of shape (rows,)."""
        columns = {
            "file": np.broadcast_to(np.array(self.file, object), len(self.values)),
            **self.turn_columns,
        }
        return columns if self.times is None else columns | {"time": self.times}

    def iter_chunks(self, max_values: int) -> Iterator[ExtractionResult]:
        """Yield in-memory chunks of whole rows, with at most `max_values` values or else one row."""
        rows_per_chunk = max(1, max_values // self.values.shape[1])
        for start in range(0, len(self.values), rows_per_chunk):
            rows = slice(start, start + rows_per_chunk)
            values = self.values[rows].copy()
            release_pages(self.values)
            yield ExtractionResult(
                self.file,
                values,
                None if self.times is None else self.times[rows],
                turn_columns={name: column[rows] for name, column in self.turn_columns.items()},
            )
