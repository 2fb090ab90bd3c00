import pytest

from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import SET_NAMES, get_feature_set


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("rasta-plp", FeatureKey("rasta-plp")),
        ("mfcc:frames", FeatureKey("mfcc", is_frame_level=True)),
    ],
)
def test_feature_key_parses_and_formats_stored_string(text, key):
    assert FeatureKey.parse(text) == key
    assert str(key) == text


@pytest.mark.parametrize("name", SET_NAMES)
def test_registered_set_has_its_name_and_distinct_columns(name):
    feature_set = get_feature_set(name)
    assert feature_set.name == name
    assert len(set(feature_set.columns)) == len(feature_set.columns)
