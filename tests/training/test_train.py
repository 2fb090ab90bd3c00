import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import synthetic
from synthetic_corpus import STYLES, read_manifest_rows, write_clip, write_manifest

import mien
from mien.errors import InputError, LimitExceededError, UsageError
from mien.feature_sets.clip_loader import load_clip
from mien.feature_sets.registry import extract_features
from mien.training.recipes.registry import RECIPE_LOADERS, get_recipe


@pytest.mark.parametrize("recipe", RECIPE_LOADERS)
def test_saved_model_has_identical_predictions_and_classifies_new_clips(synthetic_manifest, tmp_path, recipe):
    model = mien.train(synthetic_manifest, tmp_path / "m.mien", recipe=recipe)
    trained_head, loaded_head = model.heads["voice"], mien.load_model(tmp_path / "m.mien").heads["voice"]
    clip = load_clip(write_clip(tmp_path / "new.wav", "soft", 200))
    features = {
        key: values[None] for key, values in extract_features(clip, trained_head.graph.feature_keys).items()
    }
    assert np.array_equal(trained_head.predict(features), loaded_head.predict(features))

    analyzer, correct_count = mien.Analyzer(tmp_path / "m.mien"), 0
    for seed, (emotion, style) in enumerate([*STYLES.items()] * 4, 300):
        summary = analyzer.analyze(write_clip(tmp_path / "new.wav", style, seed)).summary
        correct_count += summary is not None and summary.emotion == emotion
    assert correct_count >= 8  # of 12, where chance is 4


def test_silence_padding_of_training_clips_does_not_affect_predictions(synthetic_manifest, tmp_path):
    """Only the anger clips are padded, and `analyze` trims silence before it scores a segment."""
    rows = read_manifest_rows(synthetic_manifest)
    for index, row in enumerate(rows):
        if row["emotion"] == "anger":
            samples, sample_rate = soundfile.read(row["file"])
            row["file"] = tmp_path / f"{index}.wav"
            soundfile.write(row["file"], np.pad(samples, 2 * sample_rate), sample_rate)
    model = mien.train(write_manifest(tmp_path / "m.csv", rows), recipe="haq2008")
    samples = np.pad(synthetic.synthesize_speech(0.9, "loud", 300), 8000)
    assert mien.analyze(samples, rate=synthetic.SAMPLE_RATE, model=model).summary.emotion == "anger"


@pytest.mark.parametrize("recipe", RECIPE_LOADERS)
@pytest.mark.parametrize(
    "labels", [("neutral", "anger"), ("neutral", "anger", "neutral"), ("neutral", "anger", "sadness")]
)
def test_training_succeeds_on_few_segments_of_one_recording(talk_file, tmp_path, recipe, labels):
    rows = [
        {"file": talk_file, "start": 0.5 + 3 * index, "end": 2.5 + 3 * index, "speaker": "", "emotion": label}
        for index, label in enumerate(labels)
    ]
    findings = []
    model = mien.train(write_manifest(tmp_path / "m.csv", rows), recipe=recipe, notify=findings.append)
    assert model.labels == tuple(sorted(set(labels)))
    assert [finding.kind for finding in findings] == ["rare"]
    for segment in mien.analyze(talk_file, model=model).segments:
        assert sum(segment.scores.values()) == pytest.approx(1)


def test_model_file_is_identical_for_same_seed_and_any_job_count(synthetic_manifest, tmp_path):
    for name, jobs in (("a", 1), ("b", 2)):
        mien.train(synthetic_manifest, tmp_path / name, recipe="meudt2014", jobs=jobs)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("recipe", ["default", "haq2008"])
def test_multi_corpus_model_has_labels_and_credits_of_all_corpora(synthetic_manifest, tmp_path, recipe):
    for seed, name in enumerate(("03a01La", "03a02Lb", "08a01La", "08a01Wa", "08a02Wb", "03a01Wa")):
        write_clip(tmp_path / "berlin" / f"{name}.wav", "calm" if "L" in name else "loud", 400 + seed)
    small_manifest = write_manifest(tmp_path / "few.csv", read_manifest_rows(synthetic_manifest)[::3])
    mien.train(
        [small_manifest, tmp_path / "berlin"], tmp_path / "m", recipe=recipe, credits="Mine", notify=None
    )
    model = mien.load_model(tmp_path / "m")
    assert model.labels == ("anger", "boredom", "happiness", "sadness")
    assert "Burkhardt" in model.credits[0] and "CC0" in model.credits[0] and model.credits[1] == "Mine"


