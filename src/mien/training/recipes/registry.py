"""The registry of recipes, by name.

Each recipe is imported by a loader function, so that only the recipes that use scikit-learn import it.
`get_recipe` runs the loader in the calling thread, before any worker thread fits a head.
"""

from collections.abc import Callable

from mien.errors import UsageError
from mien.training.recipes.recipe import Recipe


def _load_default() -> Recipe:
    from mien.training.recipes.encoder import DEFAULT_RECIPE

    return DEFAULT_RECIPE


def _load_fast() -> Recipe:
    from mien.training.recipes.encoder import FAST_RECIPE

    return FAST_RECIPE


def _load_tuned() -> Recipe:
    from mien.training.recipes.encoder import TUNED_RECIPE

    return TUNED_RECIPE


def _load_classic() -> Recipe:
    from mien.training.recipes.classic import RECIPE

    return RECIPE


def _load_meudt2014() -> Recipe:
    from mien.training.recipes.meudt2014 import RECIPE

    return RECIPE


def _load_haq2008() -> Recipe:
    from mien.training.recipes.haq2008 import RECIPE

    return RECIPE


def _load_cheng() -> Recipe:
    from mien.training.recipes.cheng import RECIPE

    return RECIPE


RECIPE_LOADERS: dict[str, Callable[[], Recipe]] = {
    "default": _load_default,
    "fast": _load_fast,
    "tuned": _load_tuned,
    "classic": _load_classic,
    "meudt2014": _load_meudt2014,
    "haq2008": _load_haq2008,
    "cheng": _load_cheng,
}


def get_recipe(name: str) -> Recipe:
    """Return the recipe called `name`, ignoring case and surrounding whitespace, or raise `UsageError`."""
    load_recipe = RECIPE_LOADERS.get(name.strip().lower())
    if load_recipe is None:
        raise UsageError(f"unknown recipe '{name}'; choose from {', '.join(RECIPE_LOADERS)}")
    return load_recipe()
