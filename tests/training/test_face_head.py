import numpy as np
import pytest

from mien.datasets.dataset import Dataset
from mien.face.statistics import MIRROR_SENSITIVE_COLUMNS, STATISTIC_COLUMNS
from mien.models.model import Model
from mien.models.operators import mix_outliers_with_uniform
from mien.models.serialization import load_model, save_model
from mien.training.heads.face import fit_face_head

LABELS = np.array(["anger", "happiness", "neutral"])
CLASS_MEANS = np.random.default_rng(0).normal(size=(len(LABELS), len(STATISTIC_COLUMNS)))


def build_dataset(clip_counts, speaker_count, seed=1):
    rng = np.random.default_rng(seed)
    class_indices = np.repeat(np.arange(len(clip_counts)), clip_counts)
    speaker_indices = np.arange(len(class_indices)) % speaker_count
    offsets = rng.normal(0, 0.3, (speaker_count, len(STATISTIC_COLUMNS)))
    features = rng.normal(CLASS_MEANS[class_indices] + offsets[speaker_indices], 0.5).astype(np.float32)
    corpora = np.full(len(features), "synthetic")
    return Dataset({"face": features}, LABELS[class_indices], speaker_indices.astype(str), corpora)


def predict_labels(head, dataset):
    return np.array(head.labels)[head.predict(dataset.features).argmax(axis=1)].tolist()


@pytest.fixture(scope="module")
def head():
    return fit_face_head(build_dataset([20, 20, 20], 5), 0)


@pytest.mark.parametrize("speaker_count", [1, 2, 4])
@pytest.mark.parametrize("clip_counts", [(1, 1), (2, 1), (1, 1, 1), (3, 2, 1), (6, 6, 1), (1, 1, 30)])
def test_face_head_fits_separable_clips_for_any_class_counts(clip_counts, speaker_count):
    dataset = build_dataset(clip_counts, speaker_count)
    assert predict_labels(fit_face_head(dataset, 0), dataset) == dataset.labels.tolist()


def test_face_head_is_confident_and_correct_on_new_speakers(head):
    dataset = build_dataset([5, 5, 5], 3, seed=2)
    assert predict_labels(head, dataset) == dataset.labels.tolist()
    assert head.predict(dataset.features).max(axis=1).min() > 0.75


@pytest.mark.parametrize(("column_text", "offset"), [("log_", -4), ("head_yaw_mean", 30), ("_", 1e6)])
def test_face_head_is_nearly_uniform_for_outliers(head, column_text, offset):
    features = build_dataset([2, 2, 2], 2, seed=2).features["face"]
    features[:, np.char.find(STATISTIC_COLUMNS, column_text) >= 0] += offset
    assert head.predict({"face": features}) == pytest.approx(np.full((6, 3), 1 / 3), abs=0.02)


def test_face_head_is_invariant_to_mirroring(head):
    features = build_dataset([2, 2, 2], 2, seed=2).features["face"]
    mirrored = np.where(np.isin(STATISTIC_COLUMNS, MIRROR_SENSITIVE_COLUMNS), -features, features)
    assert head.predict({"face": mirrored}) == pytest.approx(head.predict({"face": features}))


def test_face_head_keeps_its_predictions_in_a_model_file(head, tmp_path):
    save_model(Model("synthetic", "default", {"face": head}), tmp_path / "synthetic.mien")
    features = build_dataset([2, 2, 2], 2, seed=2).features
    loaded_head = load_model(tmp_path / "synthetic.mien").heads["face"]
    assert loaded_head.predict(features) == pytest.approx(head.predict(features))


def test_outlier_mixture_has_equal_weights_at_the_threshold():
    features = np.array([[1.0, 1.0], [7.0, -5.0]])  # z-scores of 0, and of 2 and -2
    mixed = mix_outliers_with_uniform(
        np.array([[1.0, 0.0]] * 2), features, mean=np.ones(2), scale=np.full(2, 3), threshold=2, exponent=10
    )
    assert mixed == pytest.approx(np.array([[1, 0], [0.75, 0.25]]))
