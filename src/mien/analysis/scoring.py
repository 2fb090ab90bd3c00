"""The scoring stage: from an utterance to emotion probabilities."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mien.analysis.emotion_changes import is_emotion_change, propose_boundary
from mien.feature_sets.clip import Clip
from mien.feature_sets.registry import extract_features
from mien.models.model import Model
from mien.timeline.segment import Segment
from mien.vad.utterance import Utterance

MIN_PROBABILITY = 1e-12
"""Added to probabilities before they are restricted to a subset of labels, so that their sum is positive."""


@dataclass(frozen=True, eq=False)
class ScoredUtterance:
    """An utterance and its emotion probabilities.

    Attributes
    ----------
    utterance : Utterance
        Keeps the samples, which active speaker detection correlates with lip motion.
    scores : mapping of str to float
        Probability of each emotion.
    is_final : bool
        False for an interim result on an utterance in progress.
    channel : int or None
        One-based channel of the utterance. None for mono or a downmix.
    ratings : mapping of str to float
        The arousal and valence from the model's rating head, if it has one.
    """

    utterance: Utterance
    scores: Mapping[str, float]
    is_final: bool = True
    channel: int | None = None
    ratings: Mapping[str, float] = field(default_factory=dict)

    @property
    def segment(self) -> Segment:
        """The result as a timeline segment, without the samples."""
        return Segment(
            self.scores,
            start=self.utterance.start,
            end=self.utterance.end,
            speaker=self.utterance.speaker,
            text=self.utterance.text,
            channel=self.channel,
            final=self.is_final,
            ratings=self.ratings,
        )


@dataclass(frozen=True, eq=False)
class UtterancePrediction:
    """An utterance, the voice head's output of shape (label_count,), and the rating head's, if any."""

    utterance: Utterance
    probabilities: np.ndarray
    ratings: Mapping[str, float] = field(default_factory=dict)


class UtteranceScorer:
    """Scores one recording's utterances, in any order and in any thread.

    Results are cached by content, so that a second pass scores only the utterances that differ.

    Parameters
    ----------
    model : Model
        Must have a voice head.
    """

    def __init__(self, model: Model) -> None:
        self._head, self._rating_head = model.heads["voice"], model.rating_head
        rating_keys = self._rating_head.graph.feature_keys if self._rating_head else ()
        self._feature_keys = dict.fromkeys([*self._head.graph.feature_keys, *rating_keys])
        self._outputs_by_digest: dict[bytes, tuple[np.ndarray, Mapping[str, float]]] = {}

    def score_utterance(self, utterance: Utterance, *, can_split: bool = True) -> list[UtterancePrediction]:
        """Return the prediction for a complete utterance, or for its two parts if the emotion changes."""
        # A transcript has already been divided among the utterances.
        boundary = propose_boundary(utterance.samples) if can_split and not utterance.text else None
        if boundary is not None:
            first, second = map(self._predict_cached, utterance.split_at([boundary]))
            if is_emotion_change(first.probabilities, second.probabilities):
                return [first, second]
        return [self._predict_cached(utterance)]

    def predict_utterance(self, utterance: Utterance) -> UtterancePrediction:
        """Run the heads on all of `utterance`, without the cache."""
        features = extract_features(Clip("", utterance.samples, is_trimmed=True), self._feature_keys)
        probabilities = self._head.predict({key: values[None] for key, values in features.items()})[0]
        ratings = self._rating_head.predict_dimensions(features) if self._rating_head else {}
        return UtterancePrediction(utterance, probabilities.astype(np.float64), ratings)

    def _predict_cached(self, utterance: Utterance) -> UtterancePrediction:
        """Act as `predict_utterance`, but compute each result once."""
        digest = hashlib.blake2b(utterance.samples.tobytes(), digest_size=16).digest()
        if digest not in self._outputs_by_digest:
            prediction = self.predict_utterance(utterance)
            self._outputs_by_digest[digest] = (prediction.probabilities, prediction.ratings)
        return UtterancePrediction(utterance, *self._outputs_by_digest[digest])
