import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mien.errors import InputError
from mien.feature_sets.registry import get_feature_set_for_key
from mien.models.serialization import get_built_in_model_path, load_model, save_model

# A format 1 file that must never be regenerated. Its head averages three classifiers of the synthetic
# corpus's `screening` and `mfcc` features, so that it holds every operator that the papers' recipes use.
VERSION_1_PATH = Path(__file__).with_name("version1.mien")


def predict_fixed_input(head):
    """Predict on inputs that do not depend on feature extraction."""
    ramp = np.linspace(-1, 1, 200)
    features = {
        key: np.cos(np.outer([1, 2], ramp[: len(get_feature_set_for_key(key).columns)]))
        for key in head.graph.feature_keys
    }
    return head.predict(features | {"mfcc:frames": 3 * np.sin(np.arange(160.0)).reshape(2, 4, 20)})


def read_metadata(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def write_modified_model(target, change=None, members=None):
    with zipfile.ZipFile(VERSION_1_PATH) as source, zipfile.ZipFile(target, "w") as archive:
        metadata = json.loads(source.read("model.json"))
        if change:
            change(metadata)
        contents = {name: source.read(name) for name in source.namelist()}
        for name, data in (contents | {"model.json": json.dumps(metadata)} | (members or {})).items():
            archive.writestr(name, data)
    return target


def test_format_1_file_gives_its_original_predictions():
    model = load_model(VERSION_1_PATH)
    assert (model.labels, model.detector, model.credits) == (
        ("anger", "happiness", "sadness"),
        "voicing",
        ("Synthetic speech",),
    )
    expected = [[0.2067233, 0.6804998, 0.112777], [0.0016854, 0.3660271, 0.6322875]]
    np.testing.assert_allclose(predict_fixed_input(model.heads["voice"]), expected, atol=1e-6)


def test_save_and_load_preserve_predictions(tmp_path):
    model = load_model(VERSION_1_PATH)
    save_model(model, tmp_path / "m")
    reloaded = load_model(tmp_path / "m")
    assert np.array_equal(
        predict_fixed_input(reloaded.heads["voice"]), predict_fixed_input(model.heads["voice"])
    )
    assert np.array_equal(reloaded.fingerprints, model.fingerprints)


def test_load_model_does_not_import_scikit_learn():
    script = "import sys, mien; mien.load_model(sys.argv[1]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, VERSION_1_PATH]).returncode == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda metadata: metadata.update(version=3), "newer model format 3; upgrade mien"),
        (
            lambda metadata: metadata["features"].update(mfcc=99),
            "version 99 of the features 'mfcc'.*upgrade mien",
        ),
        (lambda metadata: metadata["features"].update(mfcc=0), "train it again"),
        (lambda metadata: metadata["features"].update(gait=1), "uses the features 'gait'; upgrade mien"),
        (
            lambda metadata: metadata["heads"]["voice"]["graph"].update(kind="eval"),
            "uses the unknown operator 'eval'",
        ),
        (lambda metadata: metadata.update(weights_digests={"mfcc": "0a"}), "weights 0a.*train it again"),
        (lambda metadata: metadata.update(format="other"), "not a mien model"),
        (lambda metadata: metadata.update(heads={}), "damaged"),
        (lambda metadata: metadata.pop("credits"), "damaged"),
        (lambda metadata: metadata["heads"]["voice"]["labels"].pop(), "damaged"),
        (lambda metadata: metadata["heads"]["voice"]["graph"]["inputs"][0].update(inputs=[]), "damaged"),
    ],
)
def test_load_model_rejects_incompatible_or_invalid_file(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write_modified_model(tmp_path / "m", change))


def test_load_model_never_unpickles(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    stored = io.BytesIO()
    np.save(stored, np.array([Touch()]), allow_pickle=True)
    (tmp_path / "bare").write_bytes(pickle.dumps(Touch()))
    for path in (
        tmp_path / "bare",
        write_modified_model(tmp_path / "inside", members={"1.npy": stored.getvalue()}),
    ):
        with pytest.raises(InputError, match="not a mien model"):
            load_model(path)
    assert not (tmp_path / "ran").exists()


def test_corrupted_file_is_rejected_or_predicts_identically(tmp_path):
    original, expected = (
        VERSION_1_PATH.read_bytes(),
        predict_fixed_input(load_model(VERSION_1_PATH).heads["voice"]),
    )
    rng, rejected_count = np.random.default_rng(0), 0
    for offset in rng.integers(len(original), size=300):
        damaged = bytearray(original)
        damaged[offset] ^= 1 << rng.integers(8)
        (tmp_path / "m").write_bytes(damaged if offset % 5 else original[:offset])
        try:
            assert np.array_equal(predict_fixed_input(load_model(tmp_path / "m").heads["voice"]), expected)
        except InputError:
            rejected_count += 1
    assert rejected_count > 200


def test_missing_file_error_lists_built_in_models(tmp_path):
    with pytest.raises(InputError, match="built-in models are default, fast, classic"):
        load_model(tmp_path / "clasic")


@pytest.mark.parametrize(
    "path", [VERSION_1_PATH, get_built_in_model_path("default")], ids=["version-1", "default"]
)
def test_save_model_writes_format_1_parameter_names(tmp_path, path):
    save_model(load_model(path), tmp_path / "m")

    def describe_node(node):  # array indices shift, because a stored baseline graph is not written again
        return node | {"arrays": list(node["arrays"]), "inputs": list(map(describe_node, node["inputs"]))}

    saved_heads, stored_heads = (read_metadata(file)["heads"] for file in (tmp_path / "m", path))
    assert list(saved_heads) == list(stored_heads)
    for saved, stored in zip(saved_heads.values(), stored_heads.values(), strict=True):
        assert describe_node(saved.pop("graph")) == describe_node(stored.pop("graph"))
        assert saved == stored | {"with_baseline": None}


def test_save_model_records_weights_digests(tmp_path):
    save_model(load_model("default"), tmp_path / "m")
    digests = read_metadata(tmp_path / "m")["weights_digests"]
    assert digests == {"whisper-small": "0cfbe521bc147e46", "face": ""}


def test_load_model_maps_stored_names_to_parameter_names():
    nodes = load_model(VERSION_1_PATH).heads["voice"].graph.iter_nodes()
    names = {name for node in nodes for name in (*node.arrays, *node.settings)}
    assert {"support_vectors", "whitening_matrices", "screened_classes"} <= names
    assert not names & {"vectors", "whiteners", "screened"}


@pytest.mark.parametrize("key", ["encoder", "encoder-tuned", "encoder-portable"])
def test_file_without_digests_is_rejected_only_if_encoder_weights_changed(tmp_path, monkeypatch, key):
    feature_set = get_feature_set_for_key(key)
    path = write_modified_model(
        tmp_path / "m", lambda metadata: metadata["features"].update({key: feature_set.version})
    )
    assert "weights_digests" not in read_metadata(path)
    assert load_model(path).labels == ("anger", "happiness", "sadness")
    retuned_set = replace(feature_set, weights_digest="0a")
    monkeypatch.setattr(
        "mien.models.serialization.get_feature_set_for_key",
        lambda name: retuned_set if name == key else get_feature_set_for_key(name),
    )
    with pytest.raises(InputError, match="not 0a; train it again"):
        load_model(path)
