"""Resolution of the `recipe` and `features` arguments, which can name a user's own estimators and tables."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.corpus.manifest_table import is_data_frame
from mien.corpus.options import parse_names
from mien.datasets.dataset import TABLE_KEY_PREFIX
from mien.errors import UsageError
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import SET_NAMES, get_feature_set
from mien.models.modalities import select_modalities
from mien.storage.files import StrPath
from mien.training.heads.voice import fit_voice_head
from mien.training.recipes.recipe import HeadSpec, Recipe
from mien.training.recipes.registry import get_recipe

if TYPE_CHECKING:
    import pandas as pd

type FeaturesArgument = StrPath | pd.DataFrame | Iterable[StrPath | pd.DataFrame]


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """A feature set or a user's table, with its name in reports and its feature key."""

    name: str
    key: str
    table: Path | pd.DataFrame | None = None


def parse_feature_sources(features: FeaturesArgument | None) -> list[FeatureSource]:
    """Parse set names, which may be comma-separated, paths of tables and data frames."""
    items: list[object] = []
    for item in _list_items(features):
        is_name_list = isinstance(item, str) and not os.path.isfile(item)  # noqa: PTH113
        items += parse_names(str(item), "features") or [item] if is_name_list else [item]
    sources: dict[str, FeatureSource] = {}
    for index, item in enumerate(items):
        table_key = f"{TABLE_KEY_PREFIX}{index}"
        if is_data_frame(item):
            source = FeatureSource(_build_unique_name("DataFrame", sources), table_key, item)
        elif isinstance(item, str) and item.lower() in SET_NAMES:
            source = FeatureSource(item.lower(), item.lower())
        elif isinstance(item, str | os.PathLike) and os.path.isfile(item):  # noqa: PTH113
            source = FeatureSource(str(item), table_key, Path(item))
        else:
            received = f"'{item}'" if isinstance(item, str | os.PathLike) else type(item).__name__
            raise UsageError(
                f"features must be an existing table or one of {', '.join(SET_NAMES)}, got {received}"
            )
        sources[source.name] = source
    return list(sources.values())


def resolve_recipes(
    recipe: Any, sources: Collection[FeatureSource], use: str | None, *, is_regression: bool
) -> list[Recipe]:
    """Build the recipes that `recipe` and `sources` select.

    Parameters
    ----------
    recipe : str, estimator, iterable of these, or None
        A name selects a built-in recipe with its own features. An estimator is fitted to each of
        `sources`, or without any to the voice features of `default`.
    sources : collection of FeatureSource
        Without an estimator, each gets the head of `default`, and precedes the named recipes.
    use : {"voice", "face", "both"} or None
        The modalities that every recipe must support.
    is_regression : bool
        Whether the recipes are fitted to ratings. Each then has one modality.

    Returns
    -------
    list of Recipe
        With unique names. Without `recipe` and `sources`, only `default`.
    """
    items = _list_items(recipe)
    feature_recipes = [_build_feature_recipe(source) for source in sources]
    recipes: dict[str, Recipe] = {}

    def add_custom_recipe(custom: Recipe) -> None:
        name = _build_unique_name(custom.name, recipes)
        recipes[name] = replace(custom, name=name)

    if all(isinstance(item, str) for item in items):
        for feature_recipe in feature_recipes:
            add_custom_recipe(feature_recipe)
    for item in items:
        if isinstance(item, str):
            recipes |= {named.name: named for named in map(get_recipe, parse_names(item, "recipe"))}
            continue
        for base in feature_recipes or [_select_one_modality(get_recipe("default"), use)]:
            add_custom_recipe(_build_estimator_recipe(item, base, is_regression))
    resolved = list(recipes.values()) or [get_recipe("default")]
    for candidate in resolved:
        select_modalities(use, candidate.heads, f"the recipe '{candidate.name}'")
    return [_select_one_modality(candidate, use) for candidate in resolved] if is_regression else resolved


def _list_items(value: object) -> list[Any]:
    """Wrap a single name, path, data frame or estimator in a list. Some estimators are iterable."""
    if value is None:
        return []
    is_single = isinstance(value, str | Mapping) or hasattr(value, "fit") or hasattr(value, "shape")
    return list(value) if isinstance(value, Iterable) and not is_single else [value]


def _build_unique_name(name: str, used_names: Collection[str]) -> str:
    """Append a number to `name` if it is one of `used_names`."""
    unique_name, number = name, 1
    while unique_name in used_names:
        number += 1
        unique_name = f"{name} {number}"
    return unique_name


def _build_feature_recipe(source: FeatureSource) -> Recipe:
    """Build the recipe that fits the default head to one feature set or table."""
    name, head = f"{source.name} features", HeadSpec((source.key,), fit_voice_head)
    if source.table is not None:
        return Recipe(name, {"voice": head})
    feature_set = get_feature_set(source.key)
    default_head = get_recipe("default").heads[feature_set.modality]
    if default_head.feature_keys == head.feature_keys:
        head = default_head
    return Recipe(name, {feature_set.modality: head}, "silero" if feature_set.detects_speech else "voicing")


def _build_estimator_recipe(estimator: Any, base: Recipe, is_regression: bool) -> Recipe:
    """Build the recipe that fits `estimator` to the features of `base`."""
    # Deferred, because importing scikit-learn is slow.
    from mien.training.heads.estimator import fit_classifier_head, fit_regressor_graph, validate_estimator

    def replace_estimator(head: HeadSpec) -> HeadSpec:
        return HeadSpec(
            head.feature_keys,
            partial(fit_classifier_head, estimator),
            partial(fit_regressor_graph, estimator),
        )

    validate_estimator(estimator, is_regression=is_regression)
    final_estimator = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    name = f"{type(final_estimator).__name__} on {base.name.removesuffix(' features')} features"
    return Recipe(
        name, {modality: replace_estimator(head) for modality, head in base.heads.items()}, base.detector
    )


def _select_one_modality(recipe: Recipe, use: str | None) -> Recipe:
    """Keep the head that `use` selects, by default the first, and check that it has one row per clip."""
    modality, *other_modalities = select_modalities(use, recipe.heads, f"the recipe '{recipe.name}'")
    if use and other_modalities:
        raise UsageError(f"with --target or an estimator, use must be voice or face, got {use!r}")
    if any(FeatureKey.parse(key).is_frame_level for key in recipe.get_feature_keys(modality)):
        raise UsageError(
            f"--target needs one feature vector per clip, but the recipe '{recipe.name}' reads frames"
        )
    return replace(recipe, heads={modality: recipe.heads[modality]})
