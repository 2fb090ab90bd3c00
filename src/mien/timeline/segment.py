"""A time range of a recording, with its emotion scores."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

from mien.errors import UsageError, validate_type
from mien.timeline import schema
from mien.timeline.circumplex import compute_arousal_valence
from mien.timeline.schema import DOUBT_THRESHOLD, SCORE_DECIMALS, Scores, SegmentFields


@dataclass(frozen=True)
class Prediction:
    """A probability distribution over emotions.

    Attributes
    ----------
    scores : mapping of str to float
        Probability of each emotion.
    """

    scores: Scores

    @property
    def emotion(self) -> str:
        """The label with the highest probability."""
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def confidence(self) -> float:
        """The probability of `emotion`."""
        return self.scores[self.emotion]

    @property
    def doubtful(self) -> bool:
        """Whether `confidence` is below 0.5."""
        return self.confidence < DOUBT_THRESHOLD

    def _serialize_prediction(self) -> schema.Prediction:
        """Return the rounded scores and the values derived from them."""
        return {
            "emotion": self.emotion,
            "confidence": round(self.confidence, SCORE_DECIMALS),
            "doubtful": self.doubtful,
            "scores": {label: round(score, SCORE_DECIMALS) for label, score in self.scores.items()},
        }


@dataclass(frozen=True, kw_only=True)
class Segment(SegmentFields, Prediction):
    """A time range of a recording, with its emotion scores.

    Attributes
    ----------
    scores : mapping of str to float
        Probability of each emotion.
    start, end : float
        Boundaries in seconds.
    speaker : str or None
        Speaker label, if known.
    sources : tuple of {"voice", "face"}
        Modalities that `scores` come from.
    face : str or None
        Face track label, if "face" is in `sources`.
    by_source : mapping of str to mapping
        Each modality's scores before fusion. Empty for a single modality.
    arousal, valence : float or None
        From -1 to 1. If neither is given, both are derived from `scores` by `compute_arousal_valence`.
    text : str or None
        Transcript, if one was supplied.
    channel : int or None
        One-based audio channel that was scored. None for mono or a downmix.
    corrected_emotion : str or None
        A user's label, which overrides `emotion`. `scores`, `arousal` and `valence` remain the model's.
    final : bool
        False for an interim result of a live stream.
    ratings : mapping of str to float
        A rating head's arousal or valence, which replaces the derived value.
    """

    corrected_emotion: str | None = None
    final: bool = True
    ratings: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        validate_type("scores", self.scores, Mapping, "a mapping of labels to probabilities")
        validate_type("start", self.start, Real, "a number")
        validate_type("end", self.end, Real, "a number")
        if self.speaker is not None:
            object.__setattr__(self, "speaker", str(self.speaker))
        if self.arousal is None and self.valence is None and (means := compute_arousal_valence(self.scores)):
            object.__setattr__(self, "arousal", round(means[0], SCORE_DECIMALS))
            object.__setattr__(self, "valence", round(means[1], SCORE_DECIMALS))
        for dimension, rating in self.ratings.items():
            object.__setattr__(self, dimension, round(rating, SCORE_DECIMALS))

    @property
    def corrected(self) -> bool:
        """Whether a user set `emotion`."""
        return self.corrected_emotion is not None

    @property
    def emotion(self) -> str:
        """The user's label if `corrected`, else the label with the highest probability."""
        return self.corrected_emotion or super().emotion

    @property
    def confidence(self) -> float:
        """The probability of `emotion`, which is 1 if `corrected`."""
        return 1.0 if self.corrected else super().confidence

    @property
    def effective_scores(self) -> Scores:
        """The scores that summaries count: one-hot on the user's label if `corrected`, else `scores`."""
        if self.corrected:
            return dict.fromkeys(self.scores, 0.0) | {self.emotion: 1.0}
        return self.scores

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return self.end - self.start

    def replace_scores(self, scores: Scores, **changes: Any) -> Self:
        """Return a copy with other `scores`, the arousal and valence derived from them, and `changes`."""
        return replace(self, scores=scores, arousal=None, valence=None, **changes)

    def only(self, source: str) -> Segment:
        """Return a copy with the scores of one modality.

        Parameters
        ----------
        source : {"voice", "face"}
            Modality to keep.

        Returns
        -------
        Segment
            The segment before fusion. A segment that was not fused keeps its scores and its correction.
        """
        if source not in ("voice", "face"):
            raise UsageError(f"source must be voice or face, got {source!r}")
        if source not in self.by_source:
            return replace(self, sources=(source,), by_source={})
        scores = self.by_source[source]
        ratings = self.ratings if source == "voice" else {}
        return self.replace_scores(
            scores, sources=(source,), by_source={}, corrected_emotion=None, ratings=ratings
        )

    def to_dict(self) -> schema.Segment:
        """Return the segment as JSON values, with times rounded to 3 decimals and scores to 4."""
        return schema.serialize_segment(self, self._serialize_prediction()) | {"corrected": self.corrected}


def sort_segments(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """Sort `segments` by start, and then by end."""
    return tuple(sorted(segments, key=lambda segment: (segment.start, segment.end)))
