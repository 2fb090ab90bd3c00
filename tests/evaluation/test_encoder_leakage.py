"""The fine-tuned encoder is never evaluated on CREMA-D, its fine-tuning corpus."""

import shutil

import pytest
import soundfile
from synthetic_corpus import read_manifest_rows, set_mien_home, write_manifest

import mien
from mien.datasets.fingerprint import compute_audio_fingerprint
from mien.errors import InputError
from mien.media.audio import read_audio

LEAKAGE_MESSAGE = "contains speakers that the voice encoder was fine-tuned on"


@pytest.fixture
def cremad_named_corpus(synthetic_manifest, tmp_path):
    """Copy the synthetic corpus to CREMA-D file names."""
    for row in read_manifest_rows(synthetic_manifest):
        sentence = ("DFA", "IEO", "TIE")[int(row["take"])]
        file_name = f"10{row['speaker']}_{sentence}_{row['emotion'][:3].upper()}_XX.wav"
        shutil.copy(row["file"], tmp_path / file_name)
    return tmp_path


def test_tuned_recipe_is_evaluated_on_unrelated_corpus(synthetic_manifest):
    assert mien.evaluate(synthetic_manifest, recipe="tuned").unweighted_accuracy > 0.8


def test_cremad_file_names_are_rejected_for_tuned_recipe_only(cremad_named_corpus):
    with pytest.raises(InputError, match=LEAKAGE_MESSAGE):
        mien.evaluate(cremad_named_corpus, recipe="default,tuned")
    assert mien.evaluate(cremad_named_corpus).unweighted_accuracy > 0.8


def test_tuned_model_credits_cremad_and_rejects_it_as_test_set(
    cremad_named_corpus, talk_file, tmp_path_factory
):
    rows = [
        {"file": talk_file, "start": start, "end": start + 2, "emotion": emotion}
        for start, emotion in ((0.5, "anger"), (3.5, "sadness"))
    ]
    other_corpus = write_manifest(tmp_path_factory.mktemp("other") / "manifest.csv", rows)
    model = mien.train(other_corpus, recipe="tuned", notify=None)
    assert [credit[:7] for credit in model.credits] == ["CREMA-D"]
    with pytest.raises(InputError, match=LEAKAGE_MESSAGE):
        mien.evaluate(cremad_named_corpus, model=model)
    with pytest.raises(InputError, match=LEAKAGE_MESSAGE):
        mien.evaluate(other_corpus, recipe="tuned", test=cremad_named_corpus)
    assert mien.evaluate(cremad_named_corpus, recipe="tuned", test=other_corpus).results[
        "speaker_independent"
    ]


def test_renamed_cremad_clip_is_rejected_by_its_fingerprint(corpora, synthetic_manifest, tmp_path):
    samples, _ = read_audio(corpora / "cremad/audio/1001_DFA_ANG_XX.opus")
    soundfile.write(tmp_path / "renamed.wav", samples / 2, 16000)
    rows = read_manifest_rows(synthetic_manifest)
    rows[0]["file"] = tmp_path / "renamed.wav"
    with pytest.raises(InputError, match=LEAKAGE_MESSAGE):
        mien.evaluate(write_manifest(tmp_path / "manifest.csv", rows), recipe="tuned")


@pytest.mark.parametrize("evidence", ["credits", "fingerprints"])
def test_leakage_is_rejected_before_extraction(
    cremad_named_corpus, synthetic_manifest, tmp_path_factory, monkeypatch, evidence
):
    corpus = cremad_named_corpus
    if evidence == "fingerprints":
        corpus = synthetic_manifest
        fingerprint = compute_audio_fingerprint(
            read_audio(read_manifest_rows(synthetic_manifest)[-1]["file"])[0]
        )
        monkeypatch.setattr(
            "mien.evaluation.leakage.read_feature_provenance", lambda keys: [(fingerprint, ())]
        )
    cache_directory = set_mien_home(tmp_path_factory.mktemp("cold") / "home", monkeypatch)
    with pytest.raises(InputError, match=LEAKAGE_MESSAGE):
        mien.evaluate(corpus, recipe="tuned")
    assert not list(cache_directory.glob("features/encoder*"))
