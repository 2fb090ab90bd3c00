"""The color palette of the terminal, plots and pages: Okabe and Ito's color-blind-safe set."""

from collections.abc import Iterable
from itertools import cycle

EMOTION_COLORS = {
    "anger": "#d55e00",
    "disgust": "#009e73",
    "fear": "#cc79a7",
    "happiness": "#f0c930",
    "neutral": "#9aa0a6",
    "sadness": "#0072b2",
    "surprise": "#56b4e9",
}
_EXTRA_COLORS = ("#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#ddcc77")  # Paul Tol's muted set


def assign_colors(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to a hex color. Custom labels get the colors of absent built-in emotions first."""
    sorted_labels = sorted(set(labels))
    unused_colors = [color for label, color in EMOTION_COLORS.items() if label not in sorted_labels]
    available_colors = cycle([*unused_colors, *_EXTRA_COLORS])
    return {label: EMOTION_COLORS.get(label) or next(available_colors) for label in sorted_labels}
