"""Plain-text rendering of a report."""

import textwrap
from collections.abc import Sequence

from mien.evaluation.reporting.elements import Table, format_cell

_LINE_WIDTH = 100
_MAX_TABLE_ROWS = 26
_TRUNCATED_ROWS_PER_END = 5


def format_text_report(title: str, notes: Sequence[str], tables: Sequence[Table]) -> str:
    """Format the title, the wrapped notes and the aligned tables for a terminal."""
    paragraphs = [
        textwrap.fill(note, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False) for note in notes
    ]
    header = "\n".join([title, *paragraphs])
    return "\n\n".join([header, *map(_format_table, tables)])


def _format_table(table: Table) -> str:
    """Align the columns, and omit the middle rows of a table longer than `_MAX_TABLE_ROWS`."""
    rows = list(table.rows)
    if len(rows) > _MAX_TABLE_ROWS:
        omitted_count = len(rows) - 2 * _TRUNCATED_ROWS_PER_END
        placeholder_row = [f"({omitted_count} more)"] + [""] * (len(table.columns) - 1)
        rows[_TRUNCATED_ROWS_PER_END:-_TRUNCATED_ROWS_PER_END] = [placeholder_row]
    # Whitespace is collapsed, because a label with a line break would misalign the table.
    text_rows = [[" ".join(format_cell(cell).split()) for cell in row] for row in (table.columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    lines = [table.title]
    for row in text_rows:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        lines.append(f"  {'  '.join(cells)}".rstrip())
    return "\n".join(lines)
