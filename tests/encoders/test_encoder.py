import librosa
import numpy as np
import pytest
import synthetic
from scipy.special import erf, expit, softmax

import mien
from mien.encoders.encoder import MAX_INPUT_SAMPLES, load_encoder
from mien.encoders.log_mel import compute_log_mel
from mien.encoders.pooling import pool_blocks
from mien.encoders.registry import ENCODER_SPECS
from mien.feature_sets.registry import get_feature_set

for_each_encoder = pytest.mark.parametrize("name", ENCODER_SPECS)


def embed_samples(name, samples):
    return load_encoder(ENCODER_SPECS[name]).compute_embedding(samples)


def compute_reference_log_mel(samples):
    """Compute Whisper's front end with librosa."""
    power = librosa.feature.melspectrogram(
        y=samples, sr=16000, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    log_power = np.log10(np.maximum(power[:, :-1], 1e-10)).T
    return (np.maximum(log_power, log_power.max() - 8) + 4) / 4


def iter_reference_layers(mel, weights, layer_count=4, downsampled_layers=(2,)):
    """Yield each layer's normalized output from an independent floating-point implementation."""

    width = len(weights["conv1.weight"])

    def gelu(x):
        return x * (1 + erf(x / 2**0.5)) / 2

    def convolve(x, name, stride):
        padded = np.pad(x, ((1, 1), (0, 0)))
        kernel = weights[f"{name}.weight"].reshape(width, 3, -1)
        return (
            sum(padded[k : k + len(x) : stride] @ kernel[:, k].T for k in range(3)) + weights[f"{name}.bias"]
        )

    def standardize(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)

    def layer_norm(x, name):
        return standardize(x) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    x = gelu(convolve(gelu(convolve(mel, "conv1", 1)), "conv2", 2))
    x = x + weights["embed_positions.weight"][: len(x)]
    for index in range(layer_count):
        layer = f"layers.{index}"
        x = (x[::2] + x[1::2]) / 2 if index in downsampled_layers else x
        normalized = layer_norm(x, f"{layer}.self_attn_layer_norm")
        q, k, v = (
            linear(normalized, f"{layer}.self_attn.{p}_proj").reshape(len(x), -1, 64).swapaxes(0, 1)
            for p in "qkv"
        )
        attention = (softmax(q @ k.swapaxes(1, 2) / 8, axis=2) @ v).swapaxes(0, 1).reshape(len(x), width)
        x = x + linear(attention, f"{layer}.self_attn.out_proj")
        x = x + linear(
            gelu(linear(layer_norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")), f"{layer}.fc2"
        )
        yield standardize(x)


def test_log_mel_matches_librosa():
    samples = synthetic.synthesize_speech(1.3)
    samples -= samples.mean()
    assert compute_log_mel(samples) == pytest.approx(
        compute_reference_log_mel(0.1 * samples / samples.std()), abs=0.02
    )


@pytest.mark.parametrize(
    ("name", "layer_count", "downsampled_layers"),
    [("encoder", 4, (2,)), ("whisper-base", 4, (0, 2)), ("whisper-small", 6, (0,))],
)
def test_int8_layers_approximate_floating_point(name, layer_count, downsampled_layers):
    samples, weights = synthetic.synthesize_speech(2.4, "lively"), ENCODER_SPECS[name].load_weights()
    *_, last_layer = iter_reference_layers(compute_log_mel(samples), weights, layer_count, downsampled_layers)
    table = mien.features(samples, rate=16000, sets=name, frames=True).filter(like="_layer")
    assert table.shape == last_layer.shape
    expected = last_layer.mean(0)
    assert np.linalg.norm(table.mean() - expected) < 0.12 * np.linalg.norm(expected)


def test_frozen_embedding_matches_released_values():
    released = [-0.109, 0.045, 0.281, -0.007, -0.081, -0.074, -0.144, 0.109, 0.075, 0.003, 0.341]
    table = mien.features(synthetic.synthesize_speech(2, "lively"), rate=16000, sets="encoder").filter(
        like="encoder_"
    )
    # Sums in int8 round differently from one CPU to another.
    assert np.linalg.norm(table.to_numpy()[0, ::614] - released) < 0.15 * np.linalg.norm(released)


def test_tuned_layers_and_gate_approximate_floating_point():
    samples, weights = synthetic.synthesize_speech(2, "lively"), ENCODER_SPECS["encoder-tuned"].load_weights()
    *_, layer4 = iter_reference_layers(compute_log_mel(samples), weights)
    expected = np.average(layer4, 0, expit(layer4 @ weights["gate.weight"][0] + weights["gate.bias"]))
    actual = embed_samples("encoder-tuned", samples)[1024:1536]
    assert np.linalg.norm(actual - expected) < 0.12 * np.linalg.norm(expected)


def test_pooling_gives_gated_means_trend_and_rms():
    frames_25_hz = np.array([1.0, 2, 6, 50]).reshape(1, 4, 1)
    frames_50_hz = np.array([3.0, 4, 3, 4, 3, 4, 50, 50]).reshape(1, 8, 1)
    layers = [frames_50_hz, frames_25_hz, frames_25_hz, frames_25_hz, frames_25_hz, frames_50_hz]
    blocks = ENCODER_SPECS["encoder"].blocks
    uniform = pool_blocks(
        blocks, [layer[:, : len(layer[0]) * 3 // 4] for layer in layers], np.full((1, 3, 1), 0.3)
    )
    assert np.ravel(uniform) == pytest.approx([3.5, 3, 3, 5 / 3, 3, 12.5**0.5])
    gated = np.ravel(pool_blocks(blocks, layers, np.array([1.0, 1, 1, 0]).reshape(1, 4, 1)))
    assert gated[[0, 1, 2, 4, 5]] == pytest.approx([3.5, 3, 3, 3, 12.5**0.5])


def test_tuned_embedding_is_more_robust_to_babble():
    def compute_embedding_shift(name, seed):
        speech = synthetic.synthesize_speech(2, "lively", seed)
        babble = sum(
            np.roll(synthetic.synthesize_speech(3.6, "calm", seed + 10 * k), 7000 * k) for k in range(1, 7)
        )
        mixture = np.pad(speech, 12800) + babble * speech.std() / babble.std() / 4
        return np.linalg.norm(embed_samples(name, mixture) - embed_samples(name, speech))

    for seed in range(3):
        assert compute_embedding_shift("encoder-tuned", seed) < 0.85 * compute_embedding_shift(
            "encoder", seed
        )


@for_each_encoder
@pytest.mark.parametrize("gain", [2**-12, 2**10])
def test_embedding_is_invariant_to_gain(name, gain):
    samples = synthetic.synthesize_speech(1)
    assert embed_samples(name, gain * samples) == pytest.approx(embed_samples(name, samples), abs=0.02)


@pytest.mark.parametrize(
    "length",
    [1, 320, 1279, 1280, 2560, 19999, 64001, MAX_INPUT_SAMPLES + 1],
)
@for_each_encoder
@pytest.mark.parametrize("level", [0, 0.1])
def test_any_length_gives_finite_values_and_correct_frame_count(name, length, level):
    samples = level * np.random.default_rng(length).standard_normal(length, np.float32)
    spec = ENCODER_SPECS[name]
    values, frames = embed_samples(name, samples), load_encoder(spec).compute_frames(samples)
    assert len(values) == len(get_feature_set(name).columns)
    assert np.isfinite(values).all() and np.isfinite(frames).all()
    assert abs(len(frames) * spec.frame_seconds - length / 16000) <= 2 * spec.frame_seconds


def test_surrounding_silence_changes_embedding_less_than_speaking_style():
    speech, other, silence = (
        synthetic.synthesize_speech(2),
        synthetic.synthesize_speech(2, "loud"),
        synthetic.generate_silence(10),
    )

    def extract_row(*parts):
        return (
            mien.features(np.concatenate(parts), rate=16000, sets="encoder")
            .filter(like="encoder_")
            .to_numpy()
        )

    reference = extract_row(silence[:4000], speech, silence[:4000])
    assert np.linalg.norm(extract_row(silence, speech, silence) - reference) < 0.5 * np.linalg.norm(
        extract_row(silence, other, silence) - reference
    )


@pytest.mark.parametrize("seconds", [0.7, 2.5, 3.5])
@pytest.mark.parametrize("name", ["whisper-small", "whisper-base", "encoder-portable"])
def test_repetition_does_not_change_chunked_embedding(name, seconds):
    once = synthetic.synthesize_speech(seconds, "lively")
    assert embed_samples(name, np.tile(once, 2)) == pytest.approx(embed_samples(name, once), abs=1e-5)
