import numpy as np
import pytest
from synthetic import STYLES, synthesize_speech
from videos import FPS, compute_mouth_openings, render_portrait

from mien.face.active_speaker import ActiveSpeakerDetector
from mien.face.alignment import align_landmarks
from mien.face.lip_sync import VIDEO_DELAYS, compute_lip_sync
from mien.face.track import FaceTrack
from mien.face.tracker import FaceTracker
from mien.media.video_frame import Frame

UTTERANCES = [synthesize_speech(3, style, seed) for seed, style in enumerate([*STYLES] * 3)]
LOWER_LIP_INDICES = [55, 56, 57, 58, 59, 65, 66, 67]


@pytest.fixture(scope="module")
def build_speaking_track():
    """Return a function that builds a face track whose lower lip moves in synchrony with `samples`."""
    static_points = FaceTracker().process_frame(Frame.from_rgb(np.asarray(render_portrait()), 0))["1"][None]

    def build_track(samples, start=0.0, amplitude=0.15):
        openings = compute_mouth_openings(samples)
        points = static_points.repeat(len(openings), axis=0)
        points[:, LOWER_LIP_INDICES, 1] += (
            amplitude * align_landmarks(static_points).scale * openings[:, None]
        )
        return FaceTrack(start + np.arange(len(openings)) / FPS, points)

    return build_track


def detect_speaker(faces, samples):
    return ActiveSpeakerDetector().find_speaking_face(compute_lip_sync(faces, 0, samples))


def test_detector_selects_synchronized_face_among_several(build_speaking_track):
    faces = {str(index): build_speaking_track(samples) for index, samples in enumerate(UTTERANCES[:4])}
    assert [detect_speaker(faces, samples) for samples in UTTERANCES[:4]] == list(faces)


def test_detector_rejects_face_with_static_lips(build_speaking_track):
    assert detect_speaker({"1": build_speaking_track(UTTERANCES[0], amplitude=0.004)}, UTTERANCES[0]) is None


def test_false_positive_rate_on_unrelated_speech_is_below_ten_percent(build_speaking_track):
    tracks = [build_speaking_track(samples) for samples in UTTERANCES]
    is_matched = np.array(
        [[bool(detect_speaker({"1": track}, samples)) for track in tracks] for samples in UTTERANCES]
    )
    assert is_matched.diagonal().all()
    assert is_matched[~np.eye(len(tracks), dtype=bool)].mean() < 0.1


def test_detector_rejects_face_visible_for_less_than_half_of_utterance(build_speaking_track):
    track = build_speaking_track(UTTERANCES[0]).select_time_range(0, 1)
    assert detect_speaker({"1": track}, UTTERANCES[0]) is None


def test_detector_adapts_to_constant_video_delay(build_speaking_track):
    detector = ActiveSpeakerDetector()
    names = []
    for samples in UTTERANCES:
        lip_sync = compute_lip_sync({"1": build_speaking_track(samples, 0.13)}, 0, samples)
        names.append(detector.find_speaking_face(lip_sync))
        detector.add_utterance(lip_sync)
    assert names[2:] == ["1"] * (len(UTTERANCES) - 2)


@pytest.mark.parametrize(
    ("speaker", "log_ratio", "expected"),
    [
        ("visible", -1, "1"),
        ("visible", -np.inf, None),
        ("off screen", 2, None),
        ("new", 0.8, "1"),
        ("new", 0.6, None),
    ],
)
def test_detector_uses_the_other_utterances_of_the_same_speaker(speaker, log_ratio, expected):
    detector = ActiveSpeakerDetector()
    for _ in range(10):
        detector.add_utterance({"1": np.full(len(VIDEO_DELAYS), 3.0)}, "visible")
        detector.add_utterance({"1": np.full(len(VIDEO_DELAYS), -3.0)}, "off screen")
    lip_sync = {"1": np.full(len(VIDEO_DELAYS), log_ratio)}
    assert detector.find_speaking_face(lip_sync, speaker) == expected
    detector.add_utterance(lip_sync, speaker)
    assert detector.find_speaking_face(lip_sync, speaker, is_added=True) == expected


@pytest.mark.parametrize("listener_log_ratio", [-np.inf, -2.0])
def test_detector_selects_a_face_that_listened_while_another_face_spoke(listener_log_ratio):
    listening, speaking = np.full(len(VIDEO_DELAYS), listener_log_ratio), np.full(len(VIDEO_DELAYS), 2.0)
    detector = ActiveSpeakerDetector()
    for _ in range(10):
        detector.add_utterance({"1": speaking, "2": listening})
    assert detector.find_speaking_face({"1": np.full(len(VIDEO_DELAYS), -np.inf), "2": speaking}) == "2"
    assert detector.find_speaking_face({"1": speaking - 2, "2": speaking}) == "1"
