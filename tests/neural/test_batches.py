import numpy as np
import pytest
import synthetic

from mien.neural import batches
from mien.neural.batches import BATCH_SIZE, TrainingClip, iter_batches


def build_clips(count):
    utterances = [synthetic.synthesize_speech(0.4 + seed / 20, "calm", seed) for seed in range(count)]
    return [TrainingClip(np.pad(samples, 4000), 4000, 4000 + len(samples)) for samples in utterances]


def test_epoch_yields_each_clip_once_in_full_batches():
    epoch = list(iter_batches(build_clips(2 * BATCH_SIZE + 3), 0, stride=4))
    assert len({index for batch in epoch for index in batch.clip_indices}) == 2 * BATCH_SIZE
    for batch in epoch:
        assert np.isfinite(batch.log_mels).all()
        assert batch.log_mels.shape == (BATCH_SIZE, 4 * batch.is_target_speech.shape[1], 80)


def test_seed_determines_batches():
    first, repeated, other = (next(iter_batches(build_clips(BATCH_SIZE), seed, 4)) for seed in (0, 0, 1))
    assert np.array_equal(first.log_mels, repeated.log_mels)
    assert not np.array_equal(first.log_mels, other.log_mels)


@pytest.mark.parametrize("seed", range(10))
def test_speech_mask_matches_frames_with_signal(monkeypatch, seed):
    monkeypatch.setattr(batches, "simulate_recording", lambda rng, samples, *_: samples)
    monkeypatch.setattr(batches, "_BABBLE_PROBABILITY", 1)
    noise = np.random.default_rng(seed).standard_normal(32000, np.float32)
    log_mel, mask = batches._build_example([TrainingClip(np.pad(noise, 8000), 8000, 40000)], 0, seed)
    has_signal = log_mel.mean(axis=1) > log_mel.max() - 1
    assert (has_signal != mask).sum() <= 4  # a window overlaps each edge by two frames
