import hashlib
from dataclasses import replace

import numpy as np

from mien.encoders.registry import ENCODER_SPECS
from mien.encoders.weight_deltas import apply_weight_deltas, read_training_provenance, save_weight_deltas

TUNED_SPEC = ENCODER_SPECS["encoder-tuned"]


def test_saved_deltas_have_bounded_quantization_error(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"matrix": (64, 48), "vector": (64,), "unchanged": (3,)}
    pretrained = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    deltas = {name: 1e-3 * rng.standard_normal(shapes[name], np.float32) for name in ("matrix", "vector")}
    path = tmp_path / "deltas.npz"
    save_weight_deltas(path, deltas, np.ones((2, 8), np.uint64), ("a credit",))
    for name, values in apply_weight_deltas(pretrained, path).items():
        delta = deltas.get(name, 0)
        assert values.dtype == np.float32
        # Quantization in steps of one standard deviation has a relative RMS error of sqrt(1 / 12).
        assert np.linalg.norm(values - pretrained[name] - delta) <= 0.3 * np.linalg.norm(delta)
    fingerprints, credits = read_training_provenance(path)
    assert fingerprints.shape == (2, 8) and credits == ("a credit",)


def test_built_in_deltas_match_released_file():
    assert hashlib.sha256(TUNED_SPEC.deltas_path.read_bytes()).hexdigest()[:16] == "a739df6431473d8d"
    (credit,) = read_training_provenance(TUNED_SPEC.deltas_path)[1]
    assert credit.startswith("CREMA-D")


def test_digest_depends_on_deltas(tmp_path):
    (tmp_path / "other.npz").write_bytes(b"other")
    assert replace(TUNED_SPEC, deltas_path=tmp_path / "other.npz").weights_digest != TUNED_SPEC.weights_digest
