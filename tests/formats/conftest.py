import pytest

from mien import Segment, Timeline


@pytest.fixture
def timeline():
    """Two overlapping speakers, one with a name that needs escaping in every format."""
    special_name = '=A1+"<b>Zoë</b>" & co'
    segments = (
        Segment({"anger": 0.8, "neutral": 0.15, "sadness": 0.05}, start=0.4, end=3.4, speaker="03"),
        Segment({"anger": 0.2, "neutral": 0.45, "sadness": 0.35}, start=3.0, end=4.0, speaker=special_name),
        Segment({"anger": 0.1, "neutral": 0.2, "sadness": 0.7}, start=3700.25, end=3701.25, speaker="03"),
    )
    return Timeline("call.wav", 3702.0, "default", segments)
