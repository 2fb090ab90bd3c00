"""`mien.evaluate` and the `evaluate` command."""

import base64
import json
import re
from xml.etree import ElementTree

import pytest
import soundfile
from synthetic_corpus import STYLES, read_manifest_rows, write_clip, write_manifest

import mien
from mien.errors import InputError, UsageError
from mien.training.recipes.recipe import Recipe


@pytest.fixture
def save_manifest(tmp_path):
    return lambda rows, name="manifest.csv": write_manifest(tmp_path / name, rows)


@pytest.fixture
def training_clips_per_fit(monkeypatch):
    """Record the clip names that each call of `Recipe.fit` receives."""
    clip_sets = []
    original_fit = Recipe.fit

    def record_and_fit(self, dataset, *args, **kwargs):
        clip_sets.append(set(dataset.columns["clip"]))
        return original_fit(self, dataset, *args, **kwargs)

    monkeypatch.setattr(Recipe, "fit", record_and_fit)
    return clip_sets


def split_rows_by_speaker(manifest):
    """Return the rows of speakers 01 and 02, and those of speakers 03 and 04."""
    rows = read_manifest_rows(manifest)
    return rows[:18], rows[18:]


def write_scaled_copy(source_path, output_path, gain):
    samples, sample_rate = soundfile.read(source_path)
    soundfile.write(output_path, gain * samples, sample_rate)


def test_leave_one_speaker_out_excludes_test_speaker_from_training(
    synthetic_manifest, training_clips_per_fit
):
    evaluation = mien.evaluate(synthetic_manifest, recipe="haq2008", jobs=1)
    assert [sorted({clip[:2] for clip in clips}) for clips in training_clips_per_fit] == [
        ["02", "03", "04"],
        ["01", "03", "04"],
        ["01", "02", "04"],
        ["01", "02", "03"],
    ]
    results = evaluation.results
    assert results["protocol"] == "leave-one-speaker-out"
    assert results["speaker_independent"] is True
    assert results["clips"] == 36
    assert results["interval"][0] <= evaluation.unweighted_accuracy <= results["interval"][1]
    assert evaluation.unweighted_accuracy > 0.8
    assert list(results["by"]) == ["speaker", "sex"]
    assert results["by"]["speaker"]["03"]["clips"] == 9
    frame = evaluation.to_frame()
    assert (frame.emotion == frame.predicted).mean() == results["accuracy"]


@pytest.mark.parametrize(
    ("speaker_count", "expected_protocol"), [(12, "leave-one-speaker-out"), (13, "5 folds by speaker")]
)
def test_default_protocol_depends_on_speaker_count(
    synthetic_manifest, save_manifest, speaker_count, expected_protocol
):
    rows = [
        row | {"speaker": index % speaker_count}
        for index, row in enumerate(read_manifest_rows(synthetic_manifest))
    ]
    assert mien.evaluate(save_manifest(rows), recipe="cheng").results["protocol"] == expected_protocol


def test_results_depend_on_seed_but_not_on_job_count(synthetic_manifest, save_manifest):
    manifest = save_manifest(read_manifest_rows(synthetic_manifest, "speaker"))
    sequential = mien.evaluate(manifest, recipe="cheng", seed=1, jobs=1).results
    parallel = mien.evaluate(manifest, recipe="cheng", seed=1, jobs=2).results
    other_seed = mien.evaluate(manifest, recipe="cheng", seed=2, jobs=1).results
    assert sequential == parallel
    assert sequential["log_loss"] != other_seed["log_loss"]


def test_corpus_without_speakers_is_reported_as_speaker_dependent(synthetic_manifest, save_manifest):
    findings = []
    evaluation = mien.evaluate(
        save_manifest(read_manifest_rows(synthetic_manifest, "speaker")),
        recipe="cheng",
        notify=findings.append,
    )
    assert not evaluation.results["speaker_independent"]
    assert "does not hold for unseen speakers" in findings[0].message
    assert "does not hold for unseen speakers" in " ".join(str(evaluation).split())


def test_duplicate_with_other_speaker_is_excluded_from_all_folds(
    synthetic_manifest, save_manifest, tmp_path, training_clips_per_fit
):
    rows = read_manifest_rows(synthetic_manifest)
    write_scaled_copy(rows[0]["file"], tmp_path / "copy.flac", gain=1 / 3)
    duplicate_row = rows[0] | {"file": "copy.flac", "speaker": "04"}
    evaluation = mien.evaluate(save_manifest([*rows, duplicate_row]), recipe="cheng")
    assert evaluation.results["clips"] == 36
    assert not any("copy.flac" in clips for clips in training_clips_per_fit)


def test_fold_column_with_disjoint_speakers_is_speaker_independent(synthetic_manifest):
    results = mien.evaluate(synthetic_manifest, recipe="cheng", fold_column="Sex").results
    assert results["speaker_independent"]
    assert results["protocol"] == "2 folds by the column 'sex'"


def test_fold_column_with_overlapping_speakers_is_speaker_dependent(synthetic_manifest):
    evaluation = mien.evaluate(synthetic_manifest, recipe="cheng", fold_column="take")
    assert not evaluation.results["speaker_independent"]
    assert "4 speakers in both the training and test sets" in evaluation.audit[-1].message


