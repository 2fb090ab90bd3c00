import numpy as np
import pytest

from mien.datasets.dataset import Dataset
from mien.models.fusion import fuse_log_linear
from mien.training.fusion_weights import fit_fusion_weights

LABELS = ("anger", "disgust", "fear")


def fuse_scores(voice_scores, face_scores, face_weight=1.0):
    face_labels = LABELS if len(face_scores) == 3 else ("anger", "fear")
    scores = {"voice": (LABELS, np.array([voice_scores])), "face": (face_labels, np.array([face_scores]))}
    return fuse_log_linear(scores, {"voice": 1, "face": face_weight}, LABELS)[0]


def test_fusion_is_normalized_weighted_product():
    assert fuse_scores([0.5, 0.25, 0.25], [0.04, 0.32, 0.64]) == pytest.approx(np.array([1, 4, 8]) / 13)
    assert fuse_scores([0.5, 0.25, 0.25], [1 / 21, 4 / 21, 16 / 21], 0.5) == pytest.approx([0.25, 0.25, 0.5])


def test_fusion_of_single_modality_ignores_its_weight():
    fused = fuse_log_linear({"face": (("anger", "fear"), np.array([[0.9, 0.1]]))}, {"face": 0.2}, LABELS)
    assert fused[0] == pytest.approx([0.9, 0, 0.1])


def test_fusion_preserves_voice_label_that_face_head_lacks():
    assert fuse_scores([0.1, 0.2, 0.7], [0.875, 0.125]) == pytest.approx([0.4, 0.2, 0.4])
    rng = np.random.default_rng(0)
    for _ in range(200):
        voice_scores = rng.dirichlet([1, 1, 1])
        fused = fuse_scores(voice_scores, rng.dirichlet([0.3, 0.3]))
        assert fused.sum() == pytest.approx(1)
        assert fused[1] >= voice_scores[1] - 1e-9
        assert fused.argmax() == 1 or voice_scores.argmax() != 1


class OverfittedHead:
    """Predicts the true label for training speakers, and returns its input features for the others."""

    labels = LABELS

    def __init__(self, modality, dataset):
        self.modality = modality
        self.training_speakers = dataset.features["speaker"]

    def predict(self, features):
        is_training_speaker = np.isin(features["speaker"], self.training_speakers)
        return np.where(is_training_speaker, features["one_hot"], features[self.modality])


FIT_FUNCTIONS = {
    "voice": lambda train_set, seed: OverfittedHead("voice", train_set),
    "face": lambda train_set, seed: OverfittedHead("face", train_set),
}


@pytest.mark.parametrize("is_face_informative", [True, False])
def test_fusion_weights_reflect_accuracy_on_held_out_speakers(is_face_informative):
    rng, class_indices, speakers = np.random.default_rng(0), np.arange(600) % 3, np.arange(600) // 60
    one_hot = np.eye(3)[class_indices]

    def sample_calibrated_probabilities(mean_logits):
        odds = np.exp(mean_logits + rng.normal(size=one_hot.shape))
        return odds / odds.sum(axis=1, keepdims=True)

    features = {
        "speaker": speakers[:, None],
        "one_hot": one_hot,
        "voice": sample_calibrated_probabilities(one_hot),
        "face": sample_calibrated_probabilities(is_face_informative * one_hot),
    }
    dataset = Dataset(
        features, np.array(LABELS)[class_indices], speakers.astype(str), np.full(600, "synthetic")
    )
    expected = {"voice": 1, "face": int(is_face_informative)}
    assert fit_fusion_weights(dataset, FIT_FUNCTIONS, 0) == pytest.approx(expected, abs=0.15)


def test_face_weight_is_limited_where_fusion_would_lower_the_recall_of_the_voice():
    class_indices, speakers = np.arange(120) % 3, np.arange(120) // 30
    one_hot = np.eye(3)[class_indices]
    is_face_wrong = (np.arange(120) % 10 == 0)[:, None]
    features = {
        "speaker": speakers[:, None],
        "one_hot": one_hot,
        "voice": 0.3 + 0.1 * one_hot,
        "face": 0.1 + 0.7 * np.where(is_face_wrong, np.roll(one_hot, 1, axis=1), one_hot),
    }
    dataset = Dataset(
        features, np.array(LABELS)[class_indices], speakers.astype(str), np.full(120, "synthetic")
    )
    # The voice is always right. A wrong face overrides it if 8 ** weight > 4 / 3, so above a weight of 0.138.
    assert fit_fusion_weights(dataset, FIT_FUNCTIONS, 0) == {"voice": 1, "face": 0.1}
