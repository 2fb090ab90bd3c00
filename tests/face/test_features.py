import numpy as np
import pandas as pd
import pytest
import synthetic
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from videos import FPS, render_portrait, render_scene, render_talking_head, write_video

import mien
from mien.dsp.smoothing import apply_gaussian_filter
from mien.errors import InputError
from mien.face.alignment import align_landmarks
from mien.face.markers import MARKER_INDICES, MARKER_REGIONS, NOSE_BRIDGE_INDEX, compute_markers
from mien.face.measures import EXPRESSION_MEASURES, MEASURE_NAMES, compute_measures
from mien.face.statistics import STATISTIC_COLUMNS, compute_statistics
from mien.face.track_loader import load_track, read_landmarks
from mien.face.tracker import FaceTracker
from mien.media.video_frame import Frame


def detect_mesh(image):
    return FaceTracker().process_frame(Frame.from_rgb(np.asarray(image), 0))["1"]


def measure_frame(points):
    return pd.Series(compute_measures(points[None])[0], MEASURE_NAMES)


@pytest.fixture(scope="module")
def mesh():
    return detect_mesh(render_portrait(400))


@pytest.fixture(scope="module")
def ibug_points(mesh):
    return mesh[:68, :2]


def test_smooth_matches_scipy_gaussian_filter():
    values = np.random.default_rng(0).normal(size=(9, 3))
    for sigma in (1, 7):
        assert apply_gaussian_filter(values, sigma) == pytest.approx(
            gaussian_filter1d(values, sigma, 0, mode="nearest", truncate=3)
        )


def test_expression_measures_are_invariant_to_similarity_transform(mesh):
    expression_names = list(EXPRESSION_MEASURES)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rotation = Rotation.from_rotvec(rng.uniform(-0.4, 0.4, 3))
        transformed = rotation.apply(mesh) * rng.uniform(0.2, 5) + rng.uniform(-500, 500, 3)
        assert measure_frame(transformed)[expression_names].to_numpy() == pytest.approx(
            measure_frame(mesh)[expression_names], abs=1e-5
        )


@pytest.mark.parametrize(
    ("name", "axis"), [("head_yaw", (0, -1, 0)), ("head_pitch", (-1, 0, 0)), ("head_roll", (0, 0, 1))]
)
def test_pose_measures_equal_rotation_in_degrees(mesh, name, axis):
    rotated = Rotation.from_rotvec(np.multiply(axis, 20), degrees=True).apply(mesh)
    assert measure_frame(rotated)[name] - measure_frame(mesh)[name] == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize(
    ("name", "indices", "direction"),
    [
        ("smile", [48, 54], (0, -1)),
        ("brow_raise", range(17, 27), (0, -1)),
        ("frown", [21], (1, 0)),
        ("eye_opening", [37, 38, 43, 44], (0, -1)),
        ("mouth_opening", [65, 66, 67], (0, 1)),
    ],
)
def test_measure_increases_with_corresponding_landmark_displacement(ibug_points, name, indices, direction):
    transformed = ibug_points.copy()
    transformed[list(indices)] += 0.1 * align_landmarks(ibug_points[None]).scale * direction
    assert measure_frame(transformed)[name] - measure_frame(ibug_points)[name] == pytest.approx(0.1, abs=0.02)


def test_expression_measures_are_robust_to_wrong_aspect_ratio(mesh):
    compressed_measures = measure_frame(detect_mesh(render_portrait(400).resize((300, 400))))
    open_mouth_measures = measure_frame(detect_mesh(render_portrait(400, opening=1)))
    assert (compressed_measures - measure_frame(mesh))[list(EXPRESSION_MEASURES)].abs().max() < 0.06
    assert open_mouth_measures["mouth_opening"] - measure_frame(mesh)["mouth_opening"] > 0.06


def test_markers_are_sixty_points_relative_to_nose_bridge(ibug_points):
    assert len(set(MARKER_INDICES)) == 60 and NOSE_BRIDGE_INDEX not in MARKER_INDICES
    markers = compute_markers(ibug_points[None]).reshape(60, 2)
    distances = np.hypot(*(ibug_points[MARKER_INDICES] - ibug_points[NOSE_BRIDGE_INDEX]).T)
    assert np.hypot(*markers.T) * align_landmarks(ibug_points[None]).scale == pytest.approx(
        distances, rel=1e-4
    )
    heights = [markers[np.isin(MARKER_INDICES, indices), 1].mean() for indices in MARKER_REGIONS.values()]
    assert heights[0] < 0.05 < heights[1] < heights[2]


