import numpy as np
import pytest

from mien.analysis.audiovisual.face_association import UtteranceEvidence, associate_faces
from mien.analysis.audiovisual.score_fusion import fuse_segment
from mien.face.lip_sync import VIDEO_DELAYS
from mien.models.graph import build_features_node
from mien.models.model import Head, Model
from mien.timeline.segment import Segment

LABELS = ("anger", "neutral")
HEAD = Head(LABELS, build_features_node("face"))
MODEL = Model("synthetic", "default", {"voice": HEAD, "face": HEAD}, fusion={"voice": 1.0, "face": 0.5})
VOICE_SCORES, FACE_SCORES = {"anger": 0.5, "neutral": 0.5}, {"anger": 0.9, "neutral": 0.1}


def build_utterances(first_log_ratio, first_face, later_log_ratio, later_face):
    """Build ten utterances of 2 s, of which the first lasts from 2 s to 4 s."""
    return [
        UtteranceEvidence(
            Segment(VOICE_SCORES, start=10.0 * index + 2, end=10.0 * index + 4, speaker="a"),
            {"1": np.full(len(VIDEO_DELAYS), log_ratio)},
            {"1": FACE_SCORES},
            face_id,
        )
        for index, (log_ratio, face_id) in enumerate(
            [(first_log_ratio, first_face), *[(later_log_ratio, later_face)] * 9]
        )
    ]


def list_first_segments(utterances, face_segments):
    segments = associate_faces(utterances, face_segments, MODEL, LABELS)
    return sorted((item.start, item.end, item.sources, item.face or "") for item in segments if item.end < 10)


def test_later_utterances_fuse_an_ambiguous_first_one_and_trim_its_face_segments():
    face_segments = [
        Segment(FACE_SCORES, start=start, end=end, sources=("face",), face=face_id)
        for face_id, start, end in [("1", 0, 3), ("1", 3, 4.5), ("2", 1, 4)]
    ]
    assert list_first_segments(build_utterances(-1, None, 3, "1"), face_segments) == [
        (0, 2, ("face",), "1"),
        (1, 4, ("face",), "2"),
        (2, 4, ("voice", "face"), "1"),
    ]


def test_later_utterances_separate_a_listener_from_a_chance_match():
    assert list_first_segments(build_utterances(2, "1", -3, None), []) == [
        (2, 4, ("face",), "1"),
        (2, 4, ("voice",), ""),
    ]


def test_fused_segment_can_be_fused_again_with_revised_voice_scores():
    fused = build_utterances(3, "1", 3, "1")[0].build_segment("1", MODEL)
    assert fused.scores == pytest.approx({"anger": 0.75, "neutral": 0.25})
    assert fuse_segment(fused, fused.by_source, MODEL) == fused
    revised = fuse_segment(fused, {**fused.by_source, "voice": {"anger": 0.1, "neutral": 0.9}}, MODEL)
    assert revised.scores == pytest.approx({"anger": 0.25, "neutral": 0.75})
    assert (revised.face, revised.speaker) == ("1", "a")
    assert revised.arousal < fused.arousal
