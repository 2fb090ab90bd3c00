"""Baselines: speech that is known to be neutral, which informs the adaptation to its speaker."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np

from mien.analysis.adaptation import SpeakerBaselines
from mien.analysis.audio_reader import AudioReader, open_audio_reader
from mien.analysis.scoring import UtteranceScorer
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import NO_TURNS, SpeakerTurns, build_speaker_assigner
from mien.errors import InputError, UsageError
from mien.media.audio import SAMPLE_RATE
from mien.media.source import Source, expand_paths, get_source_name
from mien.storage.tables import parse_seconds
from mien.timeline.segment import Segment
from mien.vad.utterance import Utterance

type TimeRange = tuple[float, float]
type BaselineReference = Source | TimeRange
"""A recording of neutral speech, or (start, end) in seconds within the analysed recording."""
type BaselineReferences = BaselineReference | list[BaselineReference]
type BaselineArgument = BaselineReferences | Mapping[str | None, BaselineReferences]

_MIN_SPEECH_SECONDS = 0.5
_MODES = ("auto", "none")


@dataclass(frozen=True)
class BaselineSpec:
    """The parsed `baseline` argument, by speaker. The key None applies to every other speaker.

    Attributes
    ----------
    file_baselines : SpeakerBaselines or None
        Baselines from separate files, which are the same for every recording. None disables adaptation.
    time_ranges : mapping of speaker to list of (float, float)
        Ranges in seconds, whose speech is scored in each recording.
    """

    file_baselines: SpeakerBaselines | None
    time_ranges: Mapping[str | None, list[TimeRange]]

    def check_speakers(self, segments: Sequence[Segment]) -> list[str]:
        """Return a warning for each speaker that has a baseline but none of `segments`."""
        speakers = {*(self.file_baselines or ()), *self.time_ranges} - {
            segment.speaker for segment in segments
        }
        return [
            f"no speaker is named '{speaker}', so that baseline was not used"
            for speaker in sorted(filter(None, speakers))
        ]


def parse_time_range(text: str) -> TimeRange | None:
    """Parse `2-7.5` or `0:02-0:07.5` into (start, end) in seconds. Return None for any other text."""
    start_text, _, end_text = re.sub(r"\.\.|\u2013", "-", text).partition("-")
    start, end = parse_seconds(start_text), parse_seconds(end_text)
    return None if start is None or end is None else (start, end)


def load_baseline_spec(baseline: BaselineArgument | None, settings: AnalysisSettings) -> BaselineSpec:
    """Validate the `baseline` argument, and score the files in it.

    Parameters
    ----------
    baseline : {"auto", "none"}, reference, list of references, mapping of speaker to either, or None
        A reference is a path, a binary file object, (start, end), or text as on the command line: `0-5`,
        `calm.wav`, or either after `SPEAKER=`. None means "auto".
    settings : AnalysisSettings

    Returns
    -------
    BaselineSpec
    """
    arguments = [] if baseline is None else list(_iter_references(baseline))
    modes = {mode for _, reference in arguments if (mode := _parse_mode(reference))}
    references = [(speaker, reference) for speaker, reference in arguments if not _parse_mode(reference)]
    if any(speaker and _parse_mode(reference) for speaker, reference in arguments):
        raise UsageError("baseline auto or none applies to all speakers, got it for one speaker")
    if "none" in modes and (references or "auto" in modes):
        raise UsageError("baseline none disables adaptation, and cannot be combined with another baseline")
    if not references:
        return BaselineSpec(None if "none" in modes else {}, {})
    if not settings.uses_modality("voice"):
        raise UsageError(
            f"baseline requires the voice, but only the face head of model {settings.model.name!r} is in use"
        )
    if "neutral" not in settings.voice_head.labels:
        raise UsageError(
            "baseline requires a voice head with the label 'neutral'; "
            f"model {settings.model.name!r} has {', '.join(settings.voice_head.labels)}"
        )
    utterances: dict[str | None, list[Utterance]] = {}
    time_ranges: dict[str | None, list[TimeRange]] = {}
    for speaker, reference in references:
        if not isinstance(reference, tuple):
            utterances.setdefault(speaker, []).extend(_read_baseline_files(reference, settings))
        elif 0 <= reference[0] < reference[1]:
            time_ranges.setdefault(speaker, []).append(reference)
        else:
            raise UsageError(
                "a baseline time range must end after it starts, and start at 0 or later; "
                f"got {reference[0]:g}-{reference[1]:g}"
            )
    for speaker in utterances:
        if speaker in time_ranges:
            raise UsageError(f"baseline must be files or time ranges, got both{_format_speaker(speaker)}")
    return BaselineSpec(_compute_baselines(utterances, settings), time_ranges)


def compute_recording_baselines(
    reader: AudioReader, spec: BaselineSpec, settings: AnalysisSettings, turns: SpeakerTurns
) -> SpeakerBaselines:
    """Compute the baselines for one recording, decoding it up to the end of the last time range.

    A time range without a speaker gives a baseline to every speaker who speaks in it.

    Parameters
    ----------
    reader : AudioReader
    spec : BaselineSpec
        Must have at least one time range.
    settings : AnalysisSettings
    turns : SpeakerTurns

    Returns
    -------
    SpeakerBaselines
        Includes `spec.file_baselines`.
    """
    excerpts: dict[str | None, list[Utterance]] = {}
    stop_time = max(end for time_ranges in spec.time_ranges.values() for _, end in time_ranges)
    for utterance in _read_utterances(reader, settings, turns, stop_time):
        for start, end in spec.time_ranges.get(utterance.speaker) or spec.time_ranges.get(None, []):
            start_index = max(0, round((start - utterance.start) * SAMPLE_RATE))
            end_index = max(0, round((end - utterance.start) * SAMPLE_RATE))
            samples = utterance.samples[start_index:end_index]
            if len(samples) >= _MIN_SPEECH_SECONDS * SAMPLE_RATE:
                excerpt = Utterance.from_samples(
                    samples, utterance.start_sample + start_index, utterance.channel
                )
                excerpts.setdefault(utterance.speaker, []).append(excerpt)
    for speaker in spec.time_ranges:
        if not excerpts or (speaker is not None and speaker not in excerpts):
            cause = f"the baseline time range contains no speech{_format_speaker(speaker)}"
            raise InputError(reader.name, cause)
    return {**_compute_baselines(excerpts, settings), **(spec.file_baselines or {})}


def _parse_mode(reference: BaselineReference) -> str | None:
    """Return "auto" or "none" for that text in any letter case, and None for a reference to speech."""
    text = reference.strip().lower() if isinstance(reference, str) else None
    return text if text in _MODES else None


def _format_speaker(speaker: str | None) -> str:
    """Format the end of an error message that concerns `speaker`."""
    return f" for speaker {speaker}" if speaker else ""


def _iter_references(baseline: BaselineArgument) -> Iterator[tuple[str | None, BaselineReference]]:
    """Flatten the `baseline` argument into parsed (speaker, reference) pairs."""
    references_by_speaker = baseline if isinstance(baseline, Mapping) else {None: baseline}
    for speaker, references in references_by_speaker.items():
        for reference in references if isinstance(references, list) else [references]:
            yield _parse_reference(None if speaker is None else str(speaker), reference)


def _parse_reference(
    speaker: str | None, reference: BaselineReference
) -> tuple[str | None, BaselineReference]:
    """Parse text of the form `[SPEAKER=]RANGE` or `[SPEAKER=]PATH`. An existing path may contain `=`."""
    is_range = isinstance(reference, tuple) and [isinstance(time, Real) for time in reference] == [True, True]
    if not (is_range or isinstance(reference, str | os.PathLike) or hasattr(reference, "read")):
        raise UsageError(
            f"baseline must be a path, a file object or (start, end), got {type(reference).__name__}"
        )
    if not isinstance(reference, str) or (not parse_time_range(reference) and os.path.lexists(reference)):
        return speaker, reference
    if speaker is None and "=" in reference:
        speaker, reference = (part.strip() for part in reference.split("=", 1))
    return speaker, parse_time_range(reference) or reference


def _read_baseline_files(reference: Source, settings: AnalysisSettings) -> Iterator[Utterance]:
    """Yield the utterances of a file, or of every recording in a directory, downmixed to mono."""
    sources: Sequence[Source] = [reference]
    if isinstance(reference, str | Path):
        sources = expand_paths([reference])
    for source in sources:
        with open_audio_reader(source, None, replace(settings, channels="mix")) as reader:
            utterances = list(_read_utterances(reader, settings, NO_TURNS))
        if sum(len(utterance.samples) for utterance in utterances) < _MIN_SPEECH_SECONDS * SAMPLE_RATE:
            cause = f"contains no speech of the {_MIN_SPEECH_SECONDS} s or more that a baseline requires"
            raise InputError(get_source_name(source), cause)
        yield from utterances


def _read_utterances(
    reader: AudioReader, settings: AnalysisSettings, turns: SpeakerTurns, stop_time: float = math.inf
) -> Iterator[Utterance]:
    """Run only segmentation and speaker assignment, on the first `stop_time` seconds of the recording."""
    assigner = build_speaker_assigner(reader.channel_layout, turns, settings.model.detector)
    for block in reader.iter_blocks(stop_time=stop_time):
        yield from assigner.process_audio(block)
    yield from assigner.flush_utterances()


def _compute_baselines(
    utterances: Mapping[str | None, Sequence[Utterance]], settings: AnalysisSettings
) -> SpeakerBaselines:
    """Score each speaker's utterances."""
    scorer = UtteranceScorer(settings.model)
    return {
        speaker: np.array(
            [scorer.predict_utterance(utterance).probabilities for utterance in speaker_utterances]
        )
        for speaker, speaker_utterances in utterances.items()
    }
