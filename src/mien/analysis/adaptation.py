"""The adaptation stage: from an utterance's probabilities to scores given its speaker's other speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.analysis.adaptation_model import adapt_probabilities
from mien.analysis.scoring import MIN_PROBABILITY, UtterancePrediction

type SpeakerBaselines = Mapping[str | None, np.ndarray]
"""The probabilities of each speaker's neutral utterances, by row. The key None applies to every other."""

_CLIP_SECONDS, _FULL_WEIGHT_SECONDS = 8.0, 16.0
_MAX_CAUSAL_UTTERANCES = 100  # keeps the cost of a stream's result constant


def compute_adaptation_weight(speech_seconds: float) -> float:
    """Compute the weight of adaptation for a recording: 0 up to 8 s of speech, rising to 1 at 16 s."""
    return float(np.interp(speech_seconds, (_CLIP_SECONDS, _FULL_WEIGHT_SECONDS), (0, 1)))


@dataclass(eq=False)
class _SpeakerHistory:
    """One speaker's utterances: their indices in the recording, and the head's probabilities."""

    indices: list[int] = field(default_factory=list)
    probabilities: list[np.ndarray] = field(default_factory=list)


class SpeakerAdapter:
    """Collects one recording's predictions, and adapts them to their speakers.

    Parameters
    ----------
    labels : sequence of str
        The head's labels. Without "neutral", nothing is adapted.
    emotions : tuple of str, or None
        Labels to which the adapted scores are restricted; None keeps all.
    baselines : SpeakerBaselines or None
        None disables adaptation.
    """

    def __init__(
        self, labels: Sequence[str], emotions: tuple[str, ...] | None, baselines: SpeakerBaselines | None
    ) -> None:
        self._labels, self._emotions = labels, emotions
        self._baselines = baselines if "neutral" in labels else None
        self._histories: dict[str | None, _SpeakerHistory] = {}
        self._utterance_count = 0
        self._speech_seconds = 0.0

    def add_prediction(self, prediction: UtterancePrediction) -> None:
        """Record the prediction for a complete utterance."""
        history = self._histories.setdefault(prediction.utterance.speaker, _SpeakerHistory())
        history.indices.append(self._utterance_count)
        history.probabilities.append(prediction.probabilities)
        self._utterance_count += 1
        self._speech_seconds += prediction.utterance.duration

    def compute_causal_scores(self, prediction: UtterancePrediction) -> dict[str, float]:
        """Adapt a prediction that has not been added, given the speaker's most recent utterances."""
        utterance = prediction.utterance
        history = self._histories.get(utterance.speaker, _SpeakerHistory())
        probabilities = np.array([*history.probabilities[-_MAX_CAUSAL_UTTERANCES:], prediction.probabilities])
        speech_seconds = self._speech_seconds + utterance.duration
        return self.select_scores(self._adapt_speaker(utterance.speaker, probabilities, speech_seconds)[-1])

    def compute_final_scores(self) -> list[dict[str, float]]:
        """Adapt every recorded prediction given all of them, and return the scores in the order added."""
        adapted = np.empty((self._utterance_count, len(self._labels)))
        for speaker, history in self._histories.items():
            probabilities = np.array(history.probabilities)
            adapted[history.indices] = self._adapt_speaker(speaker, probabilities, self._speech_seconds)
        return [self.select_scores(row) for row in adapted]

    def select_scores(self, probabilities: np.ndarray) -> dict[str, float]:
        """Restrict one utterance's probabilities to `emotions`, and normalize them."""
        scores = {
            label: probability + MIN_PROBABILITY
            for label, probability in zip(self._labels, probabilities.tolist(), strict=True)
            if not self._emotions or label in self._emotions
        }
        total = sum(scores.values())
        return {label: score / total for label, score in scores.items()}

    def _adapt_speaker(
        self, speaker: str | None, probabilities: np.ndarray, speech_seconds: float
    ) -> np.ndarray:
        """Adapt one speaker's rows, in a recording with `speech_seconds` of speech by all speakers."""
        if self._baselines is None:
            return probabilities
        baseline = self._baselines.get(speaker, self._baselines.get(None))
        weight = compute_adaptation_weight(speech_seconds) if baseline is None else 1.0
        if not weight:
            return probabilities
        adapted = adapt_probabilities(probabilities, self._labels, baseline)
        return weight * adapted + (1 - weight) * probabilities
