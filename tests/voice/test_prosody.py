"""Pitch, energy and their statistics, against Praat, SciPy, librosa, scikit-learn and formulas."""

import librosa
import numpy as np
import parselmouth
import pytest
import scipy.signal
import soundfile
from sklearn.mixture import GaussianMixture
from synthetic import SAMPLE_RATE, STYLES, synthesize_speech, synthesize_utterances

from mien import voice
from mien.dsp.framing import SHORT_TIME_FRAMING
from mien.voice.descriptors.band_energy import BAND_EDGES_HZ

TIMES = np.arange(SAMPLE_RATE) / SAMPLE_RATE
SPEECH = synthesize_speech(3.0, "loud")  # longer than one block of the filters


def generate_harmonic_tone(pitch_hz, first_harmonic=1):
    harmonics = np.arange(first_harmonic, int(3800 / pitch_hz) + 1)[:, None]
    return (np.sin(2 * np.pi * pitch_hz * harmonics * TIMES) / harmonics).sum(axis=0) / 4


def compare_with_praat(recordings):
    """Return the fraction of jointly voiced frames within 20% of Praat, and the voicing agreement."""
    actual_tracks, expected_tracks = [], []
    for samples in recordings:
        track, pitch_hz = (
            parselmouth.Sound(samples, SAMPLE_RATE).to_pitch_ac(0.01),
            voice.pitch(samples, SAMPLE_RATE),
        )
        actual_tracks.append(
            pitch_hz[
                np.abs(SHORT_TIME_FRAMING.compute_frame_times(len(pitch_hz)) - track.xs()[:, None]).argmin(
                    axis=1
                )
            ]
        )
        expected_tracks.append(track.selected_array["frequency"])
    actual, expected = np.concatenate(actual_tracks), np.concatenate(expected_tracks)
    both_voiced = (actual > 0) & (expected > 0)
    return np.mean(np.abs(actual[both_voiced] / expected[both_voiced] - 1) < 0.2), np.mean(
        (actual > 0) == (expected > 0)
    )


def compute_reference_log_energy(samples):
    frames = librosa.util.frame(samples, frame_length=400, hop_length=160, axis=0)
    return np.log(np.square(frames * np.hamming(400)).sum(axis=1))


@pytest.mark.parametrize("pitch_hz", [65, 110, 233, 440, 593, 641])
@pytest.mark.parametrize("first_harmonic", [1, 2], ids=["all harmonics", "missing fundamental"])
def test_pitch_recovers_fundamental_of_harmonic_tone(pitch_hz, first_harmonic):
    np.testing.assert_allclose(
        voice.pitch(generate_harmonic_tone(pitch_hz, first_harmonic), SAMPLE_RATE)[3:-3], pitch_hz, rtol=0.01
    )


@pytest.mark.parametrize("pitch_hz", [80, 110, 233, 440])
def test_cepstral_pitch_recovers_fundamental_of_harmonic_tone(pitch_hz):
    noise = np.random.default_rng(0).normal(0, 0.003, SAMPLE_RATE)
    assert np.median(
        voice.cepstral_pitch(generate_harmonic_tone(pitch_hz) + noise, SAMPLE_RATE)
    ) == pytest.approx(pitch_hz, rel=0.02)


@pytest.mark.parametrize("tracker", [voice.pitch, voice.cepstral_pitch])
def test_noise_and_silence_are_unvoiced(tracker):
    assert np.mean(tracker(np.random.default_rng(0).normal(size=5 * SAMPLE_RATE), SAMPLE_RATE) > 0) < 0.02
    assert not tracker(np.zeros(SAMPLE_RATE), SAMPLE_RATE).any()


def test_pitch_matches_praat_on_synthetic_speech():
    pitch_agreement, voicing_agreement = compare_with_praat([synthesize_utterances(tuple(STYLES))])
    assert pitch_agreement > 0.95
    assert voicing_agreement > 0.85


def test_pitch_matches_praat_on_real_speech(corpora):
    paths = sorted((corpora / "emodb/audio").iterdir())[::10]
    pitch_agreement, voicing_agreement = compare_with_praat([soundfile.read(path)[0] for path in paths])
    assert pitch_agreement > 0.95
    assert voicing_agreement > 0.85


def test_pitch_detects_quiet_tone_long_after_loud_tone():
    samples = np.concatenate(
        [generate_harmonic_tone(150), np.zeros(15 * SAMPLE_RATE), generate_harmonic_tone(200) / 300]
    )
    assert np.median(voice.pitch(samples, SAMPLE_RATE)[-90:]) == pytest.approx(200, rel=0.01)


def test_two_gaussians_matches_scikit_learn():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(320, 40, 300), rng.normal(200, 15, 700)]
    mixture = GaussianMixture(2, tol=1e-9, means_init=[[200], [320]], random_state=0).fit(values[:, None])
    expected = np.column_stack([mixture.weights_, mixture.means_, np.sqrt(mixture.covariances_.ravel())])
    np.testing.assert_allclose(voice.two_gaussians(values), expected, rtol=1e-3)


def test_two_gaussians_handles_single_value_and_empty_input():
    assert voice.two_gaussians([5.0]).tolist() == [[0.5, 5, 0]] * 2
    assert not voice.two_gaussians([]).any()


def test_log_energy_matches_log_sum_of_windowed_squares():
    np.testing.assert_allclose(
        voice.log_energy(SPEECH, SAMPLE_RATE), compute_reference_log_energy(SPEECH), atol=1e-4
    )


@pytest.mark.parametrize("order", [9, 4, 1])
def test_band_energies_match_scipy_butterworth_filters(order):
    designs = [(500, "lowpass"), *((band, "bandpass") for band in BAND_EDGES_HZ[1:-1]), (4000, "highpass")]
    filters = [scipy.signal.butter(order, *design, fs=SAMPLE_RATE, output="sos") for design in designs]
    signals = [SPEECH, *(scipy.signal.sosfilt(sections, SPEECH) for sections in filters)]
    expected = np.column_stack([compute_reference_log_energy(signal) for signal in signals])
    np.testing.assert_allclose(voice.band_energies(SPEECH, SAMPLE_RATE, order=order), expected, atol=1e-3)


@pytest.mark.parametrize("pitch_hz", [200, 1000, 3300])
def test_teager_energy_and_zero_crossing_rate_of_sinusoid_match_formulas(pitch_hz):
    tone = 0.3 * np.sin(2 * np.pi * pitch_hz * TIMES + 0.1)
    expected = (0.3 * np.sin(2 * np.pi * pitch_hz / SAMPLE_RATE)) ** 2
    np.testing.assert_allclose(voice.teager_energy(tone, SAMPLE_RATE), expected, rtol=1e-4)
    np.testing.assert_allclose(
        voice.zero_crossing_rate(tone, SAMPLE_RATE), 2 * pitch_hz / SAMPLE_RATE, atol=1.01 / 400
    )


def test_zero_crossing_rate_matches_librosa():
    samples = SPEECH[100:-100]
    expected = librosa.feature.zero_crossing_rate(samples, frame_length=400, hop_length=160, center=False)
    np.testing.assert_allclose(voice.zero_crossing_rate(samples, SAMPLE_RATE), expected[0], atol=1e-6)
