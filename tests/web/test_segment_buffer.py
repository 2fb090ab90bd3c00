from itertools import pairwise

import numpy as np

from mien import Segment
from mien.web.streaming.segment_buffer import SegmentBuffer

SCORES = {"anger": 0.7, "neutral": 0.3}


def build_face_segment(start, end, final):
    return Segment(SCORES, start=start, end=end, sources=("face",), face="1", final=final)


def test_final_segment_replaces_interim_segments():
    buffer = SegmentBuffer()
    for end in (1, 2):
        buffer.add_segment(latest := Segment(SCORES, start=0, end=end, final=False))
    assert buffer.get_recent_segments(2) == [latest]
    assert buffer.get_recent_segments(9) == []
    buffer.add_segment(final := Segment(SCORES, start=0, end=2.2))
    assert buffer.get_recent_segments(2.5) == [final]
    assert (buffer.get_recent_segments(99), buffer.final_segments) == ([], [final])


def test_face_track_has_no_gap_or_overlap_while_final_segments_lag():
    buffer = SegmentBuffer()
    for now in np.arange(3, 40, 0.5):
        buffer.add_segment(build_face_segment(now - 3, now, False))
        if now >= 12 and now % 3 == 0:
            buffer.add_segment(build_face_segment(now - 12, now - 9, True))
        segments = sorted(buffer.get_recent_segments(now), key=lambda segment: segment.start)
        assert segments[0].start == 0 and segments[-1].end >= now - 0.5
        assert all(0 <= later.start - segment.end <= 0.5 for segment, later in pairwise(segments))
