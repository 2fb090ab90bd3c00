"""Directions of an embedding that vary without any change of emotion, estimated from unlabelled speech.

Acted corpora have clean recordings and one style of neutral speech. The discriminant adds these directions
to its covariance, so that it relies less on what rooms, noise, codecs and everyday talk change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mien.augmentation.acoustic import simulate_recording
from mien.encoders.encoder import EncoderSpec, load_encoder
from mien.media.audio import SAMPLE_RATE
from mien.runtime.parallel import ordered_map
from mien.storage.files import StrPath, write_atomically

NUISANCE_CREDIT = "LibriSpeech: Panayotov, Chen, Povey and Khudanpur 2015 (CC BY 4.0)"
"""The source of the packaged files."""

_RANK = 128
_EVERYDAY_WEIGHT = 0.1  # of the covariance of everyday speech, relative to that of the augmentation
_AUGMENTED_UTTERANCE_COUNT = 400
_COPIES_PER_UTTERANCE = 3
_EXCERPT_SAMPLES = 2 * SAMPLE_RATE
_BABBLE_PROBABILITY = 0.25
_INTERFERENCE_GAIN_DB = 3


@dataclass(frozen=True, eq=False)
class Nuisance:
    """Nuisance variation of a feature set, in the units of its features.

    Attributes
    ----------
    directions : ndarray of shape (rank, n_features)
        A factor of the covariance, which is ``directions.T @ directions``.
    everyday_mean : ndarray of shape (n_features,)
        The mean embedding of the unlabelled speech.
    """

    directions: np.ndarray
    everyday_mean: np.ndarray

    def append_neutral_difference(self, neutral_mean: np.ndarray) -> np.ndarray:
        """Return `directions` plus the one from acted neutral speech, `neutral_mean`, to everyday speech."""
        return np.vstack([self.directions, _EVERYDAY_WEIGHT**0.5 * (self.everyday_mean - neutral_mean)])


def get_nuisance_path(set_name: str) -> Path:
    """Return the path of the packaged nuisance file of the feature set `set_name`."""
    return Path(__file__).with_name(f"nuisance-{set_name}.npz")


@cache
def load_nuisance(set_name: str) -> Nuisance:
    """Load the packaged nuisance of the feature set `set_name`."""
    with np.load(get_nuisance_path(set_name)) as arrays:
        return Nuisance(arrays["directions"].astype(np.float32), arrays["everyday_mean"])


def save_nuisance(nuisance: Nuisance, path: StrPath) -> None:
    """Write `nuisance` atomically, with its directions in half precision."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(
            file, directions=nuisance.directions.astype(np.float16), everyday_mean=nuisance.everyday_mean
        )


def fit_nuisance(embeddings: np.ndarray, augmentation_deltas: np.ndarray) -> Nuisance:
    """Keep the principal directions of everyday speech and of augmentation.

    Parameters
    ----------
    embeddings : ndarray of shape (n_utterances, n_features)
        Embeddings of unlabelled speech.
    augmentation_deltas : ndarray of shape (n_copies, n_features)
        Embeddings of augmented copies, minus those of their originals.
    """
    mean, std = embeddings.mean(axis=0), embeddings.std(axis=0) + 1e-6
    everyday = (embeddings - mean) * (_EVERYDAY_WEIGHT / len(embeddings)) ** 0.5
    factor = np.vstack([everyday, augmentation_deltas / len(augmentation_deltas) ** 0.5])
    standardized = factor / std
    _, eigenvectors = np.linalg.eigh(standardized @ standardized.T)
    return Nuisance(eigenvectors[:, -_RANK:].T @ factor, mean)


def estimate_nuisance(spec: EncoderSpec, utterances: Sequence[np.ndarray], column_count: int) -> Nuisance:
    """Embed `utterances` and augmented copies of some, and fit the leading `column_count` features."""

    def embed_samples(samples: np.ndarray) -> np.ndarray:
        return load_encoder(spec).compute_embedding(samples)[:column_count]

    rng = np.random.default_rng(0)
    candidates = [samples for samples in utterances if len(samples) > spec.min_chunk_samples]
    deltas = []
    for index in rng.permutation(len(candidates))[:_AUGMENTED_UTTERANCE_COUNT]:
        excerpt = candidates[index][:_EXCERPT_SAMPLES]
        original = embed_samples(excerpt)
        for _ in range(_COPIES_PER_UTTERANCE):
            voice_count = rng.integers(3, 9) if rng.random() < _BABBLE_PROBABILITY else 0
            babble_sources = [candidates[other] for other in rng.integers(len(candidates), size=voice_count)]
            augmented = simulate_recording(rng, excerpt, babble_sources, _INTERFERENCE_GAIN_DB)
            deltas.append(embed_samples(augmented) - original)
    return fit_nuisance(np.array(list(ordered_map(embed_samples, utterances))), np.array(deltas))
