import io

import numpy as np
import pytest
import soundfile
from synthetic import SAMPLE_RATE, synthesize_speech

import mien
from mien.corpus.entries import Entry
from mien.datasets.feature_cache import FeatureCache
from mien.extraction import task

SPEECH = synthesize_speech(0.8)


@pytest.fixture
def recording(monkeypatch, tmp_path):
    monkeypatch.setenv("MIEN_HOME", str(tmp_path / "home"))
    soundfile.write(tmp_path / "a.wav", SPEECH, SAMPLE_RATE)
    return tmp_path / "a.wav"


@pytest.fixture
def decoded_sources(monkeypatch):
    """The sources that feature extraction has decoded."""
    sources, load_clip = [], task.load_clip

    def record_and_load(source, **options):
        sources.append(source)
        return load_clip(source, **options)

    monkeypatch.setattr(task, "load_clip", record_and_load)
    return sources


def extract_values(source, sets="lpc", **options):
    return mien.FeatureExtractor(sets, **options).transform([source])


def test_cached_sets_are_reused_for_renamed_file_in_any_order(recording, decoded_sources):
    extract_values(recording, "lpc")
    partly_cached = extract_values(recording, "mfcc,lpc,screening")
    renamed = recording.rename(recording.with_name("b.wav"))
    np.testing.assert_array_equal(extract_values(renamed, "mfcc,lpc,screening"), partly_cached)
    assert len(decoded_sources) == 2
    np.testing.assert_array_equal(extract_values(renamed, "mfcc,lpc,screening", cache=False), partly_cached)
    assert len(decoded_sources) == 3


def test_changed_audio_or_phone_labels_are_cache_misses(recording, decoded_sources):
    labels = recording.with_suffix(".lab")
    for end in (0.3, 0.5):
        labels.write_text(f"#\n{end} 1 a\n")
        extract_values(recording, "haq", phones=labels)
    soundfile.write(recording, SPEECH / 2, SAMPLE_RATE)
    extract_values(recording, "haq", phones=labels)
    assert len(decoded_sources) == 3


def test_array_key_includes_sample_rate_and_file_object_is_not_cached(recording, decoded_sources):
    for rate in (16000, 16000, 8000):
        extract_values(SPEECH.copy(), rate=rate)
    assert len(decoded_sources) == 2
    for _ in range(2):
        extract_values(io.BytesIO(recording.read_bytes()))
    assert len(decoded_sources) == 4


def test_entries_of_training_are_cache_hits(recording, decoded_sources):
    cache = FeatureCache([Entry("a", str(recording), "anger")], "voice", ["lpc"], keep_silence=True)
    cache.extract_missing_features(jobs=1, scheduler=None, progress=None)
    np.testing.assert_array_equal(extract_values(recording)[0], cache.read_features("lpc", 0))
    assert decoded_sources == []


def test_warning_is_repeated_on_every_call(recording):
    for _ in range(2):
        with pytest.warns(UserWarning, match="is silent"):
            extract_values(np.zeros(SAMPLE_RATE), rate=SAMPLE_RATE)


def test_unwritable_cache_warns_and_returns_features(recording, tmp_path):
    (tmp_path / "home").touch()
    with pytest.warns(UserWarning, match="MIEN_HOME"):
        np.testing.assert_array_equal(extract_values(recording), extract_values(recording, cache=False))
