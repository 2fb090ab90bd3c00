"""Meudt and Schwenker's features and HTK's MFCC, against other implementations and known signals."""

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import pytest
import scipy.signal
from scipy.linalg import solve_toeplitz
from synthetic import SAMPLE_RATE, synthesize_speech

from mien import voice
from mien.voice.descriptors.eac import EAC_SAMPLE_RATE, compute_eac_stages
from mien.voice.descriptors.modulation import MODULATION_FREQUENCIES_HZ
from mien.voice.descriptors.rasta_plp import RastaFilter

SPEECH = synthesize_speech(3.0, "calm")


def split_into_frames(samples, length, hop):
    return librosa.util.frame(samples.astype(float), frame_length=length, hop_length=hop, axis=0)


def generate_harmonic_tone(frequency_hz, rate=EAC_SAMPLE_RATE):
    times = np.arange(rate) / rate
    return sum(np.sin(2 * np.pi * frequency_hz * order * times) / order for order in range(1, 12)) / 4


@pytest.mark.parametrize(("window", "hop", "filters"), [(640, 320, 20), (400, 160, 40)])
def test_mfcc_matches_librosa(window, hop, filters):
    framing = {"n_fft": window, "hop_length": hop, "window": "hamming", "center": False}
    expected = librosa.feature.mfcc(y=SPEECH, sr=SAMPLE_RATE, n_mels=filters, n_mfcc=filters, **framing).T
    actual = voice.mfcc(
        SPEECH, SAMPLE_RATE, window=window / SAMPLE_RATE, hop=hop / SAMPLE_RATE, filters=filters
    )
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_htk_mfcc_matches_cepstrum_of_kaldi_filterbank():
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.remove_dc_offset = 0, False
    options.frame_opts.window_type, options.use_power = "hamming", False
    options.mel_opts.num_bins, options.mel_opts.low_freq = 26, 0
    filterbank = kaldi.OnlineFbank(options)
    filterbank.accept_waveform(SAMPLE_RATE, SPEECH * 32768)
    filterbank.input_finished()
    log_magnitudes = np.array([filterbank.get_frame(index) for index in range(filterbank.num_frames_ready)])
    orders = np.arange(1, 13)
    cosines = np.sqrt(2 / 26) * np.cos(np.pi * np.outer(np.arange(26) + 0.5, orders) / 26)  # the HTK book
    expected = log_magnitudes @ cosines * (1 + 11 * np.sin(np.pi * orders / 22))
    np.testing.assert_allclose(voice.htk_mfcc(SPEECH, SAMPLE_RATE), expected, atol=5e-3)


def test_lpc_solves_the_normal_equations():
    frames = split_into_frames(SPEECH, 640, 320) * np.hamming(640)
    autocorrelations = [np.correlate(frame, frame, "full")[639:652] for frame in frames]
    expected = [solve_toeplitz(row[:-1], row[1:]) for row in autocorrelations]
    np.testing.assert_allclose(voice.lpc(SPEECH, SAMPLE_RATE), expected, atol=1e-4)


def test_lpc_recovers_an_autoregressive_process():
    process = scipy.signal.lfilter(
        [1], [1, -1.2, 0.6, -0.1], np.random.default_rng(0).normal(size=4 * SAMPLE_RATE)
    )
    np.testing.assert_allclose(
        voice.lpc(process, SAMPLE_RATE, order=4).mean(axis=0), [1.2, -0.6, 0.1, 0], atol=0.02
    )


def test_rasta_filter_matches_scipy_along_time_axis():
    log_power = np.random.default_rng(0).normal(size=(200, 5))
    expected = scipy.signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], log_power - log_power[0], axis=0)
    rasta_filter = RastaFilter(5)
    blocks = [rasta_filter.process_block(block) for block in np.split(log_power, [1, 3, 90])]
    np.testing.assert_allclose(np.concatenate(blocks), expected, atol=1e-12)


