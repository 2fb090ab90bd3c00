"""A long recording is processed in blocks through temporary files. Here the size limits are reduced."""

import tracemalloc

import numpy as np
import pytest
from synthetic import SAMPLE_RATE, synthesize_speech

import mien
from mien.dsp import spectra
from mien.storage import large_arrays
from mien.voice.descriptors import fractal, periodicity

SPEECH = synthesize_speech(4.0, "lively") + np.random.default_rng(0).normal(0.01, 1e-3, 4 * SAMPLE_RATE)


def reduce_limits(monkeypatch, tmp_path, max_bytes):
    monkeypatch.setenv("MIEN_HOME", str(tmp_path))
    monkeypatch.setattr(large_arrays, "MAX_IN_MEMORY_BYTES", max_bytes)
    monkeypatch.setattr(large_arrays, "BLOCK_BYTES", max_bytes)
    monkeypatch.setattr(large_arrays, "_ROWS_PER_RANGE", 97)
    monkeypatch.setattr(spectra, "_BATCHES_PER_BLOCK", 1)
    monkeypatch.setattr(periodicity, "_FRAMES_PER_BLOCK", 97)
    monkeypatch.setattr(fractal, "_BLOCK_SAMPLES", 1024)


@pytest.mark.parametrize(("sets", "frames"), [("classic,profile", False), ("classic", True)])
def test_block_size_does_not_affect_values(monkeypatch, tmp_path, sets, frames):
    stereo = np.column_stack([SPEECH, -0.5 * SPEECH])
    expected = mien.features(stereo, sets, rate=SAMPLE_RATE, frames=frames).drop(columns="file")
    reduce_limits(monkeypatch, tmp_path, max_bytes=5000)
    actual = mien.features(stereo, sets, rate=SAMPLE_RATE, frames=frames).drop(columns="file")
    # Matrix products round differently for different row counts.
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-3)


def test_memory_allocations_grow_less_than_the_samples(monkeypatch, tmp_path):
    def measure_peak_bytes(samples):
        tracemalloc.start()
        try:
            mien.features(
                samples, "mfcc,lpc,rasta-plp,modulation,eac,haq,screening", rate=SAMPLE_RATE, jobs=1
            )
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    reduce_limits(monkeypatch, tmp_path, max_bytes=100_000)
    short, long = (np.tile(SPEECH.astype(np.float32), count) for count in (3, 15))
    mien.features(SPEECH, "classic", rate=SAMPLE_RATE)  # loads the kernels
    assert measure_peak_bytes(long) - measure_peak_bytes(short) < 0.3 * (long.nbytes - short.nbytes)
