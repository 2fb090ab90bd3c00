import numpy as np
import pytest

import mien

SAMPLES = np.random.default_rng(0).normal(0, 0.1, 8000)
INVALID_SOURCES = [None, 5, b"RIFF", {}, [None], [0.1, [0.2]], [0.1, "a"], np.array("a"), object()]
INVALID_OPTIONS = [
    ("sets", None),
    ("sets", 5),
    ("sets", [5]),
    ("sets", b"mfcc"),
    ("rate", "16000"),
    ("rate", [16000]),
    ("rate", float("nan")),
    ("phones", 5),
    ("jobs", "2"),
    ("jobs", 1.5),
]
INVALID_FUNCTION_OPTIONS = [("frames", "no"), ("landmarks", 5), ("scheduler", 8786), ("progress", True)]


@pytest.mark.parametrize(("name", "value"), INVALID_OPTIONS + INVALID_FUNCTION_OPTIONS)
def test_features_with_invalid_option_raises_error_naming_it(name, value):
    with pytest.raises(mien.MienError, match=f"^{name} must be"):
        mien.features(SAMPLES, **{"sets": "mfcc", "rate": 16000, name: value})


@pytest.mark.parametrize(("name", "value"), INVALID_OPTIONS)
def test_extractor_with_invalid_option_raises_error_naming_it(name, value):
    with pytest.raises(mien.MienError, match=f"^{name} must be"):
        mien.FeatureExtractor(**{"sets": "mfcc", "rate": 16000, name: value}).fit_transform([SAMPLES])


@pytest.mark.parametrize("source", INVALID_SOURCES)
def test_features_with_invalid_source_raises_mien_error(source):
    with pytest.raises(mien.MienError):
        mien.features(source, "mfcc", rate=16000)


@pytest.mark.parametrize("recordings", [None, 5, b"RIFF", [None], [[0.1, [0.2]]], [["a"]], np.array("a")])
def test_extractor_with_invalid_recordings_raises_mien_error(recordings):
    with pytest.raises(mien.MienError):
        mien.FeatureExtractor("mfcc", rate=16000).transform(recordings)