def test_fold_column_with_train_and_test_values_tests_only_test_partition(synthetic_manifest, save_manifest):
    rows = [
        row | {"split": "Test" if row["speaker"] == "04" else "train"}
        for row in read_manifest_rows(synthetic_manifest)
    ]
    results = mien.evaluate(save_manifest(rows), recipe="cheng", fold_column="split").results
    assert list(results["by"]["speaker"]) == ["04"]


def test_cross_corpus_evaluation_skips_training_clips_and_unknown_labels(
    synthetic_manifest, save_manifest, tmp_path
):
    training_rows, test_rows = split_rows_by_speaker(synthetic_manifest)
    unknown_label_row = test_rows[0] | {"file": write_clip(tmp_path / "calm.wav", seed=99), "emotion": "calm"}
    test_manifest = save_manifest([*test_rows, unknown_label_row, training_rows[0]], "test.csv")
    evaluation = mien.evaluate(save_manifest(training_rows), test=test_manifest, recipe="haq2008")
    messages = " ".join(finding.message for finding in evaluation.audit)
    assert evaluation.results["clips"] == 18
    assert evaluation.unweighted_accuracy > 0.6
    assert "skipped 1 clip labelled calm" in messages
    assert "left out 1 clip that the training set also has" in messages


def test_trained_model_matches_cross_corpus_result_and_rejects_training_clips(
    synthetic_manifest, save_manifest, tmp_path
):
    training_rows, test_rows = split_rows_by_speaker(synthetic_manifest)
    training_manifest, test_manifest = save_manifest(training_rows), save_manifest(test_rows, "test.csv")
    model_path = tmp_path / "model.mien"
    mien.train(training_manifest, model_path, recipe="haq2008", notify=None)
    actual = mien.evaluate(test_manifest, model=model_path).results
    expected = mien.evaluate(training_manifest, test=test_manifest, recipe="haq2008").results
    assert (actual["confusion"], actual["log_loss"]) == (expected["confusion"], expected["log_loss"])
    restricted = mien.evaluate(test_manifest, model=model_path, emotions="sad,angry").results
    assert restricted["labels"] == ("anger", "sadness")

    write_scaled_copy(training_rows[0]["file"], tmp_path / "copy.flac", gain=0.5)
    overlapping_manifest = save_manifest([*test_rows, test_rows[0] | {"file": "copy.flac"}], "overlap.csv")
    with pytest.raises(InputError, match=r"1 clip that the model is trained on, such as copy\.flac"):
        mien.evaluate(overlapping_manifest, model=model_path)


def test_built_in_model_skips_and_counts_clips_with_unknown_labels(synthetic_manifest, save_manifest):
    rows = [
        row | {"emotion": row["emotion"].replace("happiness", "calm")}
        for row in read_manifest_rows(synthetic_manifest)
    ]
    evaluation = mien.evaluate(save_manifest(rows), model="default")
    assert evaluation.results["clips"] == 24
    assert list(evaluation.results["recall"]) == ["anger", "sadness"]
    assert "skipped 12 clips labelled calm" in evaluation.audit[0].message


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"model": "default", "recipe": "cheng"}, UsageError, "cannot be combined with --recipe"),
        ({"test": "x", "fold_column": "sex"}, UsageError, "--test cannot be combined with --fold-column"),
        ({"fold_column": "room"}, InputError, "no column 'room'; it has speaker, sex, take"),
        ({"by": "room"}, InputError, "no column 'room'"),
        ({"model": "default", "emotions": "anger,awe"}, UsageError, "among the model's labels .*, got 'awe'"),
        ({"report": "no/such/directory.html"}, UsageError, "does not exist"),
    ],
)
def test_invalid_options_raise_error_naming_the_cause(synthetic_manifest, options, error_type, message):
    with pytest.raises(error_type, match=message):
        mien.evaluate(synthetic_manifest, **options)


def test_corpus_too_small_to_split_raises_input_error(synthetic_manifest, save_manifest):
    rows = read_manifest_rows(synthetic_manifest)
    with pytest.raises(InputError, match="a training set has fewer than two labels"):
        mien.evaluate(save_manifest([rows[0], rows[-1]]), recipe="cheng")


def test_command_with_two_recipes_writes_json_and_escaped_html(
    synthetic_manifest, save_manifest, tmp_path, cli
):
    label = "<script>$\\oops$</script>"
    rows = [
        row | {"emotion": row["emotion"].replace("anger", label)}
        for row in read_manifest_rows(synthetic_manifest)
    ]
    report_path = tmp_path / "report.html"
    process = cli(
        "evaluate", save_manifest(rows), "--recipe", "default,cheng", "--json", "--report", report_path
    )
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    assert list(results["recipes"]) == ["default", "cheng"]
    assert results["unweighted_accuracy"] == results["recipes"]["default"]["unweighted_accuracy"] > 0.8
    assert len(results["confusion"]) == len(STYLES)
    assert len(results["recipes"]["cheng"]["difference_interval"]) == 2

    document = report_path.read_text(encoding="utf-8")
    assert "<script" not in document
    assert "&lt;script&gt;" in document
    urls = re.findall(r'(?:src|href)="([^"]*)"', document)
    assert len(urls) == 5
    assert all(url.startswith("data:image/svg+xml") for url in urls)
    confusion_svg = ElementTree.fromstring(base64.b64decode(urls[1].partition(",")[2]))
    assert label in confusion_svg.itertext()
