"""Random acoustic augmentation of 16 kHz speech: crop, speed, reverberation, noise, channel and codec."""

from collections.abc import Sequence

import numpy as np
import soxr
from scipy import fft

from mien.media.audio import SAMPLE_RATE

_MIN_CROP_SAMPLES = SAMPLE_RATE
_CODEC_FRAME_SAMPLES = 320
_CODEC_BAND_COUNT = 10


def apply_random_crop(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Crop `samples` with probability 0.5 to between 55% and 100% of their length, keeping at least 1 s."""
    if rng.random() < 0.5 and len(samples) > _MIN_CROP_SAMPLES:
        length = max(_MIN_CROP_SAMPLES, int(len(samples) * rng.uniform(0.55, 1)))
        start = rng.integers(len(samples) - length + 1)
        return samples[start : start + length]
    return samples


def simulate_recording(
    rng: np.random.Generator,
    samples: np.ndarray,
    babble_sources: Sequence[np.ndarray] = (),
    interference_gain_db: float = 0,
) -> np.ndarray:
    """Apply random speed perturbation, reverberation, noise, channel filtering, clipping and coding.

    Parameters
    ----------
    rng : np.random.Generator
        Source of the random parameters.
    samples : np.ndarray of float32, shape (samples,)
        Speech at 16 kHz.
    babble_sources : sequence of np.ndarray, optional
        Speech of other speakers at 16 kHz. If given, it is always added as babble noise.
    interference_gain_db : float, default=0
        Extra gain of the noise and the reverberation in dB.

    Returns
    -------
    np.ndarray of float32, shape (augmented_samples,)
    """
    if rng.random() < 0.6:  # speed perturbation changes both the vocal tract length and the tempo
        samples = soxr.resample(samples, SAMPLE_RATE * rng.integers(46, 55) / 50, SAMPLE_RATE, "LQ")
    fft_size = fft.next_fast_len(len(samples) + SAMPLE_RATE // 2, real=True)
    frequencies = fft.rfftfreq(fft_size, 1 / SAMPLE_RATE).astype(np.float32)
    spectrum = fft.rfft(samples, fft_size)
    if rng.random() < 0.5:
        spectrum *= _generate_room_response(rng, fft_size, frequencies, interference_gain_db)
    if babble_sources or rng.random() < 0.65:
        if babble_sources or rng.random() < 0.5:
            noise = _generate_babble(rng, babble_sources or [samples] * rng.integers(2, 6), fft_size)
        else:
            noise = _generate_colored_noise(rng, frequencies)
        norm_ratio = np.linalg.norm(spectrum) / (np.linalg.norm(noise) + 1e-12)
        equal_power_gain = norm_ratio * np.sqrt(fft_size / len(samples))
        snr_db = rng.uniform(4, 28) - interference_gain_db
        spectrum += noise * np.float32(equal_power_gain * 10 ** (-snr_db / 20))
    samples = fft.irfft(spectrum * _generate_microphone_response(rng, frequencies), fft_size)[: len(samples)]
    if rng.random() < 0.15:  # soft clipping
        samples = np.tanh(samples * (rng.uniform(1, 4) / (np.abs(samples).max() + 1e-12)))
    if rng.random() < 0.3:
        samples = _simulate_codec(rng, samples)
    return samples.astype(np.float32)


def _generate_gain_curve(rng: np.random.Generator, frequencies: np.ndarray, std_db: float) -> np.ndarray:
    """Generate linear gains by interpolating ten normally distributed levels in dB."""
    knots_hz = np.geomspace(80, 8000, 10)
    gains_db = np.interp(frequencies, knots_hz, rng.normal(0, std_db, len(knots_hz)))
    return (10 ** (gains_db / 20)).astype(np.float32)


def _generate_microphone_response(rng: np.random.Generator, frequencies: np.ndarray) -> np.ndarray:
    """Generate a magnitude response with ripple, spectral tilt, and optional high- and low-pass filters."""
    ripple = _generate_gain_curve(rng, frequencies, 3.5)
    gains = ripple * (frequencies / 1000 + 0.1) ** np.float32(rng.normal(0, 0.25))
    if rng.random() < 0.5:
        gains /= np.sqrt(1 + (rng.uniform(60, 380) / (frequencies + 10)) ** 8)
    if rng.random() < 0.4:
        cutoff_hz = rng.uniform(3100, 4200) if rng.random() < 0.6 else rng.uniform(4200, 7500)
        gains *= np.clip((cutoff_hz - frequencies) / rng.uniform(100, 600) + 1, 0, 1) ** 2
    return gains


def _generate_room_response(
    rng: np.random.Generator, fft_size: int, frequencies: np.ndarray, reverberation_gain_db: float
) -> np.ndarray:
    """Generate the spectrum of a direct path plus a reverberant tail with an RT60 of 0.15 to 0.9 s."""
    times = np.arange(SAMPLE_RATE // 2, dtype=np.float32) / SAMPLE_RATE
    tail = rng.standard_normal(len(times), np.float32) * 10 ** (-3 * times / rng.uniform(0.15, 0.9))
    tail *= rng.random(len(times)) < (times / 0.04) ** 2  # early reflections are sparse
    tail *= 10 ** ((reverberation_gain_db - rng.uniform(-6, 14)) / 20) / np.linalg.norm(tail)
    return 1 + fft.rfft(tail, fft_size) * _generate_gain_curve(rng, frequencies, 2)


def _generate_colored_noise(rng: np.random.Generator, frequencies: np.ndarray) -> np.ndarray:
    """Generate the spectrum of Gaussian noise with a slope between white and brown."""
    noise = rng.standard_normal(2 * len(frequencies), np.float32).view(np.complex64)
    ripple = _generate_gain_curve(rng, frequencies, 4)
    return noise * ripple * (frequencies + 60) ** np.float32(-rng.uniform(0, 1))


def _generate_babble(rng: np.random.Generator, sources: Sequence[np.ndarray], fft_size: int) -> np.ndarray:
    """Generate the spectrum of a sum of `sources`, each time-reversed, resampled and shifted."""
    babble = np.zeros(fft_size, np.float32)
    for samples in sources:
        reversed_speech = soxr.resample(
            samples[::-1].copy(), SAMPLE_RATE * rng.uniform(0.7, 1.35), SAMPLE_RATE, "QQ"
        )
        babble += np.roll(np.resize(reversed_speech, fft_size), rng.integers(fft_size))
    return fft.rfft(babble)


def _simulate_codec(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Quantize DCT coefficients coarsely, which gives the spectral holes and noise of a transform codec."""
    frames = np.pad(samples, (0, -len(samples) % _CODEC_FRAME_SAMPLES)).reshape(-1, _CODEC_FRAME_SAMPLES)
    bands = fft.dct(frames, norm="ortho").reshape(len(frames), _CODEC_BAND_COUNT, -1)
    band_step_sizes = bands.std(axis=2, keepdims=True) * rng.uniform(0.3, 1.2)
    step_sizes = band_step_sizes + samples.std() * rng.uniform(0, 0.1)
    quantized = np.round(bands / (step_sizes + 1e-12)) * step_sizes
    return fft.idct(quantized.reshape(frames.shape), norm="ortho").ravel()[: len(samples)]
