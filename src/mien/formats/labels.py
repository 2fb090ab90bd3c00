"""Formatting of predicted labels for display."""

import re

from mien.timeline.segment import Prediction, Segment
from mien.timeline.summary import Aggregate

# Format characters, such as the zero-width non-joiner in Persian, are part of the text and are kept.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def format_emotion(prediction: Prediction) -> str:
    """Return the predicted emotion, followed by "?" if it is doubtful."""
    return f"{prediction.emotion}?" if prediction.doubtful else prediction.emotion


def format_prediction(prediction: Prediction) -> str:
    """Return the predicted emotion and its confidence, such as "neutral? 45%" or "anger (corrected)"."""
    if isinstance(prediction, Segment) and prediction.corrected:
        return f"{prediction.emotion} (corrected)"
    return f"{format_emotion(prediction)} {prediction.confidence:.0%}"


def format_dimensions(result: Segment | Aggregate) -> str:
    """Return the values that are known, such as "arousal +0.62, valence -0.50"."""
    values = {"arousal": result.arousal, "valence": result.valence}
    return ", ".join(f"{name} {value:+z.2f}" for name, value in values.items() if value is not None)


def format_transcript(segment: Segment) -> str:
    """Return the segment's text as one line without control characters, or "" if it has none."""
    return " ".join(_CONTROL_CHARACTERS.sub(" ", segment.text or "").split())
