"""Analysis of a recording with its stored options, turn file, baselines and speaker assignments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from mien.analysis.analyzer import Analyzer
from mien.errors import UsageError
from mien.media.source import has_video
from mien.models.model import Model
from mien.review.corrections import get_segment_key
from mien.review.recording import Baseline, Recording
from mien.review.turn_file import write_turn_file
from mien.runtime.parallel import ProgressCallback
from mien.timeline.segment import Segment, sort_segments
from mien.timeline.timeline import Timeline
from mien.timeline.turn import Turn

_SEGMENTATION_OPTIONS = ("channels", "speakers", "per_turn")
_FACE_OPTIONS = ("model", "emotions", "use")
_UNNAMED_SPEAKER = "(unnamed)"  # a baseline for the speaker None would apply to every speaker


def analyze_recording(
    recording: Recording,
    file: BinaryIO,
    model: Model,
    *,
    options: Mapping[str, Any],
    has_new_turn_file: bool = False,
    baseline_files: Mapping[str, BinaryIO] | None = None,
    jobs: int,
    max_seconds: float,
    progress: ProgressCallback,
) -> Recording:
    """Compute the timeline of `recording` from its audio.

    Parameters
    ----------
    recording : Recording
        Supplies the turn file, the baselines, and any earlier timeline with its edits.
    file : binary file object
        The recording's content.
    model : Model
    options : mapping
        Keyword arguments of `Analyzer` that differ from its defaults. The value of `model` is only stored.
    has_new_turn_file : bool
        Whether the turn file differs from that of the earlier timeline.
    baseline_files : mapping of str to binary file object, optional
        The content of the baselines that are files, by name.
    jobs, max_seconds, progress
        See `Analyzer` and `Analyzer.analyze`.

    Returns
    -------
    Recording
        A copy with the new timeline and `options`.
    """
    arguments = {**options, "model": model, "jobs": jobs, "max_seconds": max_seconds}
    speech = [segment for segment in recording.timeline.segments if "voice" in segment.sources]
    # Speaker assignments refer to the earlier segments, so they cannot guide a new segmentation.
    keeps_segments = not has_new_turn_file and all(
        options.get(name) == recording.options.get(name) for name in _SEGMENTATION_OPTIONS
    )
    uses_assigned_speakers = keeps_segments and _needs_assigned_speakers(recording, speech)
    baselines: dict[str | None, Any] = {}
    for baseline in recording.baselines:
        speaker = _resolve_baseline_speaker(baseline, recording, speech, uses_assigned_speakers)
        baselines.setdefault(speaker, []).append(_get_reference(baseline, baseline_files or {}))
    with write_turn_file(recording.turn_file) as turns_path:
        arguments["segments"] = turns_path
        if uses_assigned_speakers:
            arguments |= {"segments": _build_turns(recording, speech), "per_turn": True, "speakers": None}
            if options.get("channels") == "split":  # the turns have their channels
                del arguments["channels"]
        arguments["baseline"] = baselines or options.get("baseline")
        analyzer = Analyzer(**arguments)
        timeline = analyzer.stream(file, name=recording.timeline.file, progress=progress).build_timeline()
    if uses_assigned_speakers:
        timeline = _restore_model_speakers(timeline, speech)
        if all(options.get(name) == recording.options.get(name) for name in _FACE_OPTIONS):
            timeline = _restore_face_segments(timeline, recording.timeline)
    return replace(recording, timeline=timeline, options=options, has_video=has_video(file))


def _get_speaker_label(recording: Recording, speaker_id: str) -> str:
    """Return the display name of `speaker_id`, as the non-empty speaker of a turn."""
    return recording.edits.get_speaker_name(speaker_id) or _UNNAMED_SPEAKER


def _needs_assigned_speakers(recording: Recording, speech: Sequence[Segment]) -> bool:
    """Return whether a baseline is for one speaker, and the reviewer has split or merged the model's."""
    if all(baseline.speaker_id is None for baseline in recording.baselines):
        return False
    edits = recording.edits
    speaker_ids = set(map(edits.get_speaker_id, speech))
    is_merged = len(set(map(edits.get_speaker_name, speaker_ids))) < len(speaker_ids)
    return is_merged or any(edits.get_correction(segment).speaker_id is not None for segment in speech)


def _build_turns(recording: Recording, speech: Sequence[Segment]) -> list[Turn]:
    """Build one turn per speech segment, with the speaker that the reviewer assigned."""
    turns = []
    for segment in speech:
        speaker = _get_speaker_label(recording, recording.edits.get_speaker_id(segment))
        turns.append(Turn(segment.start, segment.end, speaker, channel=segment.channel, text=segment.text))
    return turns


def _resolve_baseline_speaker(
    baseline: Baseline, recording: Recording, speech: Sequence[Segment], uses_assigned_speakers: bool
) -> str | None:
    """Return the name by which the analysis knows the speaker of `baseline`, or None for every speaker."""
    speaker_id = baseline.speaker_id
    if speaker_id is None:
        return None
    # If the speech in a time range has been reassigned to another speaker, so is the baseline.
    speaker_ids = [
        recording.edits.get_speaker_id(segment)
        for segment in speech
        if baseline.start is not None
        and baseline.end is not None
        and segment.start < baseline.end
        and baseline.start < segment.end
    ]
    if speaker_id not in speaker_ids and len(set(speaker_ids)) == 1:
        speaker_id = speaker_ids[0]
    return _get_speaker_label(recording, speaker_id) if uses_assigned_speakers else speaker_id or None


def _get_reference(baseline: Baseline, baseline_files: Mapping[str, BinaryIO]) -> Any:
    """Return the time range or the file object of `baseline`."""
    if baseline.file_name is None:
        return baseline.start, baseline.end
    if baseline.file_name not in baseline_files:
        raise UsageError(
            f"the baseline {baseline.file_name} is not stored, because it is audio; add it again or remove it"
        )
    return baseline_files[baseline.file_name]


def _restore_model_speakers(timeline: Timeline, speech: Sequence[Segment]) -> Timeline:
    """Give the segments of `timeline` the speakers that they have in `speech`, to which the edits apply."""
    speakers = {get_segment_key(segment): segment.speaker for segment in speech}
    segments = [
        replace(segment, speaker=speakers.get(get_segment_key(segment), segment.speaker))
        for segment in timeline.segments
    ]
    return replace(timeline, segments=tuple(segments))


def _restore_face_segments(timeline: Timeline, earlier: Timeline) -> Timeline:
    """Add the face-only segments of `earlier`, which an analysis by turns omits."""
    segments = [segment for segment in timeline.segments if "voice" in segment.sources]
    segments += [segment for segment in earlier.segments if "voice" not in segment.sources]
    return replace(timeline, segments=tuple(sort_segments(segments)))
