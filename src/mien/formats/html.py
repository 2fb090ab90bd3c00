"""The self-contained HTML export. `mien serve` uses the same scripts and styles."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import InputError
from mien.formats.json import serialize_result
from mien.formats.palette import assign_colors
from mien.formats.summary_table import build_summary_rows
from mien.formats.timestamps import format_timestamp
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

STATIC_DIRECTORY = Path(__file__).with_name("static")
# In dependency order, because they are concatenated.
_SCRIPT_MODULES = (
    *("dom", "format", "legend", "panels", "surface", "painter", "timeline", "player", "table"),
    *("report-list", "report-recording", "report"),
)
_STYLESHEETS = ("timeline.css", "report.css")
_MAX_PEAKS_PER_RECORDING = 200_000
_MIN_PEAKS_PER_RECORDING = 400  # one per waveform bar at full width
_MAX_PEAKS_PER_REPORT = 2_000_000
_TRACK_ITEM_KEYS = ("start", "end", "emotion", "confidence", "doubtful", "corrected", "arousal", "valence")


@dataclass(frozen=True, kw_only=True)
class _IndexedSegment(Segment):
    """A segment with its index in the timeline, which its per-track copies retain."""

    index: int

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        return {key: document[key] for key in _TRACK_ITEM_KEYS} | {"index": self.index}


def build_view(timeline: Timeline, max_peak_count: int = _MAX_PEAKS_PER_RECORDING) -> dict[str, Any]:
    """Build the view model `View` of `static/types.d.ts`. A track's items have that modality's scores."""
    segments = [
        _IndexedSegment(**vars(segment), index=index) for index, segment in enumerate(timeline.segments)
    ]
    tracks = [
        {"name": name, "items": [item.to_dict() for item in items]}
        for name, items in replace(timeline, segments=tuple(segments)).build_tracks().items()
    ]
    return {
        "timeline": timeline.to_dict(),
        "caption": _format_caption(timeline),
        "tracks": tracks,
        "people": [person.name for person in timeline.summary.speakers] if timeline.summary else [],
        "colors": assign_colors(timeline.labels),
        "waveform": _quantize_waveform(timeline.waveform, max_peak_count),
    }


def render_page(results: Sequence[Timeline | InputError]) -> str:
    """Render one timeline, or the summary table of several results, as a self-contained HTML document."""
    from jinja2 import Environment, FileSystemLoader

    timelines = [result for result in results if isinstance(result, Timeline)]
    colors = assign_colors(label for timeline in timelines for label in timeline.labels)
    peak_count = max(_MAX_PEAKS_PER_REPORT // max(len(timelines), 1), _MIN_PEAKS_PER_RECORDING)
    peak_count = min(peak_count, _MAX_PEAKS_PER_RECORDING)
    recordings = (
        build_view(result, peak_count) | {"colors": colors}
        if isinstance(result, Timeline)
        else serialize_result(result)
        for result in results
    )
    is_single_timeline = len(results) == len(timelines) == 1
    script = _concatenate_files(f"{name}.js" for name in _SCRIPT_MODULES)
    environment = Environment(loader=FileSystemLoader(STATIC_DIRECTORY), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        title=Path(results[0].file).name if len(results) == 1 else f"{len(results):,} recordings",
        summary=None if is_single_timeline else {"rows": _build_report_rows(results), "colors": colors},
        recordings=recordings,
        script=re.sub(r"(?m)^import .*\n", "", script),  # concatenated modules have one scope
        styles=_concatenate_files(_STYLESHEETS),
    )


def _concatenate_files(names: Iterable[str]) -> str:
    """Concatenate files of `STATIC_DIRECTORY`."""
    return "".join((STATIC_DIRECTORY / name).read_text("utf-8") for name in names)


def _build_report_rows(results: Sequence[Timeline | InputError]) -> list[dict[str, Any]]:
    """Build the rows of the summary table, each with the index of its recording."""
    return [
        row | {"recordingIndex": index}
        for index, result in enumerate(results)
        for row in build_summary_rows(result)
    ]


def _format_caption(timeline: Timeline) -> str:
    """Format the duration, the segment counts and the model name."""
    segment_count = len(timeline.segments)
    counts = "1 segment" if segment_count == 1 else f"{segment_count} segments"
    if doubtful_count := sum(segment.doubtful for segment in timeline.segments):
        counts += f", {doubtful_count} doubtful"
    return f"{format_timestamp(timeline.duration, 0)} · {counts} · model {timeline.model}"


def _quantize_waveform(peaks: np.ndarray, max_peak_count: int) -> list[int]:
    """Max-pool `peaks` to at most `max_peak_count` values, and scale them to integers from 0 to 99."""
    if not len(peaks):
        return []
    stride = math.ceil(len(peaks) / max_peak_count)
    peaks = np.maximum.reduceat(peaks, np.arange(0, len(peaks), stride))
    return np.round(99 * peaks / (peaks.max() or 1)).astype(int).tolist()