@pytest.mark.parametrize("recipe", ["default", "tuned", "classic"])
def test_cross_corpus_head_classifies_new_speaker_and_supports_baseline(synthetic_manifest, tmp_path, recipe):
    label_mapping = {"happiness": "surprise", "sadness": "neutral"}
    rows = [
        row | {"emotion": label_mapping.get(row["emotion"], row["emotion"])}
        for row in read_manifest_rows(synthetic_manifest)
    ]
    manifests = [write_manifest(tmp_path / f"{index}.csv", rows[index : index + 18]) for index in (0, 18)]
    model = mien.train(manifests, recipe=recipe, notify=None)
    assert model.heads["voice"].estimator == "a linear discriminant across 2 corpora"
    assert model.heads["voice"].graph.feature_keys == get_recipe(recipe).get_feature_keys("voice")
    loud, soft = (write_clip(tmp_path / f"{style}.wav", style, 300) for style in ("loud", "soft"))
    unadapted = mien.analyze(loud, model=model).summary
    assert (unadapted.emotion, mien.analyze(soft, model=model).summary.emotion) == ("anger", "neutral")
    assert mien.analyze(loud, model=model, baseline=loud).summary.scores["anger"] < unadapted.scores["anger"]


def test_output_equal_to_input_raises_usage_error(synthetic_manifest):
    for output_path in (synthetic_manifest, read_manifest_rows(synthetic_manifest)[0]["file"]):
        with pytest.raises(UsageError, match="is also an input"):
            mien.train(synthetic_manifest.parent, output_path, recipe="cheng")


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"recipe": "best"}, UsageError, "unknown recipe 'best'"),
        ({"use": "hands"}, UsageError, "use must be voice, face or both, got 'hands'"),
        ({"use": "face", "recipe": "cheng"}, UsageError, "has no face head"),
        ({"use": "both"}, InputError, "has no faces"),
        ({"emotions": "anger"}, UsageError, "two emotions or more"),
        ({"emotions": "anger,fear"}, InputError, "needs two labels or more among anger, fear"),
        ({"seed": -1}, UsageError, "seed must be from 0 to 2147483647, got -1"),
    ],
)
def test_invalid_option_raises_error_with_cause(synthetic_manifest, options, error, cause):
    with pytest.raises(error, match=cause):
        mien.train(synthetic_manifest, **options)


def test_too_many_labels_raise_before_audio_is_read(tmp_path):
    rows = [{"file": f"{row}.wav", "label": row / 200} for row in range(200)]
    with pytest.raises(LimitExceededError, match="200 different labels"):
        mien.train(write_manifest(tmp_path / "m.csv", rows))


def test_train_command_with_missing_file_writes_model_and_exits_with_1(
    synthetic_manifest, tmp_path, cli, talk_file
):
    rows = read_manifest_rows(synthetic_manifest)
    manifest = write_manifest(tmp_path / "m.csv", [*rows, rows[0] | {"file": "missing.wav"}])
    result = cli("train", manifest, "--recipe", "cheng", "--emotions", "Angry,sad", "-o", tmp_path / "m.mien")
    assert (result.returncode, result.stdout) == (1, "")
    assert "missing.wav" in result.stderr and "skipped 12 clips labelled happiness" in result.stderr
    result = cli("analyze", talk_file, "--model", tmp_path / "m.mien", "--format", "jsonl")
    assert set(json.loads(result.stdout)["summary"]["scores"]) == {"anger", "sadness"}


def test_default_recipe_on_one_corpus_imports_no_slow_library(synthetic_manifest):
    script = """
import sys, mien
mien.train(sys.argv[1], notify=None)
print(*(name for name in ("sklearn", "scipy.signal", "numba") if name in sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, synthetic_manifest], text=True).split() == []
    )


def test_integer_class_codes_are_accepted_and_ratings_are_rejected(synthetic_manifest, tmp_path):
    def write_coded_manifest(codes):
        code_by_label = dict(zip(STYLES, codes, strict=True))
        rows = [
            row | {"emotion": code_by_label[row["emotion"]]} for row in read_manifest_rows(synthetic_manifest)
        ]
        return write_manifest(tmp_path / "m.csv", rows)

    assert mien.train(write_coded_manifest([-1, 0, 1]), recipe="classic").labels == ("-1", "0", "1")
    with pytest.raises(InputError, match="numeric ratings"):
        mien.train(write_coded_manifest([1.5, 2, 4.25]), recipe="classic")
