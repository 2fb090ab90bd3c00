"""Acoustic augmentation."""

import numpy as np
import pytest
import synthetic

from mien.augmentation.acoustic import apply_random_crop, simulate_recording


@pytest.mark.parametrize("sample_count", [300, 20000])
@pytest.mark.parametrize("gain", [0, 1])
def test_simulated_recording_is_finite_and_within_speed_range(sample_count, gain):
    samples = gain * synthetic.synthesize_speech(2)[8000:][:sample_count]
    for seed in range(20):
        augmented = simulate_recording(np.random.default_rng(seed), samples)
        assert 0.9 < len(augmented) / sample_count < 1.1
        assert augmented.dtype == np.float32
        assert np.isfinite(augmented).all()


def test_simulated_recording_is_deterministic_and_differs_by_seed():
    samples = synthetic.synthesize_speech(1.5)
    copies = [simulate_recording(np.random.default_rng(seed), samples) for seed in (0, 0, 1, 2)]
    assert np.array_equal(copies[0], copies[1])
    assert len({copy.tobytes() for copy in copies}) == 3


def test_random_crop_is_contiguous_and_keeps_at_least_55_percent():
    samples = np.arange(48000, dtype=np.float32)
    crops = [apply_random_crop(np.random.default_rng(seed), samples) for seed in range(20)]
    assert all((np.diff(crop) == 1).all() for crop in crops)
    assert 0.55 * 48000 <= min(map(len, crops)) < max(map(len, crops)) == 48000
