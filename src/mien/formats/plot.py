"""The PNG and SVG plot of a timeline."""

import warnings
from itertools import cycle, groupby
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from mien.formats.palette import assign_colors
from mien.formats.timestamps import format_timestamp
from mien.storage.text import escape_control_characters
from mien.timeline.segment import Segment
from mien.timeline.summary import average_dimension, format_speaker_name
from mien.timeline.timeline import Timeline

_TICK_INTERVALS_SECONDS = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400)
_MAX_TICK_COUNT = 12
_DOUBTFUL_ALPHA = 0.4
_MAX_PEAK_COUNT = 2000
_MAX_CURVE_POINTS = 100
_DIMENSIONS = ("arousal", "valence")
_CURVE_COLORS = ("#202124", "#7b4fc9", "#8c6d31", "#117777")  # distinct from the emotion colors
_HATCH = "////"


def write_plot(timeline: Timeline, path: Path, format: str) -> None:
    """Plot the waveform above the tracks and the arousal and valence curves, as "png" or "svg".

    A bar's height is its segment's confidence. Doubtful segments are translucent, and corrected ones hatched.
    """
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _build_figure(timeline).savefig(path, format=format, dpi=150, metadata={"Date": None})


def _build_figure(timeline: Timeline) -> Figure:
    """Build the figure with its waveform axes, track axes and legend."""
    tracks, colors = timeline.build_tracks(), assign_colors(timeline.labels)
    row_count = max(1, len(tracks))
    dimensions = [name for name in _DIMENSIONS if average_dimension(timeline.segments, name) is not None]
    height_ratios = [1, row_count, *[1.4] * len(dimensions)]
    figure = Figure(figsize=(11, 1.3 + 0.7 * sum(height_ratios)), layout="constrained")
    all_axes = figure.subplots(len(height_ratios), sharex=True, height_ratios=height_ratios)
    waveform_axes, track_axes, *curve_axes = all_axes
    _draw_waveform(waveform_axes, timeline)
    _draw_tracks(track_axes, tracks, colors, row_count)
    for axes, dimension in zip(curve_axes, dimensions, strict=True):
        _draw_curves(axes, timeline, dimension, has_legend=dimension == dimensions[0])
    _configure_time_axis(all_axes[-1], timeline.duration)
    if emotions := sorted({segment.emotion for segments in tracks.values() for segment in segments}):
        handles = [Patch(color=colors[label], label=escape_control_characters(label)) for label in emotions]
        handles.append(Patch(color="none", label="height: confidence; pale: doubtful"))
        if any(segment.corrected for segment in timeline.segments):
            handles.append(Patch(facecolor="none", edgecolor="#5f6368", hatch=_HATCH, label="corrected"))
        legend = figure.legend(
            handles=handles, loc="outside lower center", ncols=8, frameon=False, handlelength=1
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _draw_waveform(axes: Axes, timeline: Timeline) -> None:
    """Draw the title and the peak envelope."""
    summary = timeline.summary
    result = f"{summary.emotion} {summary.confidence:.0%}" if summary else "no speech or face found"
    axes.set_title(
        escape_control_characters(f"{Path(timeline.file).name}: {result}"), loc="left", parse_math=False
    )
    if peak_count := len(timeline.waveform):
        bin_starts = np.unique(np.linspace(0, peak_count, _MAX_PEAK_COUNT, endpoint=False).astype(int))
        peaks = np.maximum.reduceat(timeline.waveform, bin_starts)
        times = (bin_starts + 0.5) / peak_count * timeline.duration
        axes.fill_between(times, -peaks, peaks, color="#5f6368", linewidth=0)
    axes.set_axis_off()


def _draw_tracks(
    axes: Axes, tracks: dict[str, list[Segment]], colors: dict[str, str], row_count: int
) -> None:
    """Draw one labelled row of bars per track, from the top down."""
    for row_index, segments in enumerate(tracks.values()):
        bottom = row_count - 1 - row_index
        polygons, fill_colors = [], []
        for segment in segments:
            start, end, top = segment.start, segment.end, bottom + 0.88 * segment.confidence
            polygons.append([(start, bottom), (start, top), (end, top), (end, bottom)])
            fill_colors.append((colors[segment.emotion], _DOUBTFUL_ALPHA if segment.doubtful else 1))
        axes.add_collection(PolyCollection(polygons, facecolors=fill_colors, linewidths=0))
        corrected = [
            polygon for polygon, segment in zip(polygons, segments, strict=True) if segment.corrected
        ]
        axes.add_collection(
            PolyCollection(corrected, facecolors="none", edgecolors="white", linewidths=0, hatch=_HATCH)
        )
        axes.axhline(bottom, color="#dadce0", linewidth=0.8, zorder=0)
    axes.set_ylim(0, row_count)
    track_names = [escape_control_characters(name)[:30] for name in tracks]
    axes.set_yticks(row_count - 0.55 - np.arange(len(tracks)), track_names, parse_math=False)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)


def _draw_curves(axes: Axes, timeline: Timeline, dimension: str, *, has_legend: bool) -> None:
    """Draw "arousal" or "valence" over time for each speaker, or for each face if there is no speech."""
    speech_segments = [segment for segment in timeline.segments if "voice" in segment.sources]
    segments_by_name: dict[str, list[Segment]] = {}
    for segment in speech_segments or timeline.segments:
        if getattr(segment, dimension) is not None:
            name = format_speaker_name(segment.speaker) if speech_segments else f"face {segment.face}"
            segments_by_name.setdefault(escape_control_characters(name)[:30], []).append(segment)
    names, lines = sorted(segments_by_name), []
    for name, color, marker in zip(names, cycle(_CURVE_COLORS), cycle("os^Dv")):
        times, values = _compute_curve(segments_by_name[name], dimension, timeline.duration)
        lines += axes.plot(times, values, color=color, marker=marker, markersize=3.5, linewidth=1.2)
    axes.axhline(0, color="#dadce0", linewidth=0.8, zorder=0)
    axes.set_ylim(-1.05, 1.05)
    axes.set_yticks([-1, 0, 1])
    axes.set_ylabel(dimension, rotation=0, horizontalalignment="right", verticalalignment="center")
    axes.spines[["right", "top"]].set_visible(False)
    if has_legend and len(names) > 1:
        legend = axes.legend(lines, names, loc="lower right", bbox_to_anchor=(1, 0.9), ncols=6, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _compute_curve(
    segments: list[Segment], dimension: str, duration: float
) -> tuple[list[float], list[float]]:
    """Return times and values, averaging the segments that start in each of `_MAX_CURVE_POINTS` bins."""
    bin_seconds = max(duration, 0.1) / _MAX_CURVE_POINTS
    times, values = [], []
    for _, group in groupby(segments, lambda segment: segment.start // bin_seconds):
        members = list(group)
        times.append((members[0].start + members[-1].end) / 2)
        values.append(average_dimension(members, dimension) or 0.0)
    return times, values


def _configure_time_axis(axes: Axes, duration: float) -> None:
    """Set the range and the shortest tick interval that gives at most `_MAX_TICK_COUNT` ticks."""
    axes.set_xlim(0, max(duration, 0.1))
    candidates = (interval for interval in _TICK_INTERVALS_SECONDS if duration / interval <= _MAX_TICK_COUNT)
    interval = next(candidates, _TICK_INTERVALS_SECONDS[-1])
    decimals = 1 if interval < 1 else 0
    axes.xaxis.set_major_locator(MultipleLocator(interval))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: format_timestamp(seconds, decimals)))
