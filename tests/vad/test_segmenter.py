import numpy as np
import pandas as pd
import pytest
import synthetic
from recordings import UTTERANCE_TIME_RANGES, get_time_ranges
from scipy import signal

from mien.media.audio import SAMPLE_RATE, read_audio
from mien.vad.config import VadConfig
from mien.vad.segmenter import SpeechSegmenter, find_speech

SPEECH = synthetic.synthesize_utterances()
TIMES = np.arange(6 * SAMPLE_RATE) / SAMPLE_RATE
WHITE_NOISE = np.random.default_rng(0).standard_normal(len(TIMES))


def generate_tones(*frequencies):
    return sum(np.sin(2 * np.pi * frequency * TIMES) for frequency in frequencies)


def measure_speech_seconds(samples):
    return np.diff(get_time_ranges(find_speech(samples))).sum()


def synthesize_whisper(samples, rng):
    """Excite each frame's LPC spectral envelope with noise."""
    import librosa

    window = np.hanning(512)
    whisper = np.zeros(len(samples) + 512)
    for start in range(0, len(samples) - 512, 256):
        frame = np.diff(samples[start : start + 513]) * window + 1e-7 * rng.standard_normal(512)
        shaped_noise = signal.lfilter([1], librosa.lpc(frame, order=16), rng.standard_normal(512))
        whisper[start : start + 512] += shaped_noise * window * frame.std() / shaped_noise.std()
    return whisper.astype(np.float32)


@pytest.mark.parametrize(
    "samples",
    [SPEECH, SPEECH * 10 ** (-40 / 20), np.clip(SPEECH * 8, -1, 1), SPEECH + 0.3],
    ids=["clean", "attenuated", "clipped", "dc offset"],
)
def test_utterance_boundaries_are_robust_to_level_and_distortion(samples):
    np.testing.assert_allclose(get_time_ranges(find_speech(samples)), UTTERANCE_TIME_RANGES, atol=0.25)


@pytest.mark.parametrize("amplitude", [0.002, 0.2])
@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(0 * TIMES, id="silence"),
        pytest.param(WHITE_NOISE, id="white noise"),
        pytest.param(signal.lfilter([0.1], [1, -0.98], WHITE_NOISE), id="low-pass noise"),
        pytest.param(generate_tones(440), id="440 Hz"),
        pytest.param(generate_tones(150), id="150 Hz"),
        pytest.param(generate_tones(350, 440), id="dial tone"),
        pytest.param(generate_tones(50, 100, 150, 200), id="mains hum"),
        pytest.param(generate_tones(480, 620) * (TIMES % 1 < 0.5), id="busy signal"),
        pytest.param(signal.sawtooth(2 * np.pi * 130 * TIMES), id="sawtooth"),
    ],
)
def test_silence_noise_and_tones_give_no_utterance(samples, amplitude):
    assert find_speech((amplitude * samples).astype(np.float32)) == []


@pytest.mark.parametrize("duration", [0.25, 0.5])
def test_low_frequency_noise_burst_gives_no_utterance(duration):
    sections = signal.butter(2, (100, 400), "bandpass", fs=SAMPLE_RATE, output="sos")
    for noise in np.random.default_rng(0).standard_normal((20, int(duration * SAMPLE_RATE))):
        burst = 0.01 * signal.sosfilt(sections, noise) * np.hanning(len(noise))
        assert find_speech(np.pad(burst, SAMPLE_RATE // 2).astype(np.float32)) == []


@pytest.mark.parametrize("seed", range(10))
def test_single_syllable_gives_one_utterance(seed):
    assert len(find_speech(np.pad(synthetic.synthesize_speech(0.3, seed=seed), SAMPLE_RATE // 2))) == 1


def test_min_pause_above_the_actual_pause_merges_utterances():
    utterances = find_speech(SPEECH[: 6 * SAMPLE_RATE], config=VadConfig(min_pause_frames=50))
    np.testing.assert_allclose(get_time_ranges(utterances), [(0.5, 5.5)], atol=0.25)


def test_leading_room_noise_seldom_gives_an_utterance(corpora):
    """RAVDESS clips start with one second of room noise, and at most a breath."""
    rows = pd.read_csv(corpora / "ravdess" / "manifest.csv").query("fold <= 3").sample(200, random_state=0)
    first_utterances = [find_speech(read_audio(corpora / "ravdess" / file)[0])[0] for file in rows.file]
    assert np.mean([utterance.end < 0.9 for utterance in first_utterances]) < 0.07


def test_continuous_speech_is_split_without_loss_or_overlap():
    samples = np.concatenate([synthetic.synthesize_speech(3, seed=seed) for seed in range(8)])
    time_ranges = get_time_ranges(find_speech(samples))
    assert np.diff(time_ranges).max() <= 7
    assert np.diff(time_ranges).sum() == pytest.approx(24, abs=1)
    assert (time_ranges[1:, 0] >= time_ranges[:-1, 1]).all()


@pytest.mark.parametrize("seed", range(5))
def test_utterances_do_not_depend_on_block_sizes(seed):
    boundaries = np.sort(np.random.default_rng(seed).integers(len(SPEECH), size=4**seed))
    segmenter = SpeechSegmenter()
    blocks = np.split(SPEECH[None], boundaries, axis=1)
    utterances = [utterance for block in blocks for utterance in segmenter.process_audio(block)]
    utterances += segmenter.flush_utterances()
    np.testing.assert_array_equal(get_time_ranges(utterances), get_time_ranges(find_speech(SPEECH)))
    for utterance in utterances:
        np.testing.assert_array_equal(
            utterance.samples, SPEECH[utterance.start_sample :][: len(utterance.samples)]
        )


def test_whispered_speech_is_detected(corpora):
    rng = np.random.default_rng(0)
    speech_fractions = []
    for file in pd.read_csv(corpora / "emodb" / "manifest.csv").file[::50]:
        samples = read_audio(corpora / "emodb" / file)[0]
        speech_fractions.append(
            measure_speech_seconds(synthesize_whisper(samples, rng)) * SAMPLE_RATE / len(samples)
        )
    assert min(speech_fractions) > 0
    assert np.mean(speech_fractions) > 0.85


def test_shouted_speech_is_detected_at_any_frame_alignment(corpora):
    """The clip has two shouted phrases, of 3 s in total."""
    samples = read_audio(corpora / "javanese/video/02-01-06_01.mp4")[0]
    durations = [measure_speech_seconds(np.pad(samples, (shift, 0))) for shift in range(0, 512, 50)]
    assert min(durations) > 2.5
