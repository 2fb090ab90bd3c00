"""`mien.reproduce` and the `reproduce` command."""

import json

import numpy as np
import pytest
import soundfile
from synthetic_corpus import read_manifest_rows, write_manifest

import mien
from mien.datasets.dataset import Dataset
from mien.errors import InputError, UsageError
from mien.papers import cheng, meudt2014
from mien.papers.haq2008 import audio
from mien.training.recipes.cheng import RECIPE


def count_images(html_path):
    return html_path.read_text(encoding="utf-8").count("<img")


def test_meudt2014_reports_five_features_by_three_representations_and_ensembles(
    synthetic_manifest, tmp_path, monkeypatch
):
    monkeypatch.setattr(meudt2014, "_FOLD_COUNT", 2)
    manifest = write_manifest(tmp_path / "manifest.csv", read_manifest_rows(synthetic_manifest)[:18])
    report = mien.reproduce("Meudt2014", manifest, report=tmp_path / "report.html")
    feature_table, _, ensemble_table = report.tables
    assert [len(row) for row in feature_table.rows] == [7] * 5
    assert feature_table.rows[-1][0] == "EAC"
    assert list(feature_table.rows[-1][4:]) == [0.292, 0.307, 0.307]
    assert ensemble_table.rows[1][1] == report.results["accuracy"] > 0.8
    assert len(report.results["new_speakers"]) == 18
    assert count_images(tmp_path / "report.html") == 5


def test_haq2008_reports_accuracy_curve_for_each_reduction(synthetic_manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "_REPETITION_COUNT", 1)
    results = mien.reproduce("haq2008", synthetic_manifest, report=tmp_path / "report.html").results
    curves = results["curves"]["the paper's protocol"]
    assert (len(curves["lda"]), len(curves["pca"]), len(results["selected"])) == (2, 29, 40)
    assert results["accuracy"] == curves["lda"][-1] > 0.8
    assert results["paper_accuracy"] is None
    assert results["new_speakers"]["clips"] == 36


def test_haq2008_reaches_published_accuracy_on_emodb_speakers(corpora, tmp_path):
    rows = [
        row
        for row in read_manifest_rows(corpora / "emodb/manifest.csv")
        if row["speaker"] in ("11", "12", "15")
    ]
    rows = [row | {"phones": corpora / "emodb" / row["phones"]} for row in rows]
    results = mien.reproduce("haq2008", write_manifest(tmp_path / "manifest.csv", rows)).results
    assert (results["clips"], len(results["accuracy_by_seed"])) == (111, 10)
    assert results["accuracy"] >= results["paper_accuracy"] == 0.676


def test_cheng_command_trains_on_each_speaker_and_each_pair(synthetic_manifest, tmp_path, cli):
    process = cli("reproduce", "cheng", synthetic_manifest, "--json", "--report", tmp_path / "report.html")
    results = json.loads(process.stdout)
    _, single_speaker_table, speaker_pair_table, test_speaker_table, _ = results["tables"]
    assert [row[0] for row in single_speaker_table["rows"]] == ["01", "02", "03", "04"]
    assert len(speaker_pair_table["rows"]) == 6
    assert results["two_against_two"]["best_accuracy"] == max(row[1] for row in speaker_pair_table["rows"])
    assert results["one_against_three"]["paper_accuracy"] == 0.45
    assert [row[0] for row in test_speaker_table["rows"]] == ["01", "02", "03", "04"]
    mean_accuracy = np.mean([row[1] for row in test_speaker_table["rows"]])
    assert mean_accuracy == pytest.approx(results["one_against_three"]["accuracy"])
    assert any("uses each test speaker's unlabelled clips" in note for note in results["notes"])
    assert count_images(tmp_path / "report.html") == 4


def test_cheng_accuracy_does_not_depend_on_speaker_gain(synthetic_manifest, tmp_path):
    gain_by_speaker = {"01": 1.0, "02": 1 / 64, "03": 1 / 4, "04": 1 / 16}
    rows = read_manifest_rows(synthetic_manifest)
    for index, row in enumerate(rows):
        samples, sample_rate = soundfile.read(row["file"])
        row["file"] = tmp_path / f"{index}.wav"
        soundfile.write(row["file"], gain_by_speaker[row["speaker"]] * samples, sample_rate, "FLOAT")
    expected = mien.reproduce("cheng", synthetic_manifest).results
    actual = mien.reproduce("cheng", write_manifest(tmp_path / "manifest.csv", rows)).results
    for protocol in ("one_against_three", "two_against_two"):
        assert actual[protocol]["accuracy"] == expected[protocol]["accuracy"] > 0.9
    assert actual["one_against_three"]["per_clip_accuracy"] < actual["one_against_three"]["accuracy"]


def build_cheng_dataset(speakers, seed):
    """Build 30 clips per speaker, with class means that are shared and an offset and a scale per speaker."""
    rng = np.random.default_rng(seed)
    class_indices = np.arange(30 * len(speakers)) % 6
    offsets, scales = np.repeat(rng.uniform(1, 9, (2, len(speakers), 22)), 30, axis=1)
    class_means = np.random.default_rng(0).normal(size=(6, 22))
    features = offsets + scales * (class_means[class_indices] + rng.normal(0, 0.1, offsets.shape))
    return Dataset(
        {"screening": features[:, :12], "higuchi": features[:, 12:]},
        np.array(cheng._EMOTIONS)[class_indices],
        np.repeat(speakers, 30),
        np.full(len(features), "synthetic"),
    )


def test_cheng_recovers_classes_of_unlabelled_speakers_with_offsets_and_scales():
    training_set, test_set = build_cheng_dataset(["a"], 1), build_cheng_dataset(["b", "c", "d"], 2)
    outputs = cheng._fit_and_predict(training_set, test_set.remove_labels(), test_set.classes)
    assert np.array(test_set.classes)[outputs["cascade"].argmax(axis=1)].tolist() == test_set.labels.tolist()


def test_cheng_per_clip_system_matches_the_recipe():
    training_set, test_set = build_cheng_dataset(["a", "b"], 1), build_cheng_dataset(["c"], 2)
    outputs = cheng._fit_and_predict(training_set, test_set.remove_labels(), test_set.classes)
    expected = RECIPE.fit(training_set, 0).heads["voice"].predict(test_set.features)
    np.testing.assert_allclose(outputs["one clip at a time"], expected, atol=1e-3)


def test_unknown_paper_raises_usage_error_listing_the_papers(synthetic_manifest):
    with pytest.raises(UsageError, match="choose from meudt2014, haq2008, cheng"):
        mien.reproduce("ekman", synthetic_manifest)


def test_cheng_with_two_speakers_raises_input_error(synthetic_manifest, tmp_path):
    with pytest.raises(InputError, match="at least 4 named speakers, got 2"):
        mien.reproduce(
            "cheng", write_manifest(tmp_path / "manifest.csv", read_manifest_rows(synthetic_manifest)[:18])
        )


def test_haq2008_with_one_training_clip_per_label_raises_input_error(synthetic_manifest, tmp_path):
    with pytest.raises(InputError, match="too small for LDA"):
        mien.reproduce(
            "haq2008",
            write_manifest(tmp_path / "manifest.csv", read_manifest_rows(synthetic_manifest)[:18:3]),
        )
