"""The display of a timeline in a notebook. It needs no JavaScript, which notebook viewers remove."""

import base64
import html
import tempfile
from pathlib import Path

from mien.formats.plot import write_plot
from mien.formats.tabular import build_dataframe
from mien.timeline.timeline import Timeline

_MAX_ROW_COUNT = 20
_COLUMNS = ("start", "end", "speaker", "emotion", "confidence", "arousal", "valence", "text")


def render_notebook_html(timeline: Timeline) -> str:
    """Render the plot, the warnings and the first and last segments of `timeline` as an HTML fragment."""
    with tempfile.TemporaryDirectory() as directory:
        image_path = Path(directory) / "timeline.png"
        write_plot(timeline, image_path, "png")
        image = base64.b64encode(image_path.read_bytes()).decode()
    description = html.escape(f"Emotion timeline of {timeline.file}")
    parts = [f'<img alt="{description}" style="max-width: 100%" src="data:image/png;base64,{image}">']
    parts += [f"<p>{html.escape(warning)}</p>" for warning in timeline.warnings]
    if timeline.segments:
        segments = build_dataframe([timeline])[list(_COLUMNS)].dropna(axis="columns", how="all")
        segments = segments.fillna({"speaker": "", "text": ""})
        parts.append(segments.to_html(max_rows=_MAX_ROW_COUNT, float_format="{:.2f}".format, na_rep=""))
    # These classes stop MathJax from reading dollar signs in a transcript as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
