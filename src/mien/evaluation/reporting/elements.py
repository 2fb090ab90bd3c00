"""The tables and plots of a report, independent of the output format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Cell = str | int | float | None
"""A float is a fraction, displayed in percent. None is an empty cell."""


@dataclass(frozen=True)
class Table:
    """A titled table, with one cell per column in each row."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    precedes_plots: bool = False
    """Whether the HTML report shows it at the top, after the first table."""


@dataclass(frozen=True)
class Plot:
    """A titled plot, rendered only when an HTML report is written."""

    title: str
    draw: Callable[[Figure], None]
    """Draws on an empty figure."""
    size_inches: tuple[float, float] = (7.0, 4.0)


def format_percent(fraction: float) -> str:
    """Format a fraction in percent, with one decimal and no percent sign."""
    return f"{100 * fraction:.1f}"


def format_cell(cell: Cell) -> str:
    """Format a table cell for display."""
    if cell is None:
        return ""
    return format_percent(cell) if isinstance(cell, float) else str(cell)
