"""Rendering of a report as a self-contained HTML document or fragment."""

import base64
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from mien.corpus.entries import Finding
from mien.evaluation.reporting.elements import Plot, Table, format_cell

_RC_PARAMS = {
    "text.parse_math": False,  # Labels are user input and may contain dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]),
    "svg.fonttype": "none",  # The browser's fonts cover more scripts than Matplotlib's.
    "svg.hashsalt": "mien",
    "font.size": 9,
}


def render_html_report(
    title: str,
    notes: Sequence[str],
    tables: Sequence[Table],
    plots: Sequence[Plot],
    findings: Sequence[Finding],
    *,
    is_fragment: bool,
) -> str:
    """Render the parts of a report with all text escaped, as a document or as a fragment for a notebook."""
    template_source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template_source)
    return template.render(
        is_fragment=is_fragment,
        title=title,
        notes=notes,
        tables=tables,
        findings=findings,
        images=[(plot.title, _render_base64_svg(plot)) for plot in plots],
        format_cell=format_cell,
    )


def _render_base64_svg(plot: Plot) -> str:
    """Render `plot` as base64-encoded SVG."""
    buffer = io.StringIO()
    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        figure = Figure(plot.size_inches, layout="constrained")
        plot.draw(figure)
        figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return base64.b64encode(buffer.getvalue().encode(errors="backslashreplace")).decode()
