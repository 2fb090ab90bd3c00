"""Properties that hold for every voice descriptor on any signal."""

import inspect
import re

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import SAMPLE_RATE, synthesize_speech

from mien import voice
from mien.errors import UsageError

MFCC_SHIFT_FOR_20_DB = 20 * np.sqrt(20) * np.eye(20)[0]
# Name: (window and hop in samples at 16 kHz, shape of one frame, effect of multiplying the signal by 10).
DESCRIPTORS = {
    "mfcc": (640, 320, (20,), lambda values: values + MFCC_SHIFT_FOR_20_DB),
    "htk_mfcc": (400, 160, (12,), np.asarray),
    "lpc": (640, 320, (12,), np.asarray),
    "rasta_plp": (400, 160, (21,), np.asarray),
    "modulation_spectrum": (3200, 1600, (8, 8), lambda values: values + 20),
    "eac": (None, None, (512,), lambda values: values * 10 ** (1 / 3)),
    "pitch": (400, 160, (), np.asarray),
    "cepstral_pitch": (400, 160, (), np.asarray),
    "log_energy": (400, 160, (), lambda values: values + np.log(100)),
    "band_energies": (400, 160, (6,), lambda values: values + np.log(100)),
    "teager_energy": (400, 160, (), lambda values: values * 100),
    "zero_crossing_rate": (400, 160, (), np.asarray),
    "fractal_pattern": (None, None, (2, 6), np.asarray),
}
SPEECH = synthesize_speech(1.0, "lively")
quick_settings = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@st.composite
def generate_signals(draw):
    sample_count = draw(st.integers(0, 8) | st.integers(395, 645) | st.integers(0, SAMPLE_RATE))
    rng, indices = np.random.default_rng(draw(st.integers(0, 99))), np.arange(sample_count)
    waveforms = [
        np.zeros(sample_count),
        rng.normal(size=sample_count),
        np.clip(30 * SPEECH[:sample_count], -1, 1),
        SPEECH[:sample_count] * (indices % 4000 < 2000),
        np.sin(indices * rng.uniform(0, np.pi)),
        (-1.0) ** indices,
        1.0 * (indices == sample_count // 2),
    ]
    gain, offset = draw(st.sampled_from([1, 1e-4, 1e-20, 32768])), draw(st.sampled_from([0, 0.5]))
    return gain * (waveforms[draw(st.integers(0, len(waveforms) - 1))] + offset)


def compute_relative_error(actual, expected):
    """Return the mean absolute error divided by the standard deviation of `expected`."""
    return np.abs(actual - expected).mean() / expected.std()


@pytest.mark.parametrize("name", DESCRIPTORS)
@quick_settings
@given(signal=generate_signals(), rate=st.sampled_from([SAMPLE_RATE, SAMPLE_RATE, 8000, 44100]))
def test_descriptor_returns_finite_values_of_documented_shape(name, signal, rate):
    length, hop, shape, _ = DESCRIPTORS[name]
    original = signal.copy()
    values = getattr(voice, name)(signal, rate)
    assert np.isfinite(values).all()
    assert (values.shape[1:], values.dtype) == (shape, np.float32)
    assert np.array_equal(signal, original)
    if length and rate == SAMPLE_RATE:
        assert len(values) == 1 + max(0, len(signal) - length) // hop


@pytest.mark.parametrize("name", DESCRIPTORS)
@settings(quick_settings, max_examples=10)
@given(gain=st.floats(0.003, 100), seed=st.integers(0, 99))
def test_descriptor_responds_to_gain_as_documented(name, gain, seed):
    signal, descriptor = np.roll(SPEECH, 100 * seed) * gain, getattr(voice, name)
    assert (
        compute_relative_error(
            descriptor(10 * signal, SAMPLE_RATE), DESCRIPTORS[name][3](descriptor(signal, SAMPLE_RATE))
        )
        < 1e-3
    )


@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize("rate", [22050, 44100, 96000])
def test_descriptor_is_invariant_to_sample_rate(name, rate):
    band_limited = soxr.resample(
        soxr.resample(SPEECH, SAMPLE_RATE, 14000), 14000, SAMPLE_RATE
    )  # below the resampler's cutoff
    descriptor = getattr(voice, name)
    assert (
        compute_relative_error(
            descriptor(soxr.resample(band_limited, SAMPLE_RATE, rate), rate),
            descriptor(band_limited, SAMPLE_RATE),
        )
        < 0.03
    )


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_strided_int16_input_equals_float_input(name):
    pcm, descriptor = (SPEECH * 32768).astype(np.int16), getattr(voice, name)
    assert np.array_equal(descriptor(pcm.repeat(2)[::2], SAMPLE_RATE), descriptor(pcm / 32768, SAMPLE_RATE))


@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize(
    ("signal", "rate", "expected_message"),
    [
        (np.r_[SPEECH, np.nan], SAMPLE_RATE, "NaN"),
        (np.zeros((SAMPLE_RATE, 2)), SAMPLE_RATE, "one-dimensional"),
        (SPEECH, 16, "rate must be between 1,000 and 1,000,000 Hz, got 16"),
    ],
)
def test_invalid_signal_raises_usage_error(name, signal, rate, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        getattr(voice, name)(signal, rate)


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("lpc", {"order": 700}, "order must be between 1 and 639 .* got 700"),
        ("rasta_plp", {"order": 24}, "order must be between 1 and 23 .* got 24"),
        ("pitch", {"floor": 10}, "got floor=10 and ceiling=650"),
        ("cepstral_pitch", {"ceiling": 3000}, "floor=60 and ceiling=3000"),
        ("band_energies", {"hop": 0.5}, "hop must not exceed .* got 0.5"),
        ("modulation_spectrum", {"window": 0.03}, "window must be at least .* got 0.03"),
        ("modulation_spectrum", {"hop": 0.015}, "hop must be a multiple .* got 0.015"),
        ("log_energy", {"hop": 0}, "hop must span at least 1 sample .* got 0"),
        ("fractal_pattern", {"methods": ["hurst"]}, "methods must be .* got .*hurst"),
    ],
)
def test_invalid_option_error_names_parameter_and_value(name, options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        getattr(voice, name)(SPEECH, SAMPLE_RATE, **options)


@pytest.mark.parametrize("name", voice.__all__)
def test_public_function_documents_every_parameter(name):
    function = getattr(voice, name)
    documented = re.findall(r"^(\w+) : ", inspect.getdoc(function).partition("\nReturns\n")[0], re.MULTILINE)
    assert documented == list(inspect.signature(function).parameters)
