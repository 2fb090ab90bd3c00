"""Aggregation of segments, per recording and per speaker."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mien.timeline import schema
from mien.timeline.segment import Prediction, Segment

_MAX_MOMENTS = 3
_MIN_MOMENT_SECONDS = 0.999  # one second, allowing for floating-point error; excludes most backchannels
_FULL_WEIGHT_SECONDS = 2.0
_MIN_WEIGHT = 1e-6
_MOMENT_KEYS = ("start", "end", "emotion", "confidence")


@dataclass(frozen=True, kw_only=True)
class Aggregate(Prediction):
    """Duration-weighted means over segments. A corrected segment counts as its user's label.

    Attributes
    ----------
    arousal, valence : float or None
        From -1 to 1. None if no segment has a value.
    """

    arousal: float | None = None
    valence: float | None = None

    def _serialize_aggregate(self) -> schema.Aggregate:
        """Return the means as JSON values."""
        return {**self._serialize_prediction(), "arousal": self.arousal, "valence": self.valence}


@dataclass(frozen=True, kw_only=True)
class PersonSummary(Aggregate):
    """The summary of one speaker, or of one face track while it is silent.

    Attributes
    ----------
    scores : mapping of str to float
        Duration-weighted mean of the person's segment scores.
    speaker, face : str or None
        Speaker label or face track label.
    seconds : mapping of str to float
        Total duration of each emotion, in descending order.
    moments : tuple of Segment
        Up to three strongest non-neutral segments of 1 s or more that are not doubtful, preferring
        distinct emotions. The strongest segment of anger is always included.
    """

    speaker: str | None
    face: str | None
    seconds: Mapping[str, float]
    moments: tuple[Segment, ...]

    @property
    def name(self) -> str:
        """The display name, such as "speaker 1" or "face 2"."""
        return f"face {self.face}" if self.face else format_speaker_name(self.speaker)

    def to_dict(self) -> schema.Person:
        """Return the summary as JSON values."""
        document: schema.Person = {
            "speaker": self.speaker,
            "face": self.face or "",
            **self._serialize_aggregate(),
            "seconds": {label: round(total, schema.TIME_DECIMALS) for label, total in self.seconds.items()},
            "moments": [{key: moment.to_dict()[key] for key in _MOMENT_KEYS} for moment in self.moments],
        }
        if not self.face:
            del document["face"]
        return document


@dataclass(frozen=True, kw_only=True)
class Summary(Aggregate):
    """The summary of a recording.

    Attributes
    ----------
    scores : mapping of str to float
        Duration-weighted mean of the speech segments' scores, or of the face segments' if there is no speech.
    speakers : tuple of PersonSummary
        The speakers, followed by the face tracks.
    """

    speakers: tuple[PersonSummary, ...]

    def to_dict(self) -> schema.Summary:
        """Return the summary as JSON values."""
        return {**self._serialize_aggregate(), "speakers": [person.to_dict() for person in self.speakers]}


def average_scores(segments: Iterable[Segment]) -> dict[str, float]:
    """Compute the duration-weighted mean of the segments' `effective_scores`, normalized to sum to 1."""
    totals: dict[str, float] = {}
    for segment in segments:
        for label, score in segment.effective_scores.items():
            totals[label] = totals.get(label, 0.0) + score * max(segment.duration, _MIN_WEIGHT)
    normalizer = sum(totals.values())
    return {label: total / normalizer for label, total in totals.items()}


def average_dimension(segments: Iterable[Segment], dimension: str) -> float | None:
    """Compute the duration-weighted mean of "arousal" or "valence". Return None if no segment has a value."""
    total = total_weight = 0.0
    for segment in segments:
        if (value := getattr(segment, dimension)) is not None:
            weight = max(segment.duration, _MIN_WEIGHT)
            total += weight * value
            total_weight += weight
    return round(total / total_weight, schema.SCORE_DECIMALS) if total_weight else None


def sum_emotion_durations(segments: Iterable[Segment]) -> Counter[str]:
    """Sum the segments' durations in seconds, per predicted emotion."""
    durations: Counter[str] = Counter()
    for segment in segments:
        durations.update({segment.emotion: segment.duration})
    return durations


def format_speaker_name(speaker: str | None) -> str:
    """Return a display name: "voice" for None, "speaker 1" for "1", and any other label unchanged."""
    if speaker is None:
        return "voice"
    return f"speaker {speaker}" if speaker.isdigit() else speaker


def summarize_segments(segments: Sequence[Segment]) -> Summary | None:
    """Summarize the segments overall and per person. Return None if there are no segments."""
    if not segments:
        return None
    segments_by_person: dict[tuple[str | None, str | None], list[Segment]] = {}
    for segment in segments:
        key = (segment.speaker, None) if "voice" in segment.sources else (None, segment.face)
        segments_by_person.setdefault(key, []).append(segment)
    averaged_segments = [segment for segment in segments if "voice" in segment.sources] or segments
    sorted_keys = sorted(segments_by_person, key=lambda key: (key[1] or "", key[0] or ""))
    people = tuple(_summarize_person(*key, segments_by_person[key]) for key in sorted_keys)
    return Summary(
        average_scores(averaged_segments),
        arousal=average_dimension(averaged_segments, "arousal"),
        valence=average_dimension(averaged_segments, "valence"),
        speakers=people,
    )


def _summarize_person(speaker: str | None, face: str | None, segments: list[Segment]) -> PersonSummary:
    """Summarize the segments of one speaker or face track."""
    return PersonSummary(
        average_scores(segments),
        arousal=average_dimension(segments, "arousal"),
        valence=average_dimension(segments, "valence"),
        speaker=speaker,
        face=face,
        seconds=dict(sum_emotion_durations(segments).most_common()),
        moments=_select_moments(segments),
    )


def _compute_strength(segment: Segment) -> float:
    """Compute the confidence, scaled down for a segment shorter than `_FULL_WEIGHT_SECONDS`."""
    return segment.confidence * min(1.0, segment.duration / _FULL_WEIGHT_SECONDS)


def _select_moments(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """Select the strongest non-neutral segments: that of anger, then one per other emotion, then any."""
    ranked = sorted(segments, key=_compute_strength, reverse=True)
    best_by_emotion: dict[str, Segment] = {}
    if anger_segments := [segment for segment in ranked if segment.emotion == "anger"]:
        best_by_emotion["anger"] = anger_segments[0]
    remaining = []
    for segment in ranked:
        if segment.emotion == "neutral" or segment.doubtful or segment.duration < _MIN_MOMENT_SECONDS:
            continue
        if best_by_emotion.setdefault(segment.emotion, segment) is not segment:
            remaining.append(segment)
    moments = [*best_by_emotion.values(), *remaining][:_MAX_MOMENTS]
    return tuple(sorted(moments, key=_compute_strength, reverse=True))