@pytest.mark.parametrize("fps", [15, 24, 60])
def test_statistics_of_sine_match_analytic_values_at_any_frame_rate(fps):
    times = np.arange(8 * fps) / fps
    values = np.outer(1 + np.sin(np.pi * times), np.ones(len(MEASURE_NAMES)))
    row = dict(zip(STATISTIC_COLUMNS, compute_statistics(times, values), strict=True))
    actual = [row[f"smile_{name}"] for name in ("mean", "min", "max", "p75_from_mean", "log_sd")]
    assert actual == pytest.approx([1, 0, 2, 0.5**0.5, np.log(0.5**0.5)], abs=0.05)


def test_statistics_exclude_motion_across_tracking_gap():
    times = np.r_[np.arange(15), 60 + np.arange(15)] / 15
    values = np.outer(times > 2, np.ones(len(MEASURE_NAMES))).astype(float)
    row = dict(zip(STATISTIC_COLUMNS, compute_statistics(times, values), strict=True))
    assert np.exp(row["smile_log_drift"]) < 0.002 and row["smile_mean"] == pytest.approx(0.5)


def test_face_feature_sets_have_clip_and_frame_outputs(tmp_path):
    path = write_video(tmp_path / "a.mp4", render_talking_head(synthetic.synthesize_speech(1)))
    row, frames = (
        mien.features(path, "markers", frames=per_frame).filter(like="marker_") for per_frame in (False, True)
    )
    assert row.shape == (1, 240) and frames.shape == (FPS, 120)
    assert row.iloc[0].to_numpy() == pytest.approx(np.r_[frames.mean(), frames.std(ddof=0)], abs=1e-5)
    documented_columns = {"smile", "brow_raise", "frown", "eye_opening", "mouth_opening", "head_yaw"}
    assert documented_columns < set(mien.features(path, "face", frames=True))


def test_load_track_prefers_active_speaker_to_largest_face(tmp_path):
    samples = synthetic.synthesize_speech(3)
    frames = [
        render_scene((render_portrait(230), 0, 20), (Image.fromarray(image[30:230, 140:340]), 270, 30))
        for image in render_talking_head(samples)
    ]
    path = write_video(tmp_path / "a.mp4", frames)
    assert (
        load_track(path).points[..., 0].mean() < 240 < load_track(path, samples=samples).points[..., 0].mean()
    )


def test_features_of_video_without_face_raise_input_error(tmp_path):
    with pytest.raises(InputError, match="shows no face"):
        mien.features(write_video(tmp_path / "a.mp4", [render_scene()] * 5), "face")


def test_read_landmarks_drops_nan_and_zero_frames(tmp_path, ibug_points):
    points = np.array([ibug_points, np.nan * ibug_points, 0 * ibug_points, ibug_points + 1])
    np.savez(tmp_path / "a.npz", points=points, fps=10, frame=[0, 1, 2, 5])
    track = read_landmarks(tmp_path / "a.npz")
    assert track.times.tolist() == [0, 0.5] and track.layout == "ibug68"
    assert track.points == pytest.approx(points[[0, 3]])


def test_read_landmarks_maps_mediapipe_indices_to_ibug_order(tmp_path):
    np.savez(tmp_path / "a.npz", points=np.repeat(np.arange(468), 3).reshape(1, 468, 3), fps=10)
    track = read_landmarks(tmp_path / "a.npz")
    # The chin, the outer corners of the eyes, and the corners of the mouth.
    assert track.points[0, [8, 36, 45, 48, 54], 0].tolist() == [152, 33, 263, 61, 291]
    assert track.layout == "mesh468"


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"points": np.ones((3, 68, 2))}, "must contain the arrays 'points' and 'fps'"),
        ({"points": np.ones((3, 5, 2)), "fps": 30}, r"must have shape .*got \(3, 5, 2\)"),
        ({"points": np.ones((3, 468, 2)), "fps": 30}, "must include depth"),
        ({"points": np.ones((3, 68, 2)), "fps": 0}, "fps must be positive and finite, got 0"),
        ({"points": np.ones((3, 68, 2)), "time": [0, 1]}, "times for 2"),
        ({"points": np.array([{}]), "fps": 30}, "not an npz file of landmarks"),
    ],
)
def test_invalid_landmark_file_raises_error_with_name_and_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=f"a.npz: .*{cause}"):
        read_landmarks(tmp_path / "a.npz")