def test_plp_matches_published_algorithm():
    power = np.abs(np.fft.rfft(split_into_frames(SPEECH, 400, 160) * np.hamming(400), 512)) ** 2
    barks = 6 * np.arcsinh(np.fft.rfftfreq(512, 1 / SAMPLE_RATE) / 600)
    centers = np.linspace(0, barks[-1], 24)
    bark_offsets = centers[:, None] - barks  # convolution with the spectrum mirrors the masking curve
    curve = np.select(
        [bark_offsets < -1.3, bark_offsets < -0.5, bark_offsets <= 0.5, bark_offsets <= 2.5],
        [0, 10 ** (2.5 * (bark_offsets + 0.5)), 1, 10 ** (0.5 - bark_offsets)],
    )
    squared_hz = (600 * np.sinh(centers / 6)) ** 2
    equal_loudness = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness = (power @ curve.T * equal_loudness) ** 0.33
    loudness[:, [0, -1]] = loudness[:, [1, -2]]
    expected = [solve_toeplitz(lags[:21], lags[1:22]) for lags in np.fft.irfft(loudness)]
    np.testing.assert_allclose(voice.rasta_plp(SPEECH, SAMPLE_RATE, rasta=False), expected, atol=1e-4)


def test_rasta_filter_reduces_effect_of_fixed_channel():
    filtered = scipy.signal.lfilter([1, -0.7], [1], SPEECH)

    def compute_mean_change(rasta):
        before, after = (voice.rasta_plp(signal, SAMPLE_RATE, rasta=rasta) for signal in (SPEECH, filtered))
        return np.abs(after - before).mean()

    assert compute_mean_change(rasta=True) < compute_mean_change(rasta=False) / 5


@pytest.mark.parametrize("frequency_hz", MODULATION_FREQUENCIES_HZ)
def test_modulation_spectrum_peaks_at_carrier_band_and_modulation_frequency(frequency_hz):
    times = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    tone = np.sqrt(1 + 0.8 * np.sin(2 * np.pi * frequency_hz * times)) * np.sin(2 * np.pi * 1000 * times)
    window = 0.2 if frequency_hz > 5 else 1.0  # a window must span a full period
    spectrum = voice.modulation_spectrum(tone, SAMPLE_RATE, window=window).mean(axis=0)
    band_index, modulation_index = np.unravel_index(spectrum.argmax(), spectrum.shape)
    assert MODULATION_FREQUENCIES_HZ[modulation_index] == frequency_hz
    assert band_index == librosa.filters.mel(sr=SAMPLE_RATE, n_fft=512, n_mels=8)[:, 32].argmax()


def test_modulation_spectrum_matches_fft_of_mel_energies():
    power = np.abs(np.fft.rfft(split_into_frames(SPEECH, 400, 160) * np.hamming(400), 512)) ** 2
    energies = (power @ librosa.filters.mel(sr=SAMPLE_RATE, n_fft=512, n_mels=8).T)[50:68]
    magnitudes = np.abs(np.fft.rfft(energies - energies.mean(axis=0), 50, axis=0))[1:9] / 18
    np.testing.assert_allclose(
        voice.modulation_spectrum(SPEECH, SAMPLE_RATE)[5], 10 * np.log10(magnitudes.T), atol=0.01
    )


@pytest.mark.parametrize("power", [1 / 3, 2 / 3, 2])
def test_eac_matches_published_formula(power):
    samples = synthesize_speech(1.0, "lively", sample_rate=EAC_SAMPLE_RATE)
    spectra = np.abs(np.fft.fft(split_into_frames(samples, 1024, 512) * np.hamming(1024)))
    clipped, lags = np.fft.ifft(spectra**power).real[:, :512].clip(0), np.arange(512)
    expected = np.array([(row - np.interp(lags / 2, lags, row)).clip(0) for row in clipped])
    actual = voice.eac(samples, EAC_SAMPLE_RATE, power=power)
    np.testing.assert_allclose(actual, expected, atol=1e-4 * expected.max())
    np.testing.assert_allclose(
        compute_eac_stages(samples[512:1536], power=power)[2], actual[1], atol=1e-5 * actual.max()
    )


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_eac_peaks_at_period_and_suppresses_double_period(rate):
    curve = voice.eac(generate_harmonic_tone(210, rate), rate).mean(axis=0)
    assert 30 + curve[30:].argmax() == 105
    assert curve[208:213].max() < 0.05 * curve[105]


def test_eac_resolves_two_simultaneous_tones():
    curve = voice.eac(
        generate_harmonic_tone(EAC_SAMPLE_RATE / 100) + generate_harmonic_tone(EAC_SAMPLE_RATE / 141),
        EAC_SAMPLE_RATE,
    ).mean(axis=0)
    peaks = 30 + scipy.signal.find_peaks(curve[30:])[0]
    np.testing.assert_allclose(sorted(peaks[curve[peaks].argsort()[-2:]]), [100, 141], atol=1)
