import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import SAMPLE_RATE, synthesize_speech

import mien
from mien import voice
from mien.errors import InputError, UsageError
from mien.extraction.transformer import FeatureExtractor

SPEECH = synthesize_speech(2.0, "lively")
EDGE_CASE_SIGNALS = {
    "silence": np.zeros(SAMPLE_RATE),
    "a constant": np.full(SAMPLE_RATE, 0.3),
    "unvoiced": np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE),
    "clipped": np.clip(40 * SPEECH, -1, 1),
    "shorter than a window": SPEECH[5000:5100],
    "one sample": np.array([0.5]),
    "a click": np.eye(1, SAMPLE_RATE, 4000)[0],
}


def extract_row(samples, sets="classic", rate=SAMPLE_RATE, **options):
    return mien.features(samples, sets, rate=rate, **options).drop(columns="file").iloc[0]


@pytest.mark.parametrize(
    ("name", "column_count"),
    {
        "mfcc": 40,
        "lpc": 24,
        "rasta-plp": 42,
        "modulation": 128,
        "eac": 1024,
        "haq": 106,
        "fractal": 36,
    }.items(),
)
def test_set_has_published_column_count_and_is_part_of_classic(name, column_count):
    features = extract_row(SPEECH, name)
    assert len(set(features.index)) == column_count
    assert features.equals(extract_row(SPEECH)[features.index])


@pytest.mark.parametrize(
    ("name", "descriptor", "first_time", "hop"),
    [
        ("mfcc", voice.mfcc, 0.02, 0.02),
        ("lpc", voice.lpc, 0.02, 0.02),
        ("rasta-plp", voice.rasta_plp, 0.0125, 0.01),
        ("modulation", voice.modulation_spectrum, 0.1, 0.1),
        ("eac", voice.eac, 512 / 22050, 512 / 22050),
    ],
)
def test_frame_times_match_hop_and_row_is_frame_mean_and_variance(name, descriptor, first_time, hop):
    table, expected = (
        mien.features(SPEECH, name, rate=SAMPLE_RATE, frames=True),
        descriptor(SPEECH - SPEECH.mean(), SAMPLE_RATE),
    )
    frames = table.drop(columns=["file", "time"]).astype(float)
    np.testing.assert_allclose(frames, expected.reshape(len(table), -1), atol=0.01)
    np.testing.assert_allclose(table.time, first_time + hop * np.arange(len(table)), atol=1e-6)
    summary = extract_row(SPEECH, name)
    np.testing.assert_allclose(summary[frames.columns + "_mean"], frames.mean(), rtol=1e-5)
    np.testing.assert_allclose(summary[frames.columns + "_var"], frames.var(ddof=0), rtol=1e-5)


def test_concatenated_frames_use_nearest_frame_of_each_set():
    concatenated, modulation = (
        mien.features(SPEECH, sets, rate=SAMPLE_RATE, frames=True)
        for sets in ("modulation,haq", "modulation")
    )
    assert len(concatenated) == 198
    nearest = np.abs(concatenated.time.to_numpy()[:, None] - modulation.time.to_numpy()).argmin(axis=1)
    assert np.array_equal(concatenated.modulation_b1_4hz, modulation.modulation_b1_4hz[nearest])


def test_haq_features_of_two_tones_match_analytic_values():
    pitch_hz = np.repeat([150, 250], SAMPLE_RATE)
    notes = np.sin(2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE) * np.repeat([0.1, 0.4], SAMPLE_RATE)
    features = extract_row(np.insert(notes, SAMPLE_RATE, np.zeros(800)), "haq")
    group_sizes = [
        features.index.str.startswith(f"haq_{name}").sum() for name in ("pitch", "energy", "duration", "mfcc")
    ]
    assert group_sizes == [10, 62, 10, 24]
    mel = 2595 * np.log10(1 + np.array([150, 250]) / 700)
    np.testing.assert_allclose(features[["haq_pitch_low_mean", "haq_pitch_high_mean"]], mel, rtol=0.01)
    assert features.haq_pitch_delta_max < 30  # the pitch jump is across a pause
    assert features.haq_energy_full_mean == pytest.approx(0, abs=1e-4)
    assert features.haq_energy_0_500hz_max == pytest.approx(features.haq_energy_full_max, abs=0.05)
    assert features.haq_energy_1000_2000hz_mean < -8
    assert features.haq_duration_voiced == pytest.approx(2, abs=0.05)


