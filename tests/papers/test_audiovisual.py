"""Evaluation and the Haq 2008 experiment on a corpus with facial landmarks."""

import numpy as np
import pytest
from synthetic_corpus import STYLES, read_manifest_rows, write_manifest
from videos import render_portrait, render_scene, write_video

import mien
from mien.errors import InputError
from mien.face.tracker import FaceTracker
from mien.media.video_frame import Frame
from mien.papers.haq2008 import audio, audiovisual

RAISED_LANDMARKS_BY_EMOTION = dict(zip(STYLES, ([17, 18, 25, 26], [48, 54], [20, 21, 22, 23]), strict=True))


@pytest.fixture(scope="module")
def landmark_manifest(synthetic_manifest, tmp_path_factory):
    """Add synthetic iBUG-68 landmark files to the synthetic corpus."""
    directory = tmp_path_factory.mktemp("landmarks")
    rng = np.random.default_rng(0)
    neutral_landmarks = FaceTracker().process_frame(Frame.from_rgb(np.asarray(render_portrait()), 0))["1"][
        :68, :2
    ]
    rows = [
        row | {"landmarks": directory / f"{index}.npz"}
        for index, row in enumerate(read_manifest_rows(synthetic_manifest))
    ]
    for row in rows:
        landmarks = neutral_landmarks + rng.normal(0, 0.3, (27, 68, 2))
        landmarks[:, RAISED_LANDMARKS_BY_EMOTION[row["emotion"]], 1] -= 4
        np.savez(row["landmarks"], points=landmarks, fps=30)
    return write_manifest(directory / "manifest.csv", rows)


@pytest.mark.parametrize("recipe", ["default", "haq2008"])
def test_face_recipe_learns_from_landmark_files_without_video(landmark_manifest, recipe):
    assert mien.evaluate(landmark_manifest, recipe=recipe, use="face").results["unweighted_accuracy"] > 0.9


def test_face_model_rejects_mismatched_landmark_layout(landmark_manifest, tmp_path):
    model = mien.train(landmark_manifest, tmp_path / "model.mien", use="both")
    assert mien.load_model(tmp_path / "model.mien").heads["face"].layout == "ibug68"
    assert set(model.fusion) == {"voice", "face"}
    with pytest.raises(InputError, match="gives mesh468 landmarks, but the face model was trained on ibug68"):
        mien.analyze(
            write_video(tmp_path / "face.mp4", [render_scene((render_portrait(), 0, 0))] * 9), model=model
        )
    with pytest.raises(InputError, match="gives ibug68 landmarks, but the face model was trained on mesh468"):
        mien.evaluate(landmark_manifest, model="default", use="face")


def test_haq2008_with_faces_adds_fusion_tables_and_marker_plot(landmark_manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "_REPETITION_COUNT", 1)
    monkeypatch.setattr(audiovisual, "FOLD_COUNT", 3)
    manifest = write_manifest(tmp_path / "manifest.csv", read_manifest_rows(landmark_manifest))
    report = mien.reproduce("haq2008", manifest, report=tmp_path / "report.html")
    within_table, across_table, region_table = report.tables[-3:]
    assert (within_table.title, across_table.title) == ("Fusion within each actor", "Fusion across actors")
    assert [row[4] for row in across_table.rows] == [0.525, 0.983, 0.983, 0.95, 0.983, 0.983]
    visual_lda_accuracy = across_table.rows[1][1]
    assert visual_lda_accuracy > 0.9
    assert visual_lda_accuracy == report.results["fusion"]["across actors"]["visual"]["lda"][2]
    assert all(row[1] > 0.6 for row in within_table.rows + across_table.rows[2:])
    lda_mean, pca_mean = np.mean([row[1:3] for row in across_table.rows], axis=0)
    (reduction_claim,) = [note for note in report.notes if "LDA outperforms PCA, across actors" in note]
    assert (
        f"averages {100 * lda_mean:.1f}, and the best PCA component count {100 * pca_mean:.1f}"
        in reduction_claim
    )
    assert sum(row[1] for row in region_table.rows) == 40
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 5
