"""Timelines as a table with one row per segment."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mien.storage.text import escape_formula
from mien.timeline.schema import SCORE_DECIMALS
from mien.timeline.segment import Prediction, Segment
from mien.timeline.timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd

_COLUMN_DTYPES = {
    "file": "string",
    "start": "float64",
    "end": "float64",
    "speaker": "string",
    "emotion": "string",
    "confidence": "float64",
    "doubtful": "bool",
    "sources": "string",
    "face": "string",
    "voice_emotion": "string",
    "voice_confidence": "float64",
    "face_emotion": "string",
    "face_confidence": "float64",
}
_TRAILING_COLUMN_DTYPES = {
    "arousal": "float64",
    "valence": "float64",
    "corrected": "bool",
    "channel": "Int64",
    "text": "string",
}


def build_header(labels: Sequence[str]) -> list[str]:
    """Return the column names, with one `score_*` column per label."""
    return [*_COLUMN_DTYPES, *(f"score_{label}" for label in labels), *_TRAILING_COLUMN_DTYPES]


def build_row(file: str, segment: Segment, labels: Sequence[str]) -> list[Any]:
    """Return a segment's cells in the order of `build_header(labels)`. Missing values are None."""
    cells: dict[str, Any] = segment.to_dict() | {"file": file, "sources": "+".join(segment.sources)}
    for modality in segment.sources:
        prediction = Prediction(segment.by_source.get(modality, segment.scores))  # without any correction
        cells[f"{modality}_emotion"] = prediction.emotion
        cells[f"{modality}_confidence"] = round(prediction.confidence, SCORE_DECIMALS)
    return [
        *map(cells.get, _COLUMN_DTYPES),
        *map(cells["scores"].get, labels),
        *map(cells.get, _TRAILING_COLUMN_DTYPES),
    ]


def format_csv(rows: Iterable[Sequence[Any]]) -> str:
    """Format `rows` as CSV, escaping text that a spreadsheet would evaluate as a formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for cells in rows:
        writer.writerow([escape_formula(cell) if isinstance(cell, str) else cell for cell in cells])
    return buffer.getvalue()


def build_table(timelines: Sequence[Timeline]) -> tuple[list[str], list[list[Any]]]:
    """Return the column names and the rows of all segments of `timelines`."""
    labels = sorted({label for timeline in timelines for label in timeline.labels})
    rows = [
        build_row(timeline.file, segment, labels) for timeline in timelines for segment in timeline.segments
    ]
    return build_header(labels), rows


def build_dataframe(timelines: Sequence[Timeline]) -> pd.DataFrame:
    """Return `build_table(timelines)` as a data frame with fixed dtypes."""
    import pandas as pd

    column_names, rows = build_table(timelines)
    dtypes = dict.fromkeys(column_names, "float64") | _COLUMN_DTYPES | _TRAILING_COLUMN_DTYPES
    return pd.DataFrame(rows, columns=column_names).astype(dtypes)
