"""The text rendering of a timeline for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby

from mien.formats.labels import format_dimensions, format_emotion, format_transcript
from mien.formats.palette import assign_colors
from mien.formats.timestamps import format_timestamp
from mien.storage.text import escape_control_characters
from mien.timeline.schema import DOUBT_THRESHOLD
from mien.timeline.segment import Prediction, Segment
from mien.timeline.summary import PersonSummary, average_scores, format_speaker_name, sum_emotion_durations
from mien.timeline.timeline import Timeline

_MAX_SEGMENT_LINES = 30
_MAX_CONDENSED_LINES = 20
_MAX_TRANSCRIPT_LINES = 3
_CONDENSED_PERIODS_SECONDS = (10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_SYMBOL_OVERRIDES = {"surprise": "!", "neutral": "-"}
_EMPTY_MESSAGE = "  No speech or face found.\n"


class TerminalRenderer:
    """Format segments and timelines as text.

    Parameters
    ----------
    labels : iterable of str
        All emotion labels that can occur.
    use_color : bool
        Use 24-bit ANSI colors. Without them, the track chart shows each emotion's initial.
    width : int
        Terminal width in columns. At most 120 are used.
    """

    def __init__(self, labels: Iterable[str], *, use_color: bool = False, width: int = 100) -> None:
        self._colors = assign_colors(labels)
        self._use_color = use_color
        self._width = min(width, 120)
        self._label_width = max(map(len, self._colors), default=0) + 1

    def format_segment(self, segment: Segment, name_width: int = 0) -> str:
        """Format a segment as a line, with any transcript below it. `name_width` 0 omits the name column."""
        name = f"{_format_person_name(segment):<{name_width}}  " if name_width else ""
        label = f"{escape_control_characters(format_emotion(segment)):<{self._label_width}}"
        bar = f"{'█' * round(10 * segment.confidence):<10}"
        modality_labels = ", ".join(
            f"{modality} {escape_control_characters(segment.only(modality).emotion)}"
            for modality in segment.by_source
        )
        time_range = f"{format_timestamp(segment.start):>8} - {format_timestamp(segment.end):<8}"
        prediction = self._colorize_text(f"{label} {bar}", segment.emotion)
        details = [format_dimensions(segment), modality_labels, "corrected" if segment.corrected else ""]
        line = (
            f"{time_range} {name}{prediction} {segment.confidence:4.0%}  {'  '.join(filter(None, details))}"
        )
        return "\n".join([line.rstrip(), *self._wrap_transcript(segment, " " * (len(time_range) + 1))])

    def format_timeline(self, timeline: Timeline) -> str:
        """Format the title, the track chart, the segments and the summary."""
        duration = format_timestamp(timeline.duration)
        title = escape_control_characters(f"{timeline.file}  ({duration}, model {timeline.model})")
        if timeline.summary is None:
            return f"{title}\n{_EMPTY_MESSAGE}"
        lines = [title]
        if len(timeline.segments) > 1:
            lines += ["", *self._format_track_chart(timeline)]
        lines.append("")
        if len(timeline.segments) > _MAX_SEGMENT_LINES:
            lines += self._format_condensed_segments(timeline)
        else:
            names = {_format_person_name(segment) for segment in timeline.segments}
            name_width = 0 if names == {"voice"} else max(map(len, names))
            lines += [self.format_segment(segment, name_width) for segment in timeline.segments]
        return "\n".join([*lines, ""]) + self.format_summary(timeline)

    def format_summary(self, timeline: Timeline) -> str:
        """Format the overall prediction and, for several segments, each person's summary."""
        if (summary := timeline.summary) is None:
            return _EMPTY_MESSAGE
        emotion = self._colorize_text(escape_control_characters(summary.emotion), summary.emotion)
        doubt_marker = "?" if summary.doubtful else ""
        overall = f"{emotion}{doubt_marker} {summary.confidence:.0%}  {format_dimensions(summary)}"
        lines = ["", f"  Overall: {overall}".rstrip()]
        if len(timeline.segments) > 1:
            for person in summary.speakers:
                lines += _format_person_summary(person)
                if len(timeline.segments) > _MAX_SEGMENT_LINES:  # the condensed view has no transcript
                    for moment in person.moments:
                        lines += self._wrap_transcript(moment, f"      {format_timestamp(moment.start)} ")
        if summary.doubtful or any(segment.doubtful for segment in timeline.segments):
            lines.append(f"  ? marks a doubtful label: its confidence is under {DOUBT_THRESHOLD:.0%}.")
        return "\n".join([*lines, ""])

    def _wrap_transcript(self, segment: Segment, prefix: str) -> list[str]:
        """Wrap the segment's text to at most `_MAX_TRANSCRIPT_LINES` lines, indented by `prefix`."""
        return textwrap.wrap(
            format_transcript(segment),
            max(self._width, len(prefix) + 20),
            initial_indent=prefix,
            subsequent_indent=" " * len(prefix),
            max_lines=_MAX_TRANSCRIPT_LINES,
        )

    def _colorize_text(self, text: str, label: str) -> str:
        """Wrap `text` in the ANSI color of `label`, if colors are enabled."""
        if not self._use_color:
            return text
        red, green, blue = bytes.fromhex(self._colors[label][1:])
        return f"\x1b[38;2;{red};{green};{blue}m{text}\x1b[0m"

    def _get_symbol(self, label: str, is_doubtful: bool) -> str:
        """Return the character that represents `label` in the track chart."""
        if self._use_color:
            return "▒" if is_doubtful else "█"
        initial = escape_control_characters(_SYMBOL_OVERRIDES.get(label, label[:1]))[:1]
        return initial if is_doubtful else initial.upper()

    def _format_track_chart(self, timeline: Timeline) -> list[str]:
        """Format one row of symbols per track, followed by the time axis and the legend."""
        tracks = {
            escape_control_characters(name)[:24]: segments
            for name, segments in timeline.build_tracks().items()
        }
        name_width = max(map(len, tracks))
        column_count = max(20, self._width - name_width - 7)
        lines, used_labels = [], set()
        for name, segments in tracks.items():
            symbols = ""
            for cell, run in groupby(_rasterize_segments(segments, timeline.duration, column_count)):
                run_length = len(list(run))
                if cell is None:
                    symbols += " " * run_length
                    continue
                label, is_doubtful = cell
                symbols += self._colorize_text(self._get_symbol(label, is_doubtful) * run_length, label)
                used_labels.add(label)
            lines.append(f"  {name:<{name_width}} |{symbols}|")
        legend = "  ".join(
            self._colorize_text(f"{self._get_symbol(label, False)} {escape_control_characters(label)}", label)
            for label in sorted(used_labels)
        )
        time_axis = f"0:00{format_timestamp(timeline.duration, 0):>{column_count - 2}}"
        indent = " " * (name_width + 3)
        return [*lines, indent + time_axis, indent + legend]

    def _format_condensed_segments(self, timeline: Timeline) -> list[str]:
        """Format one line per fixed period, with the time fractions of its three main emotions."""
        duration, periods = timeline.duration, _CONDENSED_PERIODS_SECONDS
        period = next(
            (period for period in periods if duration / period <= _MAX_CONDENSED_LINES), periods[-1]
        )
        lines = []
        for index, segments in groupby(timeline.segments, lambda segment: segment.start // period):
            durations = sum_emotion_durations(segments)
            fractions = []
            for label, seconds in durations.most_common(3):
                name = escape_control_characters(label)
                text = f"{name:<{self._label_width}}{seconds / durations.total():4.0%}"
                fractions.append(self._colorize_text(text, label))
            start = format_timestamp(index * period, 0)
            end = format_timestamp(min((index + 1) * period, duration), 0)
            lines.append(f"{start:>8} - {end:<8} {'  '.join(fractions)}")
        note = f"  Fractions of time, condensed from {len(timeline.segments)} segments; -o FILE.csv has all."
        return [*lines, note]


def _format_person_summary(person: PersonSummary) -> list[str]:
    """Format a person's duration per emotion and most confident segments."""
    durations = [
        f"{escape_control_characters(label)} {format_timestamp(total)}"
        for label, total in person.seconds.items()
    ]
    lines = [f"  {escape_control_characters(person.name)}: {', '.join(durations)}"]
    if person.moments:
        moments = ", ".join(
            f"{segment.emotion} {segment.confidence:.0%} at {format_timestamp(segment.start)}"
            for segment in person.moments
        )
        lines.append(f"    strongest: {escape_control_characters(moments)}")
    return lines


def _format_person_name(segment: Segment) -> str:
    """Format a segment's speaker and face track, such as "speaker 1 + face 2"."""
    names = []
    if "voice" in segment.sources:
        names.append(format_speaker_name(segment.speaker))
    if "face" in segment.sources:
        names.append(f"face {segment.face}")
    return escape_control_characters(" + ".join(names))


def _rasterize_segments(
    segments: Sequence[Segment], duration: float, column_count: int
) -> list[tuple[str, bool] | None]:
    """Return `(emotion, is_doubtful)` for each column of a track, or None for a column without segments."""
    columns: list[list[Segment]] = [[] for _ in range(column_count)]
    for segment in segments:
        first = min(column_count - 1, round(segment.start / duration * column_count))
        stop = min(column_count, max(first + 1, round(segment.end / duration * column_count)))
        for column in columns[first:stop]:
            column.append(segment)
    predictions = [Prediction(average_scores(column)) if column else None for column in columns]
    return [(prediction.emotion, prediction.doubtful) if prediction else None for prediction in predictions]
