"""Fine-tuned encoder weights, stored as quantized differences from the pretrained ones.

A file is a compressed `.npz`. The delta of the weight NAME is the int8 array `NAME`, in units of `NAME.step`.
`fingerprints` and `credits` identify the training data.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mien.encoders.whisper_weights import Weights
from mien.storage.files import StrPath, write_atomically


def save_weight_deltas(
    path: StrPath, deltas: Mapping[str, np.ndarray], fingerprints: np.ndarray, credits: tuple[str, ...]
) -> None:
    """Quantize `deltas` and write them atomically.

    A matrix is quantized in steps of its standard deviation, which compresses to under 3 bits per
    weight. A vector is quantized to 8 bits.

    Parameters
    ----------
    path : path-like
        The `.npz` file to write.
    deltas : mapping of str to ndarray
        Differences from the pretrained weights, by name.
    fingerprints : ndarray of uint64, shape (clips, 8)
        Fingerprints of the training clips.
    credits : tuple of str
        Citations and licences of the training corpora.
    """
    arrays = {"fingerprints": fingerprints, "credits": np.array(credits, str)}
    for name, delta in deltas.items():
        step = np.abs(delta).max() / 127
        is_matrix = delta.size > max(delta.shape)
        if is_matrix:
            step = max(step, delta.std())
        step = np.array(max(step, 1e-12), np.float32)
        arrays |= {name: np.round(delta / step).astype(np.int8), f"{name}.step": step}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def apply_weight_deltas(pretrained: Weights, path: Path) -> Weights:
    """Return the sum of the `pretrained` weights and the deltas in `path`."""
    with np.load(path) as deltas:
        return {
            name: weight + deltas[name] * deltas[f"{name}.step"] if name in deltas else weight
            for name, weight in pretrained.items()
        }


def read_training_provenance(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the `fingerprints` and `credits` that `save_weight_deltas` stored in `path`."""
    with np.load(path) as arrays:
        return arrays["fingerprints"], tuple(arrays["credits"].tolist())
