"""The recipes on encoder embeddings: `default`, `fast`, and `tuned`, whose encoder was tuned on CREMA-D.

The discriminants' settings were selected on the mean of benchmarks/cross_corpus.py.
"""

from functools import partial

from mien.datasets.dataset import Dataset
from mien.models.model import Head
from mien.training.heads.cross_corpus import DiscriminantSpec
from mien.training.heads.voice import fit_voice_head
from mien.training.recipes.recipe import HeadSpec, Recipe

DEFAULT_DISCRIMINANT = DiscriminantSpec("whisper-small", column_count=3 * 768, ridge=8, nuisance_weight=1)
FAST_DISCRIMINANT = DiscriminantSpec(
    "whisper-base", column_count=3 * 512, ridge=0.1, nuisance_weight=0.3, teacher=DEFAULT_DISCRIMINANT
)
_TUNED_DISCRIMINANT = DiscriminantSpec(
    "encoder-tuned", column_count=3 * 512, ridge=DEFAULT_DISCRIMINANT.ridge
)


def _fit_face_head(dataset: Dataset, seed: int) -> Head:
    """Fit the face head, whose import is deferred so that voice-only training needs no scikit-learn."""
    from mien.training.heads.face import fit_face_head

    return fit_face_head(dataset, seed)


def _build_recipe(name: str, spec: DiscriminantSpec) -> Recipe:
    heads = {
        "voice": HeadSpec(spec.feature_keys, partial(fit_voice_head, spec=spec)),
        "face": HeadSpec(("face",), _fit_face_head),
    }
    return Recipe(name, heads, detector="silero", learns_fusion=True)


DEFAULT_RECIPE = _build_recipe("default", DEFAULT_DISCRIMINANT)
FAST_RECIPE = _build_recipe("fast", FAST_DISCRIMINANT)
TUNED_RECIPE = _build_recipe("tuned", _TUNED_DISCRIMINANT)
