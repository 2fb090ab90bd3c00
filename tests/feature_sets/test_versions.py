"""Fails when the values of a feature set change without a new `FeatureSet.version`.

After incrementing a version, record its snapshot with
`PYTHONPATH=examples python tests/feature_sets/test_versions.py`.
"""

import json
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import synthetic

from mien.face.track import FaceTrack
from mien.feature_sets.clip import Clip
from mien.feature_sets.clip_loader import trim_silence
from mien.feature_sets.registry import SET_NAMES, get_feature_set

SNAPSHOT_PATH = Path(__file__).with_name("snapshots.json")
PROJECTION_COUNT = 32
# Relative Euclidean errors. Int8 quantization amplifies rounding differences between CPUs: a 1e-5
# perturbation of the samples changes an encoder's row by up to 0.03 and its frames by up to 0.13.
FLOAT_TOLERANCE = 2e-3
INT8_TOLERANCES = {"row": 0.1, "frames": 0.25}


@cache
def build_fixed_clip():
    rng = np.random.default_rng(0)
    samples = np.pad(synthetic.synthesize_speech(2, "lively"), synthetic.SAMPLE_RATE // 2)
    samples += rng.normal(0, 1e-4, len(samples)).astype(np.float32)  # keeps spectra above rounding noise
    times = np.arange(30) / 15
    points = rng.uniform(100, 300, (68, 2)) + rng.normal(0, 3, (len(times), 68, 2))
    return Clip("fixed", samples, face=FaceTrack(times, points.astype(np.float32)))


def project_values(values):
    """Reduce `values` to random projections, which preserve relative distances.

    The inverse hyperbolic sine keeps columns with large units from dominating.
    """
    compressed = np.arcsinh(np.ravel(values).astype(np.float64))
    projection = np.random.default_rng(0).standard_normal((PROJECTION_COUNT, len(compressed)))
    return [float(f"{value:.5g}") for value in projection @ compressed]


def compute_snapshot(name):
    feature_set, clip = get_feature_set(name), build_fixed_clip()
    outputs = {"row": feature_set.extract_row(clip)}
    if feature_set.extract_frames is not None:
        outputs["frames"] = feature_set.extract_frames(clip).values
    if feature_set.modality == "voice" and not feature_set.detects_speech:
        outputs["trimmed_row"] = feature_set.extract_row(trim_silence(clip))
    return {
        "version": feature_set.version_tag,
        "columns_crc32": zlib.crc32(repr((feature_set.columns, feature_set.frame_columns)).encode()),
        "projections": {output: project_values(values) for output, values in outputs.items()},
    }


def read_snapshots():
    return json.loads(SNAPSHOT_PATH.read_text())


def record_new_snapshots():
    """Record each set whose version has no snapshot. That of an unchanged version is never replaced."""
    snapshots = read_snapshots()
    for name in SET_NAMES:
        if snapshots.get(name, {}).get("version") != get_feature_set(name).version_tag:
            snapshots[name] = compute_snapshot(name)
    lines = [f" {json.dumps(name)}: {json.dumps(snapshots[name])}" for name in SET_NAMES]
    SNAPSHOT_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@pytest.mark.parametrize("name", SET_NAMES)
def test_feature_values_match_snapshot_of_their_version(name):
    expected, actual = read_snapshots().get(name, {}), compute_snapshot(name)
    assert actual["version"] == expected.get("version"), f"run {Path(__file__).name} to record the snapshot"
    advice = f"the feature set {name!r} changed; increment its version"
    assert actual["columns_crc32"] == expected["columns_crc32"], advice
    for output, projections in expected["projections"].items():
        tolerance = INT8_TOLERANCES[output] if get_feature_set(name).weights_digest else FLOAT_TOLERANCE
        error = np.linalg.norm(np.subtract(actual["projections"][output], projections))
        assert error <= tolerance * np.linalg.norm(projections), f"{output}: {advice}"


if __name__ == "__main__":
    record_new_snapshots()
