"""A formant synthesizer of nonsense speech, for the sample recording and the tests.

Usage: python examples/synthetic.py sample.wav
"""

import sys

import numpy as np

SAMPLE_RATE = 16000
_VOWEL_FORMANTS_HZ = np.array(
    [
        (730, 1090, 2440),
        (530, 1840, 2480),
        (300, 2250, 3000),
        (570, 840, 2410),
        (320, 870, 2240),
        (660, 1720, 2410),
    ]
)
_CONSONANT_LOCI_HZ = (250, 1500, 2500)
_FOURTH_FORMANT_HZ = 3500
_FORMANT_BANDWIDTHS_HZ = (90, 110, 170, 250)
_MAX_HARMONIC_HZ = 3900
_CONTROL_RATE = 500  # Hz; harmonic gains are computed at this rate and interpolated
# F0 in Hz, its standard deviation in octaves, syllables per second, and source roll-off in dB per octave.
STYLES = {
    "calm": (115, 0.10, 4.6, 7.0),
    "loud": (230, 0.30, 5.2, 0.5),
    "soft": (170, 0.05, 3.2, 13.0),
    "lively": (270, 0.50, 5.0, 5.0),
}


def synthesize_speech(
    seconds: float = 2.0, style: str = "calm", seed: int = 0, sample_rate: int = SAMPLE_RATE
) -> np.ndarray:
    """Synthesize one utterance without pauses.

    Parameters
    ----------
    seconds : float
        Duration.
    style : str
        A key of `STYLES`.
    seed : int
        Seed of the syllable durations, vowels, F0 contour and noise.
    sample_rate : int
        Output sample rate in Hz.

    Returns
    -------
    np.ndarray
        Float32 of shape (samples,), with a peak amplitude of 0.5.
    """
    mean_f0, f0_std, syllable_rate, rolloff = STYLES[style]
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    syllable_count = max(1, round(seconds * syllable_rate))
    boundaries = np.cumsum(np.r_[0, rng.uniform(0.7, 1.3, syllable_count)])
    boundaries *= seconds / boundaries[-1]
    centers = (boundaries[:-1] + boundaries[1:]) / 2
    syllable_position = np.interp(times, boundaries, np.arange(syllable_count + 1))
    syllable_phase = syllable_position % 1
    syllable_indices = np.minimum(syllable_position.astype(int), syllable_count - 1)

    accents = np.interp(times, centers, rng.normal(0, f0_std, syllable_count))
    intonation = accents + 0.15 - 0.3 * times / seconds
    jitter_times = np.arange(0, seconds, 0.01)
    jitter = np.interp(times, jitter_times, rng.normal(0, 0.008, len(jitter_times)))
    f0 = mean_f0 * 2 ** (intonation + jitter - 0.08 * syllable_phase)

    vowel_formants = _VOWEL_FORMANTS_HZ[rng.integers(len(_VOWEL_FORMANTS_HZ), size=syllable_count)]
    closure = np.clip(1 - np.minimum(syllable_phase / 0.3, (1 - syllable_phase) / 0.2), 0, 1)
    formants = [
        np.interp(times, centers, targets) * (1 - closure) + locus * closure
        for targets, locus in zip(vowel_formants.T, _CONSONANT_LOCI_HZ, strict=True)
    ]
    voiced = _sum_harmonics(times, f0, formants, rolloff, sample_rate)
    voiced *= (1 - 0.9 * closure**2) * rng.uniform(0.6, 1, syllable_count)[syllable_indices]

    has_fricative = (rng.random(syllable_count) < 0.4)[syllable_indices]
    frication = has_fricative * np.clip(1 - np.abs(syllable_phase - 0.1) / 0.12, 0, 1)
    noise = np.diff(rng.standard_normal(len(times) + 1)) * voiced.std()
    fade = np.clip(np.minimum(times, seconds - times) / 0.03, 0, 1)
    samples = (voiced * (1 - frication) + noise * (0.01 + 0.2 * frication)) * fade
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def _sum_harmonics(
    times: np.ndarray, f0: np.ndarray, formants: list[np.ndarray], rolloff: float, sample_rate: int
) -> np.ndarray:
    """Sum the harmonics of `f0`, weighted by the source `rolloff` and by a resonator per formant."""
    phase = 2 * np.pi * np.cumsum(f0) / sample_rate
    control_points = slice(None, None, sample_rate // _CONTROL_RATE)
    resonances = [*(formant[control_points] for formant in formants), _FOURTH_FORMANT_HZ]
    samples = np.zeros(len(times))
    for harmonic in range(1, int(_MAX_HARMONIC_HZ / f0.min()) + 1):
        frequency = harmonic * f0[control_points]
        gain = harmonic ** (-rolloff / 6) * (frequency < _MAX_HARMONIC_HZ)
        for resonance, bandwidth in zip(resonances, _FORMANT_BANDWIDTHS_HZ, strict=True):
            gain = gain * resonance**2 / np.hypot(resonance**2 - frequency**2, bandwidth * frequency)
        samples += np.interp(times, times[control_points], gain) * np.sin(harmonic * phase)
    return samples


def generate_silence(seconds: float, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """Return `seconds` of float32 zeros."""
    return np.zeros(round(seconds * sample_rate), np.float32)


def synthesize_utterances(
    styles: tuple[str, ...] = ("calm", "loud", "soft"), seed: int = 0, sample_rate: int = SAMPLE_RATE
) -> np.ndarray:
    """Synthesize a 2 s utterance for each of `styles`, starting at 0.5 s, 3.5 s, 6.5 s and so on."""
    padding = generate_silence(0.5, sample_rate)
    chunks = []
    for index, style in enumerate(styles):
        chunks += [padding, synthesize_speech(2, style, seed + index, sample_rate), padding]
    return np.concatenate(chunks)


if __name__ == "__main__":
    import soundfile

    recording = synthesize_utterances(("calm", "calm", "lively", "loud", "soft", "calm"))
    soundfile.write(sys.argv[1], recording, SAMPLE_RATE)
