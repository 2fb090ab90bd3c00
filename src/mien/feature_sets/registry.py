"""The registry of feature sets, and the extraction of a model's inputs from a clip."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from mien.errors import UsageError
from mien.feature_sets.clip import Clip
from mien.feature_sets.concatenation import concatenate_feature_sets
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.feature_set import FeatureSet, TrainingProvenance

CLASSIC_SET_NAMES = ("mfcc", "lpc", "rasta-plp", "modulation", "eac", "haq", "fractal", "screening")
"""The members of `classic`: every voice feature set of the three papers."""

# A loader imports its definitions when called, because they load Numba, SciPy or ONNX Runtime.
type FeatureSetLoader = Callable[[str], FeatureSet]


def _load_meudt_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.meudt import MEUDT_SETS

    return MEUDT_SETS[name]


def _load_haq_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.haq import HAQ_SET

    return HAQ_SET


def _load_cheng_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.cheng import CHENG_SETS

    return CHENG_SETS[name]


def _load_classic_set(name: str) -> FeatureSet:
    return concatenate_feature_sets(name, [get_feature_set(member) for member in CLASSIC_SET_NAMES])


def _load_profile_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.profile import PROFILE_SET

    return PROFILE_SET


def _load_encoder_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.encoder import build_encoder_set

    return build_encoder_set(name)


def _load_face_set(name: str) -> FeatureSet:
    from mien.feature_sets.definitions.face import FACE_SETS

    return FACE_SETS[name]


_PUBLIC_LOADERS: dict[str, FeatureSetLoader] = {
    "mfcc": _load_meudt_set,
    "lpc": _load_meudt_set,
    "rasta-plp": _load_meudt_set,
    "modulation": _load_meudt_set,
    "eac": _load_meudt_set,
    "haq": _load_haq_set,
    "fractal": _load_cheng_set,
    "screening": _load_cheng_set,
    "classic": _load_classic_set,
    "higuchi": _load_cheng_set,
    "profile": _load_profile_set,
    "whisper-small": _load_encoder_set,
    "whisper-base": _load_encoder_set,
    "encoder": _load_encoder_set,
    "encoder-tuned": _load_encoder_set,
    "encoder-portable": _load_encoder_set,
    "markers": _load_face_set,
    "face": _load_face_set,
}
SET_NAMES = tuple(_PUBLIC_LOADERS)
"""The feature sets that users can select."""


@cache
def get_feature_set(name: str) -> FeatureSet:
    """Return the feature set called `name`, or raise `UsageError` if there is none."""
    loader = _PUBLIC_LOADERS.get(name)
    if loader is None:
        raise UsageError(f"unknown feature set '{name}'; choose from {', '.join(SET_NAMES)}")
    return loader(name)


def get_feature_set_for_key(key: str) -> FeatureSet:
    """Return the feature set that computes `key`, the string form of a `FeatureKey`."""
    return get_feature_set(FeatureKey.parse(key).set_name)


def get_column_names(key: str) -> tuple[str, ...]:
    """Return the names of the clip-level or frame-level columns that `key` selects."""
    feature_set = get_feature_set_for_key(key)
    return feature_set.frame_columns if FeatureKey.parse(key).is_frame_level else feature_set.columns


def read_feature_provenance(keys: Iterable[str]) -> list[TrainingProvenance]:
    """Return the training data of each of `keys` whose feature set was trained on labelled clips."""
    feature_sets = map(get_feature_set_for_key, keys)
    return [feature_set.read_provenance() for feature_set in feature_sets if feature_set.read_provenance]


def extract_features(clip: Clip, keys: Iterable[str]) -> dict[str, np.ndarray]:
    """Compute the features of one clip.

    Parameters
    ----------
    clip : Clip
        Must hold the modality of every key.
    keys : iterable of str
        Feature keys, such as `eac` or `eac:frames`.

    Returns
    -------
    dict of str to ndarray of float32
        Shape (columns,) for a clip-level key, and (frames, columns) for a frame-level key.
    """
    features = {}
    for key in keys:
        feature_set = get_feature_set_for_key(key)
        if not FeatureKey.parse(key).is_frame_level:
            values = feature_set.extract_row(clip)
        elif feature_set.extract_frames is not None:
            values = feature_set.extract_frames(clip).values
        else:
            raise UsageError(f"the feature set '{feature_set.name}' has no frames")
        features[key] = np.asarray(values, np.float32)
    return features
