"""Training of a model whose rating head predicts arousal and valence."""

import math
from dataclasses import replace

import numpy as np

from mien.corpus.entries import Finding, build_findings
from mien.datasets.dataset import Dataset
from mien.errors import UsageError
from mien.models.model import Model
from mien.models.rating_head import DIMENSIONS, RatingScale
from mien.models.serialization import BUILT_IN_MODELS, load_model
from mien.training.recipes.recipe import Recipe


def parse_rating_scale(scale: str | RatingScale | None) -> RatingScale | None:
    """Parse `"1,5"` or a pair of numbers. None stays None."""
    if scale is None:
        return None
    try:
        low, high = map(float, scale.split(",") if isinstance(scale, str) else scale)
    except (TypeError, ValueError) as error:
        raise UsageError(f"--rating-scale must be two numbers MIN,MAX, got {scale!r:.80}") from error
    if not -math.inf < low < high < math.inf:
        raise UsageError(f"--rating-scale must be finite, with MIN below MAX, got {low:g},{high:g}")
    return low, high


def infer_rating_scale(ratings: np.ndarray) -> RatingScale:
    """Round the range of `ratings` outwards to integers. With a negative rating, it is symmetric about 0."""
    if ratings.min() < 0:
        limit = math.ceil(np.abs(ratings).max())
        return -limit, limit
    low = math.floor(ratings.min())
    return low, max(low + 1, math.ceil(ratings.max()))


def fit_rating_model(recipe: Recipe, dataset: Dataset, scale: RatingScale | None, seed: int) -> Model:
    """Fit a rating head, and combine it with the emotion heads of a built-in model.

    Parameters
    ----------
    recipe : Recipe
        A recipe with only a voice head.
    dataset : Dataset
        Training clips with ratings.
    scale : RatingScale or None
        The scale of arousal and valence. None infers each with `infer_rating_scale`.
    seed : int

    Returns
    -------
    Model
        A model without credits or fingerprints.
    """
    scales = {}
    for target, ratings in dataset.ratings.items():
        if target.casefold() not in DIMENSIONS:
            continue
        low, high = scales[target] = scale or infer_rating_scale(ratings)
        if ratings.min() < low or ratings.max() > high:
            rating_range = f"{target}, which is from {ratings.min():g} to {ratings.max():g}"
            raise UsageError(f"--rating-scale must include {rating_range}, got {low:g},{high:g}")
    emotion_model = recipe.name
    if emotion_model not in BUILT_IN_MODELS:
        emotion_model = (
            "classic" if recipe.detector == "voicing" else "default"
        )  # `classic` needs no download
    built_in_model = load_model(emotion_model)
    return Model(
        recipe.name,
        recipe.name,
        built_in_model.heads,
        recipe.detector,
        built_in_model.fusion,
        rating_head=replace(recipe.fit_rating_head(dataset, seed), scales=scales),
        emotion_model=emotion_model,
    )


def find_unreported_targets(dataset: Dataset) -> list[Finding]:
    """Report the targets that `mien.analyze` has no output for."""
    targets = [target for target in dataset.ratings if target.casefold() not in DIMENSIONS]
    message = (
        "mien analyze reports only arousal and valence (see --column arousal=NAME), "
        "so only mien evaluate --model uses {}"
    )
    return build_findings("target", message, targets, "target")
