import numpy as np
import pytest
import synthetic
from synthetic_corpus import read_manifest_rows, write_manifest

import mien
from mien.emotions import canonicalize_label
from mien.encoders.encoder import load_encoder
from mien.encoders.registry import ENCODER_SPECS
from mien.training.nuisance import estimate_nuisance, fit_nuisance, load_nuisance
from mien.training.recipes.encoder import DEFAULT_DISCRIMINANT, FAST_DISCRIMINANT


def test_directions_factor_the_weighted_sum_of_both_covariances():
    rng = np.random.default_rng(0)
    embeddings, deltas = rng.normal(5, 2, (300, 6)), rng.normal(1, 3, (200, 6))
    nuisance = fit_nuisance(embeddings, deltas)
    expected = 0.1 * np.cov(embeddings.T, bias=True) + deltas.T @ deltas / 200
    assert nuisance.directions.T @ nuisance.directions == pytest.approx(expected)
    assert nuisance.everyday_mean == pytest.approx(embeddings.mean(axis=0))


def test_estimate_has_one_direction_per_utterance_and_augmented_copy():
    utterances = [synthetic.synthesize_speech(1.5, "calm", seed) for seed in range(2)]
    nuisance = estimate_nuisance(ENCODER_SPECS["whisper-base"], utterances, column_count=512)
    assert nuisance.directions.shape == (2 + 2 * 3, 512)
    assert np.isfinite(nuisance.directions).all() and nuisance.directions.any()


@pytest.mark.parametrize("spec", [DEFAULT_DISCRIMINANT, FAST_DISCRIMINANT], ids=["default", "fast"])
def test_packaged_directions_span_much_of_the_effect_of_noise(spec):
    speech = synthetic.synthesize_speech(2)
    noisy = speech + 0.3 * speech.std() * np.random.default_rng(0).standard_normal(len(speech), np.float32)
    encoder = load_encoder(ENCODER_SPECS[spec.feature_key])
    delta = (encoder.compute_embedding(noisy) - encoder.compute_embedding(speech))[: spec.column_count]
    basis, _ = np.linalg.qr(load_nuisance(spec.feature_key).directions.T)
    # A random subspace of 128 of the 1,536 or 2,304 dimensions would hold at most 8% of the energy.
    assert np.square(delta @ basis).sum() > 0.3 * np.square(delta).sum()


@pytest.mark.parametrize(("recipe", "key"), [("default", "whisper-small"), ("fast", "whisper-base")])
def test_model_from_two_corpora_fits_them_and_credits_the_nuisance_source(
    synthetic_manifest, tmp_path, recipe, key
):
    rows = sorted(read_manifest_rows(synthetic_manifest), key=lambda row: row["speaker"])
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    corpora = [write_manifest(tmp_path / f"{index}.csv", half) for index, half in enumerate(halves)]
    model = mien.train(corpora, recipe=recipe, notify=None)
    assert model.heads["voice"].graph.feature_keys == (key,)
    assert [credit.partition(":")[0] for credit in model.credits] == ["LibriSpeech"]
    for row in rows[::5]:
        assert mien.analyze(row["file"], model=model).summary.emotion == canonicalize_label(row["emotion"])
