import numpy as np
import pytest
from videos import FPS, NOSE_TIP_POSITION, render_portrait, render_scene

from mien.face.measures import EXPRESSION_MEASURES, compute_measures
from mien.face.tracker import FaceTracker
from mien.media.video_frame import Frame

NOSE_TIP_INDEX = 30  # iBUG order


def track_nose_tips(frames):
    """Return, for positions frame, the nose tip position by track name."""
    tracker = FaceTracker()
    faces_by_frame = [
        tracker.process_frame(Frame.from_rgb(frame, index / FPS)) for index, frame in enumerate(frames)
    ]
    return [{name: points[NOSE_TIP_INDEX, :2] for name, points in faces.items()} for faces in faces_by_frame]


def test_tracker_follows_moving_face():
    positions_by_frame = track_nose_tips(
        [render_scene((render_portrait(), 12 * step, 3 * step)) for step in range(20)]
    )
    assert [list(positions) for positions in positions_by_frame] == [["1"]] * 20
    expected = 200 * NOSE_TIP_POSITION + np.outer(np.arange(20), (12, 3))
    assert np.array([positions["1"] for positions in positions_by_frame]) == pytest.approx(expected, abs=5)


def test_tracker_returns_no_faces_for_empty_scene():
    noise = np.random.default_rng(0).integers(0, 255, (270, 480, 3), np.uint8)
    assert track_nose_tips([render_scene()] * 5 + [noise] * 5) == [{}] * 10


@pytest.mark.parametrize("side", [80, 1400])
def test_tracker_detects_face_in_wide_shot_and_close_up(side):
    left, top = np.array([(900, 300), (-60, -330)])[int(side > 720)]
    (positions,) = track_nose_tips([render_scene((render_portrait(side), left, top), size=(1280, 720))])
    assert positions["1"] == pytest.approx(side * NOSE_TIP_POSITION + (left, top), abs=side / 25)


def test_track_name_persists_across_scene_cut_and_occlusion():
    first_shot, second_shot = (
        render_scene((render_portrait(), 10, 30)),
        render_scene((render_portrait(), 270, 60), background=(20, 60, 20)),
    )
    positions_by_frame = track_nose_tips(
        [first_shot] * 3
        + [second_shot] * 3
        + [render_scene(background=(20, 60, 20))] * 10
        + [second_shot] * 8
    )
    assert [list(positions) for positions in positions_by_frame[:16]] == [["1"]] * 6 + [[]] * 10
    assert positions_by_frame[3]["1"] == pytest.approx(200 * NOSE_TIP_POSITION + (270, 60), abs=5)
    assert [list(positions) for positions in positions_by_frame[20:]] == [["1"]] * 4


def test_tracks_are_numbered_from_left_to_right():
    positions_by_frame = track_nose_tips(
        [
            render_scene(
                (render_portrait(), 10 + step, 30), (render_portrait(is_second_person=True), 270 - step, 30)
            )
            for step in range(8)
        ]
    )
    assert all(
        list(positions) == ["1", "2"] and positions["1"][0] < 240 < positions["2"][0]
        for positions in positions_by_frame
    )


def test_different_person_at_same_position_gets_new_track():
    positions_by_frame = track_nose_tips(
        [
            render_scene((render_portrait(is_second_person=is_second_person), 140, 30))
            for is_second_person in (False, False, True, True, False)
        ]
    )
    assert [list(positions) for positions in positions_by_frame] == [["1"], ["1"], ["2"], ["2"], ["1"]]


def test_mirroring_preserves_expression_measures_and_track_order():
    frame = render_scene((render_portrait(), 10, 30), (render_portrait(is_second_person=True), 270, 60))
    original, mirrored = (
        FaceTracker().process_frame(Frame.from_rgb(image, 0)) for image in (frame, frame[:, ::-1])
    )
    for faces in (original, mirrored):
        assert faces["1"][NOSE_TIP_INDEX, 0] < faces["2"][NOSE_TIP_INDEX, 0]
        assert (np.diff(faces["1"][[0, 36, 39, 42, 45, 16], 0]) > 0).all()  # ear, eyes, ear
    expected, actual = (
        compute_measures(points[None])[0, : len(EXPRESSION_MEASURES)]
        for points in (original["1"], mirrored["2"])
    )
    assert actual == pytest.approx(expected, abs=1e-3)
