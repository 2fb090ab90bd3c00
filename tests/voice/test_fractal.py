"""Fractal dimensions, compared with known values, the published formula and antropy."""

import numpy as np
import pytest
import pywt
from synthetic import SAMPLE_RATE, synthesize_speech

from mien import voice

NOISE = np.random.default_rng(0).normal(size=1 << 15)
LINE, BROWNIAN, SPEECH = np.linspace(0, 1, len(NOISE)), NOISE.cumsum(), synthesize_speech(1.0)


def compute_reference_higuchi(curve, kmax):
    steps = np.arange(1, kmax + 1)
    lengths = [
        np.mean([np.abs(np.diff(curve[start::k])).mean() * (len(curve) - 1) / k**2 for start in range(k)])
        for k in steps
    ]
    return -np.polyfit(np.log(steps), np.log(lengths), 1)[0]


@pytest.mark.parametrize(("curve", "dimension"), [(LINE, 1), (BROWNIAN, 1.5), (NOISE, 2)])
def test_estimators_recover_known_dimension(curve, dimension):
    assert voice.higuchi(curve) == pytest.approx(dimension, abs=0.02)
    assert voice.box_counting(curve) == pytest.approx(dimension, abs=0.01 if dimension == 1 else 0.2)


@pytest.mark.parametrize("sample_count", [21, 100, 641, 5000])
@pytest.mark.parametrize("kmax", [2, 10])
def test_higuchi_matches_published_formula(sample_count, kmax):
    curve = SPEECH[2000:][:sample_count].astype(float)
    assert voice.higuchi(curve, kmax=kmax) == pytest.approx(compute_reference_higuchi(curve, kmax), abs=1e-5)


def test_higuchi_and_katz_match_antropy():
    import antropy  # imported here because its JIT compilation takes seconds

    for curve in (SPEECH.astype(float), BROWNIAN, NOISE):
        assert voice.higuchi(curve) == pytest.approx(antropy.higuchi_fd(curve), abs=0.005)
        assert voice.katz(curve) == pytest.approx(antropy.katz_fd(curve), rel=1e-5)


@pytest.mark.parametrize("estimator", [voice.higuchi, voice.katz, voice.box_counting])
@pytest.mark.parametrize("curve", [[], [3.0], [1.0, 2.0], [0.5] * 100])
def test_constant_or_short_curve_has_dimension_one(estimator, curve):
    assert estimator(np.array(curve)) == 1


def test_fractal_pattern_matches_higuchi_of_wavelet_coefficients():
    pattern = voice.fractal_pattern(
        SPEECH, SAMPLE_RATE, wavelet="sym5", levels=3, kmax=6, methods=["higuchi"]
    )
    levels = [pywt.wavedec(SPEECH, "sym5", level=level)[:2] for level in (1, 2, 3)]
    expected = np.transpose(
        [[compute_reference_higuchi(coefficients, 6) for coefficients in pair] for pair in levels]
    )
    np.testing.assert_allclose(pattern, [expected], atol=1e-4)
