"""Protection against testing a fine-tuned encoder on its own tuning data."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from mien.corpus.entries import Corpus
from mien.datasets.dataset import TABLE_KEY_PREFIX
from mien.datasets.execution import ExecutionOptions
from mien.datasets.fingerprint import match_fingerprints
from mien.datasets.loader import read_audio_fingerprints
from mien.errors import InputError
from mien.feature_sets.registry import read_feature_provenance
from mien.training.recipes.recipe import Recipe

_LEAKAGE_CAUSE = (
    "contains speakers that the voice encoder was fine-tuned on, so the result would be optimistically biased"
)


def validate_recipe_encoders(
    recipes: Sequence[Recipe], test_corpora: Sequence[Corpus], execution: ExecutionOptions
) -> None:
    """Raise `InputError` if a recipe's voice encoder was fine-tuned on one of `test_corpora`.

    No features are extracted. Audio is decoded for fingerprints only if the credits do not decide.
    """

    @cache
    def read_fingerprints(corpus_index: int) -> np.ndarray:
        return read_audio_fingerprints(test_corpora[corpus_index], execution)

    for recipe in recipes:
        feature_keys = recipe.get_feature_keys("voice") if "voice" in recipe.heads else ()
        if corpus := _find_tuning_corpus(feature_keys, test_corpora, read_fingerprints):
            raise InputError(corpus.name, f"{_LEAKAGE_CAUSE}; choose a recipe other than '{recipe.name}'")


def validate_no_leakage(feature_keys: Iterable[str], corpus: Corpus, fingerprints: np.ndarray) -> None:
    """Raise `InputError` if an encoder of `feature_keys` was fine-tuned on `corpus` or its `fingerprints`."""
    if _find_tuning_corpus(feature_keys, [corpus], lambda _: fingerprints):
        raise InputError(corpus.name, _LEAKAGE_CAUSE)


def _find_tuning_corpus(
    feature_keys: Iterable[str], corpora: Sequence[Corpus], read_fingerprints: Callable[[int], np.ndarray]
) -> Corpus | None:
    """Find a corpus that an encoder of `feature_keys` was fine-tuned on: by credits, else by fingerprints."""
    set_keys = [key for key in feature_keys if not key.startswith(TABLE_KEY_PREFIX)]
    for tuning_fingerprints, tuning_credits in read_feature_provenance(set_keys):
        for corpus in corpora:
            if set(tuning_credits) & set(corpus.credits):
                return corpus
        for index, corpus in enumerate(corpora):
            if match_fingerprints(read_fingerprints(index), tuning_fingerprints).any():
                return corpus
    return None
