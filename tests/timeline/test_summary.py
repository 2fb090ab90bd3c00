from mien import Segment, Timeline


def test_moments_include_doubtful_anger_and_exclude_short_segments():
    segments = (
        Segment({"happiness": 0.99, "anger": 0.01}, start=0, end=0.6),
        Segment({"happiness": 0.7, "anger": 0.3}, start=1, end=4),
        Segment({"happiness": 0.9, "anger": 0.1}, start=5, end=8),
        Segment({"happiness": 0.8, "anger": 0.2}, start=9, end=12),
        Segment({"happiness": 0.3, "anger": 0.4, "neutral": 0.3}, start=13, end=16),
    )
    moments = Timeline("call.wav", 16, "default", segments).summary.speakers[0].moments
    assert [moment.start for moment in moments] == [5, 9, 13]
