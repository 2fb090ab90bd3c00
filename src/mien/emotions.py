"""The built-in emotion labels and their synonyms."""

import unicodedata
from collections.abc import Iterable

from mien.errors import UsageError

EMOTIONS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")

_SYNONYMS = {
    "anger": ("angry", "ang"),
    "boredom": ("bored",),
    "disgust": ("disgusted", "dis"),
    "fear": ("fearful", "afraid", "scared", "fea"),
    "happiness": ("happy", "hap", "joy", "joyful"),
    "neutral": ("neu", "neutrality"),
    "sadness": ("sad",),
    "surprise": ("surprised", "sur", "pleasant surprise", "pleasant surprised"),
}
_CANONICAL_LABELS = {name: label for label, synonyms in _SYNONYMS.items() for name in (label, *synonyms)}


def normalize_text(text: str) -> str:
    """Apply NFKC and case folding, collapse whitespace, and remove a trailing period."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removesuffix(".")


def canonicalize_label(label: str) -> str:
    """Map a synonym to its canonical label (`Angry` to `anger`); only normalize any other label."""
    normalized = normalize_text(label)
    return _CANONICAL_LABELS.get(normalized.replace("_", " "), normalized)


def parse_emotions(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """Parse `"Angry, sad"` or a list into unique canonical labels. None (all labels) stays None."""
    if names is None:
        return None
    if isinstance(names, str):
        names = names.split(",")
    labels = list(names) if isinstance(names, Iterable) else [names]
    if not all(isinstance(label, str) for label in labels):
        raise UsageError(f"emotions must be a string or an iterable of strings, got {names!r:.80}")
    return tuple(dict.fromkeys(canonicalize_label(label) for label in labels if label.strip()))