def test_screening_features_of_sawtooth_match_analytic_values():
    harmonics, times = np.arange(1, 19)[:, None], np.arange(SAMPLE_RATE) / SAMPLE_RATE
    features = extract_row(
        0.2 * (np.sin(2 * np.pi * 200 * harmonics * (times + 0.0011)) / harmonics).sum(axis=0), "screening"
    )
    assert features.screening_pitch_mean == pytest.approx(200, rel=0.01)
    assert features.screening_zcr_mean == pytest.approx(400 / SAMPLE_RATE, rel=0.05)
    energy = 0.2**2 / 2 * np.sum(1.0 / harmonics**2) * np.sum(np.hamming(400) ** 2)
    assert features.screening_log_energy_mean == pytest.approx(np.log(energy), abs=0.02)


@pytest.mark.filterwarnings("ignore:.*(silent|clipp)")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("frames", [False, True])
@pytest.mark.parametrize("rate", [8000, SAMPLE_RATE, 48000])
@pytest.mark.parametrize("samples", EDGE_CASE_SIGNALS.values(), ids=EDGE_CASE_SIGNALS)
def test_edge_case_signal_gives_finite_values(samples, rate, frames):
    samples = samples.repeat(max(1, rate // SAMPLE_RATE))
    table = mien.features(samples, "classic,encoder", rate=rate, frames=frames)
    assert np.isfinite(table.drop(columns="file").to_numpy()).all()


def test_silence_warns_and_gives_documented_values():
    with pytest.warns(UserWarning, match="is silent"):
        features = extract_row(np.zeros(SAMPLE_RATE))
    assert not features.filter(regex="^(lpc|eac|haq_pitch|haq_duration|screening_pitch)").any()
    assert (features.filter(like="fractal") == 1).all()
    assert features.haq_energy_total_mean == pytest.approx(np.log(1e-20))
    assert features.modulation_b1_2hz_mean == pytest.approx(-200)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(gain=st.floats(0.01, 1), offset=st.floats(-0.4, 0.4))
def test_dc_offset_has_no_effect_and_gain_affects_only_levels(gain, offset):
    original, changed = extract_row(SPEECH), extract_row(gain * (SPEECH + offset))
    level_columns = original.filter(
        regex="^eac|^(mfcc_0|modulation.*|.*total)_mean|(log_energy|teager)_m"
    ).index
    np.testing.assert_allclose(
        changed.drop(level_columns), original.drop(level_columns), rtol=0.01, atol=0.01
    )
    assert changed.haq_energy_total_mean - original.haq_energy_total_mean == pytest.approx(
        2 * np.log(gain), abs=1e-3
    )


def test_path_directory_file_object_and_array_give_equal_features(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SPEECH, SAMPLE_RATE, "FLOAT")
    with path.open("rb") as file:
        for source in (path, str(path), tmp_path, [path], file):
            assert extract_row(source, "mfcc", None).equals(extract_row(SPEECH, "mfcc"))
    resampled = extract_row(soxr.resample(SPEECH, SAMPLE_RATE, 44100), "haq", 44100).filter(
        regex="pitch_.*_mean|voiced$"
    )
    np.testing.assert_allclose(resampled, extract_row(SPEECH, "haq")[resampled.index], rtol=0.01, atol=0.01)


def test_invalid_file_is_reported_and_others_are_extracted(tmp_path):
    soundfile.write(valid_path := tmp_path / "good.wav", SPEECH, SAMPLE_RATE)
    (invalid_path := tmp_path / "bad.wav").write_text("not audio")
    with pytest.warns(UserWarning, match="bad.wav"):
        table = mien.features([invalid_path, valid_path], "lpc")
    assert (list(table.file), list(table.attrs["errors"])) == ([str(valid_path)], [str(invalid_path)])
    with pytest.raises(InputError, match=r"bad\.wav"):
        mien.features(invalid_path, "lpc")
    with pytest.raises(InputError, match=r"bad\.wav"):
        FeatureExtractor("lpc").transform([valid_path, invalid_path])


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"sets": "mfc"}, "unknown feature set"), ({"sets": "fractal", "frames": True}, "no frames")],
)
def test_invalid_set_selection_raises_usage_error(options, cause):
    with pytest.raises(UsageError, match=cause):
        mien.features(SPEECH, rate=SAMPLE_RATE, **options)


def test_feature_extractor_works_in_scikit_learn_pipeline():
    styles = ["calm", "loud"] * 6
    signals = [synthesize_speech(1 + seed / 50, style, seed) for seed, style in enumerate(styles)]
    extractor = FeatureExtractor("mfcc,haq", rate=SAMPLE_RATE)
    pipeline = make_pipeline(extractor, StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, signals, styles, cv=2).min() == 1
    table = clone(extractor).set_output(transform="pandas").fit_transform(signals)
    assert table.equals(mien.features(signals, "mfcc,haq", rate=SAMPLE_RATE).drop(columns="file"))
