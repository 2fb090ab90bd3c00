from dataclasses import replace

import numpy as np
import pytest

from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.splits import (
    assign_speaker_folds,
    assign_stratified_folds,
    build_inner_splits,
    build_splits,
)
from mien.errors import InputError
from mien.evaluation.cross_validation import cross_validate
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import get_column_names, get_feature_set_for_key
from mien.training.fit_check import validate_training_fit
from mien.training.recipes.registry import RECIPE_LOADERS, get_recipe


def build_synthetic_dataset(recipe, clip_count=150):
    """Build three classes and ten speakers; each feature has a class effect, a speaker effect and noise."""
    rng = np.random.default_rng(0)
    class_indices, speakers = np.arange(clip_count) % 3, np.arange(clip_count) * 10 // clip_count

    def sample_features(key):
        is_frame_level = FeatureKey.parse(key).is_frame_level
        column_count = len(
            get_feature_set_for_key(key).frame_columns
            if is_frame_level
            else get_feature_set_for_key(key).columns
        )
        means = rng.normal(size=(3, column_count))[class_indices]
        means += rng.normal(size=(10, column_count))[speakers] / 2
        frames = (means[:, None] + rng.normal(size=(clip_count, 2, column_count))).astype(np.float32)
        return list(frames) if is_frame_level else frames[:, 0]

    features = {key: sample_features(key) for key in recipe.get_feature_keys("voice")}
    labels = np.array(["anger", "fear", "sadness"])[class_indices]
    present = {"voice": np.ones(clip_count, bool)}
    return Dataset(
        features, labels, speakers.astype(str), np.full(clip_count, "synthetic"), modality_masks=present
    )


@pytest.mark.parametrize("name", RECIPE_LOADERS)
def test_get_recipe_ignores_case_and_whitespace(name):
    assert get_recipe(f" {name.upper()} ").name == name


@pytest.mark.parametrize("name", RECIPE_LOADERS)
def test_recipe_beats_chance_on_true_labels_but_not_on_shuffled_labels(name):
    recipe = get_recipe(name)
    dataset = build_synthetic_dataset(recipe)
    splits = build_splits(assign_speaker_folds(dataset.speakers, 2, 0))

    def compute_uar(labels):
        _, predictions = cross_validate(
            recipe, replace(dataset, labels=labels), splits, 0, ExecutionOptions(jobs=1)
        )
        return predictions["all"].unweighted_accuracy

    assert compute_uar(dataset.labels) > 0.65
    shuffled_uars = [
        compute_uar(np.random.default_rng(seed).permutation(dataset.labels)) for seed in range(2)
    ]
    assert np.mean(shuffled_uars) == pytest.approx(1 / 3, abs=0.09)  # three standard errors for 300 samples


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_speaker_disjoint_and_test_each_row_once(seed):
    rng = np.random.default_rng(seed)
    speakers = rng.zipf(1.5, 300).clip(max=rng.integers(2, 40)).astype(str)
    labels = rng.choice(list("abc"), 300)
    for splits in (
        build_splits(assign_speaker_folds(speakers, 5, seed)),
        build_inner_splits(labels, speakers, 5, seed),
    ):
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(300))
        assert not any(set(speakers[train]) & set(speakers[test]) for train, test in splits)
    fold_sizes = np.bincount(assign_stratified_folds(labels, 5, seed)[labels == "a"])
    assert np.ptp(fold_sizes) <= 1


@pytest.mark.parametrize("name", ["classic", "meudt2014", "haq2008", "cheng"])
@pytest.mark.parametrize("grouping", ["one speaker", "random speakers", "speaker per label", "two corpora"])
def test_recipe_fits_separable_training_set_for_any_class_counts(name, grouping):
    recipe, rng = get_recipe(name), np.random.default_rng(0)
    random_counts = [rng.choice([1, 2, 3, 6, 9], rng.integers(2, 5)) for _ in range(3)]
    for counts in [(1, 1), (1, 1, 1), (3, 2, 1), (6, 6, 1), (6, 6), *random_counts]:
        class_indices = np.repeat(np.arange(len(counts)), counts)
        clip_count = len(class_indices)
        speakers = {"one speaker": np.zeros(clip_count, int), "speaker per label": class_indices}.get(
            grouping, rng.integers(3, size=clip_count)
        )
        features = {}
        for key in recipe.get_feature_keys("voice"):
            column_count = len(get_column_names(key))
            means = rng.normal(size=(len(counts), 1, column_count))[class_indices]
            frames = (means + rng.normal(0, 0.05, (clip_count, 3, column_count))).astype(np.float32)
            features[key] = list(frames) if FeatureKey.parse(key).is_frame_level else frames[:, 0]
        labels = np.array(["anger", "fear", "neutral", "sadness"])[class_indices]
        corpora = speakers % 2 if grouping == "two corpora" else np.zeros(clip_count, int)
        masks = {"voice": np.ones(clip_count, bool)}
        dataset = Dataset(features, labels, speakers.astype(str), corpora.astype(str), modality_masks=masks)
        probabilities = recipe.fit(dataset, 0).heads["voice"].predict(features)
        assert probabilities.argmax(axis=1).tolist() == class_indices.tolist(), counts


def test_head_that_misclassifies_separable_training_clips_raises_input_error():
    recipe = get_recipe("classic")
    dataset = build_synthetic_dataset(recipe, clip_count=30)
    model = recipe.fit(dataset, 0)
    assert validate_training_fit(model, dataset) == []
    swapped_labels = np.array(["fear", "anger", "sadness"] * 10)
    with pytest.raises(InputError, match="clips of anger, fear, although their features are separable"):
        validate_training_fit(model, replace(dataset, labels=swapped_labels))


def test_head_that_misclassifies_inseparable_training_clips_is_reported():
    recipe = get_recipe("classic")
    dataset = build_synthetic_dataset(recipe, clip_count=30)
    identical_clips = dataset.select_rows(np.zeros(30, int))
    model = recipe.fit(dataset, 0)
    (finding,) = validate_training_fit(model, replace(identical_clips, labels=dataset.labels))
    assert (finding.kind, finding.items) == ("underfit", ["fear", "sadness"])
