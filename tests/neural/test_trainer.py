# ruff: noqa: E402
import subprocess
import sys

import numpy as np
import pytest
import synthetic
from synthetic_corpus import read_manifest_rows, write_manifest

torch = pytest.importorskip("torch", reason="install mien with its 'tune' extra")

from mien.corpus.reader import read_corpus
from mien.datasets.execution import ExecutionOptions
from mien.encoders.encoder import load_encoder
from mien.encoders.log_mel import compute_log_mel
from mien.encoders.weight_deltas import apply_weight_deltas, read_training_provenance
from mien.encoders.whisper_weights import load_whisper_weights
from mien.neural.batches import iter_batches
from mien.neural.dataset import load_training_clips
from mien.neural.trainer import TRAINED_SPEC, tune_encoder
from mien.neural.whisper_torch import embed_batch


def embed_arrays(weights, log_mels):
    tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
    return embed_batch(TRAINED_SPEC, tensors, torch.tensor(log_mels))


def run_tune_command(*arguments):
    return subprocess.run([sys.executable, "-m", "mien.cli.tune", *arguments], capture_output=True, text=True)


def test_torch_embedding_matches_int8_embedding():
    samples = synthetic.synthesize_speech(2, "lively")
    expected = embed_arrays(TRAINED_SPEC.load_weights(), compute_log_mel(samples)[None])[0][0].numpy()
    actual = load_encoder(TRAINED_SPEC).compute_embedding(samples)
    assert np.linalg.norm(actual - expected) < 0.12 * np.linalg.norm(expected)


def test_tuning_lowers_gate_loss_on_unseen_augmentations(synthetic_manifest):
    clips, loaded = load_training_clips(read_corpus(synthetic_manifest), ExecutionOptions())
    batch = next(iter_batches(clips, 99, stride=4))

    def compute_gate_loss(weights):
        logits = embed_arrays(weights, batch.log_mels)[1]
        return torch.nn.functional.binary_cross_entropy_with_logits(
            logits, torch.tensor(batch.is_target_speech)
        )

    pretrained = load_whisper_weights("whisper")
    deltas = tune_encoder(clips, loaded.dataset, epoch_count=4)
    tuned = {name: weight + deltas.get(name, 0) for name, weight in pretrained.items()}
    assert compute_gate_loss(tuned) < compute_gate_loss(pretrained)


def test_command_writes_deltas_with_fingerprints(synthetic_manifest, tmp_path):
    path = tmp_path / "deltas.npz"
    result = run_tune_command(synthetic_manifest, path)
    assert result.returncode == 0, result.stderr
    assert len(read_training_provenance(path)[0]) == 36
    pretrained, name = load_whisper_weights("whisper"), "layers.0.fc1.weight"
    assert 0 < np.abs(apply_weight_deltas(pretrained, path)[name] - pretrained[name]).max() < 0.01


def test_command_rejects_too_few_clips(synthetic_manifest, tmp_path):
    manifest = write_manifest(tmp_path / "few.csv", read_manifest_rows(synthetic_manifest)[::3])
    result = run_tune_command(manifest, tmp_path / "deltas.npz")
    assert result.returncode == 1 and not (tmp_path / "deltas.npz").exists()
    assert "few.csv: fine-tuning needs at least 16 clips and 2 labels, got 12" in result.stderr
