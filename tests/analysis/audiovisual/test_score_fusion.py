import pytest

from mien.analysis.audiovisual.camera_stream import CameraStream
from mien.analysis.audiovisual.score_fusion import fuse_segment, replace_voice_scores
from mien.models.serialization import load_model
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

ANGRY, NEUTRAL = {"anger": 0.99, "neutral": 0.01}, {"anger": 0.01, "neutral": 0.99}
UNIFORM = {"anger": 0.5, "neutral": 0.5}
FACE_SEGMENT = Segment(UNIFORM, start=5, end=6, sources=("face",), face="1")


@pytest.fixture
def fused_segment():
    segment = Segment(ANGRY, start=0, end=4, face="1")
    return fuse_segment(segment, {"voice": ANGRY, "face": UNIFORM}, load_model())


def test_adapted_voice_scores_are_fused_again(fused_segment):
    segments = [fused_segment, FACE_SEGMENT, Segment(ANGRY, start=7, end=8)]
    voice_segments = [Segment(NEUTRAL, start=0, end=4), Segment(NEUTRAL, start=7, end=8)]
    fused, face_only, voice_only = replace_voice_scores(segments, voice_segments, load_model())
    assert (fused.emotion, fused.by_source) == ("neutral", {"voice": NEUTRAL, "face": UNIFORM})
    assert (face_only, voice_only) == (FACE_SEGMENT, voice_segments[1])


def test_camera_face_stays_with_the_diarized_part_at_the_midpoint(fused_segment):
    parts = (Segment(ANGRY, start=0, end=1, speaker="1"), Segment(NEUTRAL, start=1, end=4, speaker="2"))
    timeline = Timeline("<stream>", 6, "default", parts)
    segments = CameraStream(load_model()).fuse_timeline(timeline, [fused_segment, FACE_SEGMENT]).segments
    assert [(segment.speaker, segment.face) for segment in segments] == [("1", None), ("2", "1"), (None, "1")]
    assert segments[1].by_source == {"voice": NEUTRAL, "face": UNIFORM}
