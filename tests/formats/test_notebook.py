from mien import Segment, Timeline
from mien.formats.notebook import render_notebook_html


def test_timeline_fragment_has_plot_and_escaped_text():
    segment = Segment({"anger": 0.75, "neutral": 0.25}, start=0, end=1, speaker="<i>", text="<script>")
    fragment = render_notebook_html(Timeline('"<u>.wav', 2, "classic", (segment,), warnings=("<b>",)))
    assert "data:image/png;base64,iVBOR" in fragment and "<td>0.75</td>" in fragment
    assert "&lt;script&gt;" in fragment
    assert not any(tag in fragment for tag in ("<i>", "<script>", "<u>", "<b>"))


def test_timeline_without_segments_has_plot_but_no_table():
    fragment = render_notebook_html(Timeline("a.wav", 2, "classic", ()))
    assert "<img" in fragment and "<table" not in fragment
