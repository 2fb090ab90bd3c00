"""The summary table of a batch, with one row per file and speaker."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.errors import InputError, UsageError
from mien.formats.selection import choose_format
from mien.formats.tabular import format_csv
from mien.storage.files import StrPath, validate_output_path, write_atomically
from mien.storage.text import escape_control_characters
from mien.timeline.escalation import compute_escalation
from mien.timeline.schema import SCORE_DECIMALS, TIME_DECIMALS
from mien.timeline.summary import PersonSummary
from mien.timeline.timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd

type SummaryRow = dict[str, Any]

SUMMARY_FORMATS = ("csv", "xlsx", "parquet")
_LEADING_COLUMNS = ("file", "speaker", "duration", "speech_seconds", "emotion", "confidence")
_TRAILING_COLUMNS = ("arousal", "valence", "escalation", "warnings", "error")
_TEXT_COLUMNS = ("file", "speaker", "emotion", "warnings", "error")
_MAX_COLUMN_WIDTH = 60  # characters


def summarize(results: Timeline | InputError | Iterable[Timeline | InputError]) -> pd.DataFrame:
    """Summarize recordings in a table with one row per file and speaker.

    Parameters
    ----------
    results : Timeline, InputError or iterable of them
        The results of `analyze`, `Analyzer.analyze_many` or `load_timeline`.

    Returns
    -------
    pandas.DataFrame
        The columns `file`, `speaker`, `duration` (s), `speech_seconds`, `emotion`, `confidence`, one
        `seconds_EMOTION` per label, `arousal` and `valence` (-1 to 1), `escalation` (0 to 1), `warnings`
        and `error`, in the order of `results`. A file that failed or has no speech has one row.

    Raises
    ------
    UsageError
        If an element of `results` has another type.
    """
    import pandas as pd

    column_names, rows = _build_table(_validate_results(results))
    dtypes = {name: "string" if name in _TEXT_COLUMNS else "float64" for name in column_names}
    return pd.DataFrame(rows, columns=column_names).astype(dtypes)


def build_summary_rows(result: Timeline | InputError) -> list[SummaryRow]:
    """Build one recording's rows of the summary table, without importing pandas.

    Parameters
    ----------
    result : Timeline or InputError
        The recording's timeline, or the error that it raised.

    Returns
    -------
    list of dict
        One row per speaker, or a single row if there is none, with the columns of `summarize`. Missing
        values are None. There is a `seconds_EMOTION` key for each of the timeline's own labels.
    """
    row: SummaryRow = dict.fromkeys((*_LEADING_COLUMNS, *_TRAILING_COLUMNS)) | {"file": result.file}
    if isinstance(result, InputError):
        return [row | {"error": result.cause}]
    row["duration"] = round(result.duration, TIME_DECIMALS)
    row["speech_seconds"] = 0.0
    row["warnings"] = "; ".join(result.warnings) or None
    row |= {f"seconds_{label}": 0.0 for label in result.labels}
    people = result.summary.speakers if result.summary else ()
    return [row | _summarize_speaker(result, person) for person in people if not person.face] or [row]


def choose_summary_format(path: StrPath) -> str:
    """Return the element of `SUMMARY_FORMATS` that the extension of `path` names, or raise `UsageError`."""
    return choose_format(path, None, SUMMARY_FORMATS, default="csv")


def format_summary_csv(results: Sequence[Timeline | InputError]) -> str:
    """Format the summary table as CSV, escaping text that a spreadsheet would evaluate as a formula."""
    column_names, rows = _build_table(results)
    return format_csv([column_names, *rows])


def save_summary(results: Sequence[Timeline | InputError], path: StrPath) -> None:
    """Write the table of `summarize` to a file atomically.

    Parameters
    ----------
    results : sequence of Timeline or InputError
        One result per recording.
    path : str or path-like
        Output file, with the extension .csv, .xlsx or .parquet. It must not be one of the recordings.
    """
    summary_format = choose_summary_format(path)
    validate_output_path(path, [result.file for result in results])
    with write_atomically(path) as temporary_path:
        if summary_format == "csv":
            temporary_path.write_text(format_summary_csv(results), encoding="utf-8")
        elif summary_format == "xlsx":
            _write_workbook(results, temporary_path)
        else:
            summarize(results).to_parquet(temporary_path, index=False)


def _validate_results(results: Any) -> list[Timeline | InputError]:
    """Convert one result or an iterable of results to a list, checking the types."""
    is_collection = isinstance(results, Iterable) and not isinstance(results, str)
    elements = list(results) if is_collection else [results]
    for element in elements:
        if not isinstance(element, Timeline | InputError):
            type_name = type(element).__name__
            raise UsageError(f"results must be Timeline or InputError objects, got {type_name}")
    return elements


def _summarize_speaker(timeline: Timeline, person: PersonSummary) -> SummaryRow:
    """Compute the cells that depend on the speaker."""
    speech = [segment for segment in timeline.segments if "voice" in segment.sources]
    segments = [segment for segment in speech if segment.speaker == person.speaker]
    return {
        "speaker": person.speaker,
        "speech_seconds": round(sum(person.seconds.values()), TIME_DECIMALS),
        "emotion": person.emotion,
        "confidence": round(person.confidence, SCORE_DECIMALS),
        **{f"seconds_{label}": round(seconds, TIME_DECIMALS) for label, seconds in person.seconds.items()},
        "arousal": person.arousal,
        "valence": person.valence,
        "escalation": compute_escalation(segments),
    }


def _build_table(results: Sequence[Timeline | InputError]) -> tuple[list[str], list[list[Any]]]:
    """Return the column names, and the cells of each row in that order."""
    rows = [row for result in results for row in build_summary_rows(result)]
    seconds_columns = sorted({name for row in rows for name in row if name.startswith("seconds_")})
    column_names = [*_LEADING_COLUMNS, *seconds_columns, *_TRAILING_COLUMNS]
    for row in rows:
        for name in _TEXT_COLUMNS:
            # Undecodable file names contain surrogates, which no output format can store.
            if row[name] is not None:
                row[name] = row[name].encode(errors="backslashreplace").decode()
        if row["speech_seconds"] == 0:
            row |= dict.fromkeys(seconds_columns, 0.0)
    return column_names, [[row.get(name) for name in column_names] for row in rows]


def _write_workbook(results: Sequence[Timeline | InputError], path: Path) -> None:
    """Write the table as an xlsx sheet with a frozen header and filters."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    column_names, rows = _build_table(results)
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Summary"
    for row_number, values in enumerate([column_names, *rows], 1):
        for column_number, value in enumerate(values, 1):
            cell = sheet.cell(row_number, column_number)
            if isinstance(value, str):
                cell.value = ILLEGAL_CHARACTERS_RE.sub(
                    lambda match: escape_control_characters(match[0]), value
                )
                cell.data_type = "s"  # openpyxl would store "=A1" as a formula and "#N/A" as an error
            else:
                cell.value = value
    for cells in sheet.columns:
        cells[0].font = Font(bold=True)
        text_width = max(len(str(cell.value or "")) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(text_width + 4, _MAX_COLUMN_WIDTH)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions
    workbook.save(path)
