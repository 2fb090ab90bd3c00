"""The `classic` recipe: a voice head on the hand-crafted features of the `profile` set."""

from functools import partial

from mien.feature_sets.registry import get_column_names
from mien.training.heads.cross_corpus import DiscriminantSpec
from mien.training.heads.voice import fit_voice_head
from mien.training.recipes.recipe import HeadSpec, Recipe

_DISCRIMINANT = DiscriminantSpec("profile", column_count=len(get_column_names("profile")), ridge=0.3)

RECIPE = Recipe(
    "classic", heads={"voice": HeadSpec(("profile",), partial(fit_voice_head, spec=_DISCRIMINANT))}
)
